// Package expect decides whether a leg did what its manifest expects.
//
// [Check] takes the expectations and what was [Observed], and returns a
// [Result]. What could not be checked is an error, never a pass. Checks see
// the real bytes; only what a failure shows is masked. Check writes nothing:
// new golden files come back as an [Update] for the caller to approve.
package expect

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/reports"
)

// Observed is what a leg did.
type Observed struct {
	Exit     int
	Signal   string // "" if it exited
	TimedOut bool
	Timeout  time.Duration

	Stdout, Stderr output.Content

	// Files is the file system as the leg left it, rooted at "/". Its Open must
	// not block. It should implement [fs.StatFS] and [fs.ReadLinkFS].
	Files fs.FS
	// Calls returns a stub's calls, a line each.
	Calls func(stub string) (output.Content, error)
	// Requests returns the leg's HTTP requests, a line of "METHOD URL" each.
	Requests func() (output.Content, error)
	// StubInput returns what a stub read in this leg, and RouteInput the bodies
	// that a route was sent, by its Name.
	StubInput, RouteInput func(name string) (output.Content, error)
	// Changed returns every path at or below root that this leg created, changed
	// or deleted, spelt as the leg sees it under root. Where the fence cannot
	// know, it returns an error.
	Changed func(root string) ([]string, error)
	// Writes is nil if the fence does not list them.
	Writes reports.Observed[reports.Change]
}

// Options are the run's settings. Each may be nil.
type Options struct {
	Scrub      *compare.Scrubber // for goldens
	Normaliser *output.Replacer  // for goldens: turns this run's paths into placeholders
	Masker     *output.Replacer
	Update     *Ledger // the run's one ledger under --update
	// Goldens holds the SHA-256 that each golden file had when the run began. One that
	// has changed since is an error.
	Goldens map[string]string
	// Respell returns content as a matcher would spell the paths in it.
	Respell func(output.Content, *manifest.Matcher) output.Content
	// Private reports whether a file's content must stay out of failures.
	Private func(abs string) bool
}

// A Result is the outcome of the checks that could be made.
type Result struct {
	Passed   int
	Failures []reports.Failure
	Updates  []Update
}

// Check makes every check of want but Refused, which is about a leg that never
// starts. The error lists the checks that could not be made; the result still
// holds the others.
func Check(want manifest.Expect, got Observed, opts Options) (Result, error) {
	c := checker{opts: opts}
	if !c.exit(want, got) {
		c.opts.Update = nil // what a broken run printed is no golden
	}
	if want.Stdout != nil {
		c.text(target{name: "stdout", content: got.Stdout}, want.Stdout)
	}
	if want.Stderr != nil {
		c.text(target{name: "stderr", content: got.Stderr}, want.Stderr)
	}
	for _, check := range want.Files {
		c.files(check, got)
	}
	for _, check := range want.Calls {
		c.recorded("calls", check.Stub, check.Matcher, got.Calls)
	}
	if want.Requests != nil {
		var requests func(string) (output.Content, error)
		if got.Requests != nil {
			requests = func(string) (output.Content, error) { return got.Requests() }
		}
		c.recorded("requests", "", want.Requests, requests)
	}
	for _, check := range want.Inputs {
		input := got.StubInput
		if check.Route {
			input = got.RouteInput
		}
		c.recorded("inputs", check.Name, check.Matcher, input)
	}
	if want.Writes != nil {
		c.writes(want.Writes, got.Writes)
	}
	return c.Result, errors.Join(c.errs...)
}

type checker struct {
	Result
	opts Options
	errs []error
}

// fail records a failure. Text that has been cut was masked before the cut.
func (c *checker) fail(check string, line int, f reports.Failure) {
	f.Check, f.Message, f.Line = c.opts.Masker.String(check), c.opts.Masker.String(f.Message), line
	c.Failures = append(c.Failures, f)
}

// unchecked records a check that could not be made.
func (c *checker) unchecked(check string, line int, err error) {
	text := fmt.Sprintf("cannot check %s (line %d): %v", check, line, err)
	c.errs = append(c.errs, maskedError{c.opts.Masker.String(text), err})
}

type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.cause }

func (c *checker) exit(want manifest.Expect, got Observed) (ok bool) {
	codes := want.Exit
	if len(codes) == 0 {
		codes = []int{0}
	}
	var f reports.Failure
	switch {
	case got.TimedOut:
		f.Actual = "timed out"
		f.Message = fmt.Sprintf("still running after %v, so it was killed; if it needs longer, raise the leg's timeout", got.Timeout)
	case got.Signal != "":
		f.Actual, f.Message = got.Signal, "killed by "+got.Signal
	case !slices.Contains(codes, got.Exit):
		f.Actual = fmt.Sprint(got.Exit)
	default:
		c.Passed++
		return true
	}
	f.Expected = strings.ReplaceAll(strings.Trim(fmt.Sprint(codes), "[]"), " ", " or ")
	c.fail("exit", want.ExitLine, f)
	return false
}

// recorded checks what a stub or a route kept of the leg, under the given key of expect.
func (c *checker) recorded(key, name string, m *manifest.Matcher, read func(string) (output.Content, error)) {
	label := strings.TrimSpace(key + " " + name)
	if read == nil {
		c.unchecked(label, m.Line, errors.New(key+" were not recorded"))
		return
	}
	content, err := read(name)
	if err != nil {
		c.unchecked(label, m.Line, err)
		return
	}
	c.text(target{name: label, content: content}, m)
}
