package expect

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/compare/lazyjson"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/reports"
)

const (
	jsonLimit = 64 << 20
	maxGaps   = 10
)

// errJSONLimit says that content was too long for the json check.
var errJSONLimit = errors.New("json reads at most 64 MiB; use contains, matches or golden for more")

// A gap is a place where a document does not hold what was expected.
type gap struct {
	path, problem string
	want, got     string
}

// jsonInAnyPart is json for content that may be several documents, as the bodies
// sent to a route are. If none holds the subset, the failure is that of the last.
func (c *checker) jsonInAnyPart(content output.Content, subset any) (failure *reports.Failure, err error) {
	several, ok := content.(interface{ Parts() []output.Content })
	if !ok || content.Size() == 0 {
		return c.json(content, subset)
	}
	for _, part := range several.Parts() {
		var partErr error
		if failure, partErr = c.json(part, subset); failure == nil && partErr == nil {
			return nil, nil
		}
		err = cmp.Or(err, partErr)
	}
	return failure, err
}

func (c *checker) json(content output.Content, subset any) (*reports.Failure, error) {
	if output.Size(content) > jsonLimit {
		return nil, errJSONLimit
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(subset); err != nil {
		return nil, err
	}
	want, err := lazyjson.Parse(encoded.String())
	if err != nil {
		return nil, fmt.Errorf("the expected value: %w", err)
	}
	all, err := output.Bytes(content)
	if err != nil {
		return nil, err
	}
	got, err := lazyjson.Parse(string(all))
	if err != nil {
		return c.quoting("not one JSON value: "+err.Error(), want.Raw, content)
	}
	gaps := findGaps(nil, want, got, "")
	if len(gaps) == 0 {
		return nil, nil
	}
	var problems []string
	for _, g := range gaps {
		problems = append(problems, cmp.Or(g.path, "the value")+" "+g.problem)
	}
	return &reports.Failure{Message: strings.Join(problems, "; "), Diff: c.gapDiff(want, got, gaps)}, nil
}

// gapDiff shows the values at gaps. They are taken from the masked documents,
// since a secret can span several values; if masking spoils the JSON, none is shown.
func (c *checker) gapDiff(want, got lazyjson.Value, gaps []gap) string {
	want, errWant := lazyjson.Parse(c.opts.Masker.String(want.Raw))
	got, errGot := lazyjson.Parse(c.opts.Masker.String(got.Raw))
	if errWant != nil || errGot != nil {
		return ""
	}
	var diff string
	for _, shown := range findGaps(nil, want, got, "") {
		if slices.ContainsFunc(gaps, func(g gap) bool { return g.path == shown.path }) {
			diff += compare.ValueDiff(shown.path, shown.want, shown.got)
		}
	}
	if diff == "" {
		return ""
	}
	return "--- expected\n+++ actual\n" + diff
}

// findGaps appends the first places at which got does not hold want.
func findGaps(gaps []gap, want, got lazyjson.Value, path string) []gap {
	switch {
	case len(gaps) >= maxGaps:
	case want.IsObject() && got.IsObject():
		return findObjectGaps(gaps, want, got, path)
	case want.IsArray() && got.IsArray():
		wanted, n := slices.Collect(want.Members()), 0
		for range got.Members() {
			n++
		}
		if n != len(wanted) {
			return append(gaps, gap{path, fmt.Sprintf("has length %d, not %d", n, len(wanted)), want.Compact(), got.Compact()})
		}
		for element := range got.Members() {
			gaps = findGaps(gaps, wanted[element.Index].Value, element.Value, lazyjson.IndexPath(path, element.Index))
		}
	case !lazyjson.SameScalar(want, got):
		return append(gaps, gap{path, "differs", want.Compact(), got.Compact()})
	}
	return gaps
}

// findObjectGaps checks every occurrence of a repeated key, since readers of
// JSON disagree on which one counts.
func findObjectGaps(gaps []gap, want, got lazyjson.Value, path string) []gap {
	values := map[string][]lazyjson.Value{}
	for member := range want.Members() {
		values[member.Key] = nil
	}
	for member := range got.Members() {
		if earlier, wanted := values[member.Key]; wanted {
			values[member.Key] = append(earlier, member.Value)
		}
	}
	for member := range want.Members() {
		keyPath := lazyjson.KeyPath(path, member.Key)
		if len(values[member.Key]) == 0 && len(gaps) < maxGaps {
			gaps = append(gaps, gap{keyPath, "is missing", member.Value.Compact(), ""})
		}
		for _, value := range values[member.Key] {
			gaps = findGaps(gaps, member.Value, value, keyPath)
		}
	}
	return gaps
}
