package engine

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/expect"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/gate/internal/preflight"
	"github.com/legate-ci/legate/gate/internal/workspace"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// checks holds what all of a run's checks share.
type checks struct {
	compare.Options
	goldens map[string]string // their digests at admission; nil with --update
	updates *expect.Ledger    // nil without --update
}

func newChecks(r *run) checks {
	c := checks{Options: compare.Options{Scrub: compare.NewScrubber(r.Manifest.Scrub), Masker: r.Masker}}
	if r.opts.Update {
		c.updates = &expect.Ledger{}
		return c
	}
	c.goldens = map[string]string{}
	for i, path := range r.Manifest.Goldens() { // they come first among the inputs
		c.goldens[path] = r.Inputs[i].SHA256
	}
	return c
}

// check holds a process against expectations. side names the process, if the leg has two.
func (l *legRun) check(p *process, want manifest.Expect, side string) {
	r, seen, portable := l.run, &l.seen, p.workspace.Paths.Portable
	if !r.Fence.Traits().SeesWrites {
		want.Writes = nil // the report lists it as unchecked
	}
	got := expect.Observed{
		Exit: p.Exit, Signal: p.SignalName(), TimedOut: p.TimedOut, Timeout: p.step.Timeout,
		Stdout: p.Stdout, Stderr: p.Stderr, Files: p.workspace.Files(), Writes: p.writes,
		Changed:   func(root string) ([]string, error) { return p.workspace.ChangedBelow(p.outcome, root) },
		Calls:     func(stub string) (output.Content, error) { return bytes.NewReader(p.Calls[stub]), nil },
		StubInput: func(stub string) (output.Content, error) { return p.inputs[stub], nil },
	}
	l.feedRequests(p, &want, &got)
	result, err := expect.Check(want, got, expect.Options{
		Scrub: l.checks.Scrub, Normaliser: portable, Masker: r.Masker,
		Goldens: l.checks.goldens, Update: l.checks.updates, Private: r.IsProtected,
		Respell: func(content output.Content, m *manifest.Matcher) output.Content {
			return l.respell(p.workspace.Lengthener(m), content)
		},
	})

	seen.Errors = append(seen.Errors, err)
	seen.Passed += result.Passed
	for _, failure := range result.Failures {
		// Paths read as the manifest spells them, and so alike in every run.
		failure.Check, failure.Message = portable.String(failure.Check), portable.String(failure.Message)
		failure.Expected, failure.Actual, failure.Diff = p.workspace.Named(failure.Expected), p.workspace.Named(failure.Actual), p.workspace.Named(failure.Diff)
		if side != "" {
			failure.Check += " (" + side + ")"
		}
		seen.Failures = append(seen.Failures, failure)
	}
	if len(result.Updates) > 0 && len(result.Failures) > 0 {
		seen.Hints = append(seen.Hints, "its golden files were not updated, because other checks failed")
		return
	}
	for _, update := range result.Updates {
		// A leg may have put a link in the golden file's way since admission.
		if refusals := preflight.Golden(r.Gate, update.Path); refusals != nil {
			r.Refuse(refusals...)
			seen.Refused = true
		} else if err := update.Write(); err != nil {
			seen.Errors = append(seen.Errors, err)
		} else {
			seen.Updated = append(seen.Updated, reports.Golden{Path: r.Shown(update.Path), Diff: update.Diff})
		}
	}
}

// runBoth runs a compare leg on the original and then on the copy. It returns the
// copy's process, or nil unless both ran to an end that can be checked.
func (l *legRun) runBoth(ctx context.Context, w *workspace.Workspace) *process {
	seen := &l.seen
	original := l.start(ctx, w, false)
	if original == nil {
		return nil
	}
	if original.Route != legs.Original {
		seen.Errors = append(seen.Errors, errors.New("its command no longer names the original"))
		return nil
	}
	l.check(original, original.step.Expect, "original")
	onHost, omitted := seen.Effects, seen.EffectsOmitted
	copied := l.start(ctx, w, true)
	if copied == nil {
		return nil
	}
	seen.Effects, seen.EffectsOmitted = onHost, omitted // on the host it is the original that runs

	// The copy meets the original's expectations if its paths, read as live, do.
	asLive := *copied
	asLive.Stdout, asLive.Stderr = l.respell(w.Paths.Live, copied.Stdout), l.respell(w.Paths.Live, copied.Stderr)
	l.check(&asLive, original.step.Expect, "copy")

	result, err := compare.Streams(original.side("original"), copied.side("copy"), l.checks.Options)
	if err != nil {
		seen.Errors = append(seen.Errors, err)
		return copied
	}
	seen.DiffKeys = result.Keys
	seen.Failures = append(seen.Failures, result.Failures()...)
	if len(result.Keys) == 0 {
		seen.Passed++
	}
	return copied
}

// respell returns a stream with its paths replaced, or as it is if paths is nil.
func (l *legRun) respell(paths *output.Replacer, stream output.Content) output.Content {
	if paths == nil {
		return stream
	}
	spool := l.spool()
	_, err := io.Copy(spool, paths.Reader(output.Open(stream)))
	l.seen.Errors = append(l.seen.Errors, err)
	return spool
}

// side presents a process for comparison with another.
func (p *process) side(name string) compare.Side {
	return compare.Side{
		Name: name, Exit: p.Exit, Signal: p.SignalName(), TimedOut: p.TimedOut,
		Stdout: p.Stdout, Stderr: p.Stderr, Normaliser: p.workspace.Paths.Comparable,
	}
}
