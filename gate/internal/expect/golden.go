package expect

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/reports"
)

// portable returns content as a golden file holds it.
func (opts Options) portable(content output.Content) io.Reader {
	return opts.Scrub.Reader(output.Join(opts.Normaliser, opts.Masker).Reader(output.Open(content)))
}

func (c *checker) golden(t target, m *manifest.Matcher) (*reports.Failure, error) {
	mismatch, err := c.goldenMismatch(m.Golden, t.content)
	missing := errors.Is(err, fs.ErrNotExist)
	if missing {
		mismatch, err = compare.FirstMismatch(strings.NewReader(""), c.opts.portable(t.content))
	}
	if err != nil {
		return nil, err
	}
	diff := ""
	if mismatch != nil {
		diff = mismatch.Diff("golden", "actual")
	}
	switch {
	case c.opts.Update != nil:
		return c.update(t, m, missing || mismatch != nil, diff)
	case missing:
		return &reports.Failure{Message: m.Golden + " does not exist; run with --update to write it", Diff: diff}, nil
	case mismatch != nil:
		return &reports.Failure{Message: "it differs from " + m.Golden + "; if the change is right, run with --update", Diff: diff}, nil
	}
	return nil, nil
}

// goldenMismatch compares content with a golden file. That is read from the
// real disk, not the leg's view of it, so a leg cannot supply its own.
func (c *checker) goldenMismatch(path string, content output.Content) (*compare.Mismatch, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	golden, err := contentOf(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if pinned, ok := c.opts.Goldens[path]; ok {
		if sum, err := copySum(io.Discard, output.Open(golden)); err != nil || hex.EncodeToString(sum[:]) != pinned {
			return nil, errors.Join(fmt.Errorf("%s changed during the run; keep legs from writing it", path), err)
		}
	}
	if mismatch, err := compare.FirstMismatch(output.Open(golden), c.opts.portable(content)); mismatch == nil {
		return nil, err
	}
	// A golden that was saved by hand, or before a scrub rule was added, still has raw values.
	return compare.FirstMismatch(c.opts.portable(golden), c.opts.portable(content))
}

func (c *checker) update(t target, m *manifest.Matcher, stale bool, diff string) (*reports.Failure, error) {
	sum, err := copySum(io.Discard, c.opts.portable(t.content))
	if err != nil {
		return nil, err
	}
	if line, ok := c.opts.Update.claim(m.Golden, sum, m.LineOf("golden")); !ok {
		return &reports.Failure{Message: fmt.Sprintf(
			"the check at line %d wanted other content in %s; give each check its own golden, or scrub what differs",
			line, m.Golden)}, nil
	}
	if stale {
		c.Updates = append(c.Updates, Update{Path: m.Golden, Diff: diff, source: t, opts: c.opts, sum: sum})
	}
	return nil, nil
}
