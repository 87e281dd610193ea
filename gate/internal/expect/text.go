package expect

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/reports"
)

// shownSize is how much of each end of a text a failure quotes.
const shownSize = 400

// A target is a text to check.
type target struct {
	name    string
	content output.Content
	// reopen is set where content is closed before Check returns.
	reopen func() (output.Content, io.Closer, error)
}

// text makes the checks of m that are about content. Each returns nil if it holds.
func (c *checker) text(t target, m *manifest.Matcher) {
	if c.opts.Respell != nil {
		t.content = c.opts.Respell(t.content, m)
	}
	run := func(key string, check func() (*reports.Failure, error)) {
		switch failure, err := check(); {
		case err != nil:
			c.unchecked(t.name+" "+key, m.LineOf(key), err)
		case failure != nil:
			c.fail(t.name+" "+key, m.LineOf(key), *failure)
		default:
			c.Passed++
		}
	}
	if m.Empty != nil {
		run("empty", func() (*reports.Failure, error) { return c.empty(t.content, *m.Empty) })
	}
	if m.Equals != nil {
		run("equals", func() (*reports.Failure, error) { return c.equals(t.content, *m.Equals) })
	}
	for _, needle := range m.Contains {
		run("contains", func() (*reports.Failure, error) { return c.contains(t.content, needle) })
	}
	for _, needle := range m.NotContains {
		run("not_contains", func() (*reports.Failure, error) { return c.notContains(t.content, needle) })
	}
	for _, pattern := range m.Matches {
		run("matches", func() (*reports.Failure, error) { return c.matches(t.content, pattern) })
	}
	if m.HasJSON {
		run("json", func() (*reports.Failure, error) { return c.jsonInAnyPart(t.content, m.JSON) })
	}
	if m.Golden != "" {
		run("golden", func() (*reports.Failure, error) { return c.golden(t, m) })
	}
}

// readsText reports whether m has a check that only a file's content can meet.
func readsText(m *manifest.Matcher) bool {
	return m.Equals != nil || len(m.Contains)+len(m.NotContains)+len(m.Matches) > 0 || m.HasJSON || m.Golden != ""
}

// quoting returns a failure that quotes what was expected and the ends of content.
func (c *checker) quoting(message, expected string, content output.Content) (*reports.Failure, error) {
	actual, err := output.Ends(content, c.opts.Masker, shownSize)
	if output.Size(content) == 0 {
		actual = "(empty)"
	}
	return &reports.Failure{Message: message, Expected: c.brief(expected), Actual: actual}, err
}

func (c *checker) brief(text string) string {
	ends, _ := output.Ends(strings.NewReader(text), c.opts.Masker, shownSize) // memory cannot fail to be read
	return ends
}

func (c *checker) empty(content output.Content, want bool) (*reports.Failure, error) {
	switch {
	case want == (output.Size(content) == 0):
		return nil, nil
	case want:
		return c.quoting("it is not empty", "(empty)", content)
	}
	return &reports.Failure{Message: "it is empty"}, nil
}

func (c *checker) equals(content output.Content, want string) (*reports.Failure, error) {
	if output.Size(content) == int64(len(want)) {
		if all, err := output.Bytes(content); err != nil || string(all) == want {
			return nil, err
		}
	}
	mask := c.opts.Masker
	mismatch, err := compare.FirstMismatch(mask.Reader(strings.NewReader(want)), mask.Reader(output.Open(content)))
	if mismatch == nil {
		return &reports.Failure{Message: "it differs inside a masked secret"}, err
	}
	failure := &reports.Failure{Diff: mismatch.Diff("expected", "actual")}
	if output.Size(content) == int64(len(want))+1 {
		if all, err := output.Bytes(content); err == nil && string(all) == want+"\n" {
			failure.Message = `it differs only by a final newline; end the expected text with \n in double quotes, or write it as a | block`
		}
	}
	return failure, nil
}

func (c *checker) contains(content output.Content, needle string) (*reports.Failure, error) {
	if at, err := index(content, needle); err != nil || at >= 0 {
		return nil, err
	}
	return c.quoting("the text is not there", needle, content)
}

func (c *checker) notContains(content output.Content, needle string) (*reports.Failure, error) {
	if at, err := index(content, needle); err != nil || at < 0 {
		return nil, err
	}
	mask := c.opts.Masker
	line, err := lineWith(func() io.Reader { return mask.Reader(output.Open(content)) }, mask.String(needle))
	return &reports.Failure{Message: fmt.Sprintf("it contains %q", c.brief(needle)), Actual: line}, err
}

func (c *checker) matches(content output.Content, pattern *regexp.Regexp) (*reports.Failure, error) {
	if found, err := match(content, pattern); err != nil || found {
		return nil, err
	}
	message := "the pattern does not match"
	if byLine, err := regexp.Compile("(?m)" + pattern.String()); err == nil && output.Size(content) <= chunkSize {
		if found, _ := match(content, byLine); found {
			message += "; ^ and $ mean the ends of the whole text, unless the pattern starts with (?m)"
		}
	}
	return c.quoting(message, pattern.String(), content)
}
