package gate

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/expect"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// A checker holds what all of a run's checks share.
type checker struct {
	compare.Options
	goldens map[string]string // their digests at admission; nil with --update
	updates *expect.Ledger    // nil without --update
}

func (r *run) newChecker() checker {
	c := checker{Options: compare.Options{Scrub: compare.NewScrubber(r.manifest.Scrub), Masker: r.masker}}
	if r.opts.Update {
		c.updates = &expect.Ledger{}
		return c
	}
	c.goldens = map[string]string{}
	for i, path := range r.manifest.Goldens() { // they lead the inputs
		c.goldens[path] = r.report.Inputs[i].SHA256
	}
	return c
}

// check holds an attempt against expectations. side names it, if the leg has two.
func (t *trial) check(a *attempt, want manifest.Expect, side string) {
	if t.fence != legs.Shadow {
		want.Writes = nil // the report lists it as unchecked
	}
	result, err := expect.Check(want, expect.Observed{
		Exit: a.Exit, Signal: a.signal(), TimedOut: a.TimedOut, Timeout: a.Timeout,
		Stdout: a.stdout, Stderr: a.stderr, Files: a.room.runner.Files(), Writes: a.writes,
		Calls: func(stub string) (output.Content, error) { return bytes.NewReader(a.Calls[stub]), nil },
	}, expect.Options{
		Scrub: t.checker.Scrub, Normaliser: a.room.portable, Masker: t.masker,
		Goldens: t.checker.goldens, Update: t.checker.updates, Private: t.isProtected,
	})

	t.problems = append(t.problems, err)
	t.entry.ChecksPassed += result.Passed
	for _, failure := range result.Failures {
		// Paths read as the manifest spells them, and so alike in every run.
		failure.Check, failure.Message = a.room.portable.String(failure.Check), a.room.portable.String(failure.Message)
		if side != "" {
			failure.Check += " (" + side + ")"
		}
		t.entry.Failures = append(t.entry.Failures, failure)
	}
	if len(result.Updates) > 0 && len(result.Failures) > 0 {
		t.entry.Hints = append(t.entry.Hints, "its golden files were not updated, because other checks failed")
		return
	}
	for _, update := range result.Updates {
		// A leg may have put a link in its way since admission.
		if t.refuseOverlap("the golden file", update.Path, "keep golden files apart from live state") {
			t.entry.Status = reports.StatusRefused
		} else if err := update.Write(); err != nil {
			t.problems = append(t.problems, err)
		} else {
			t.entry.Updated = append(t.entry.Updated, reports.Golden{Path: t.shown(update.Path), Diff: update.Diff})
		}
	}
}

// runBoth runs a compare leg, and returns the last attempt that it made.
func (t *trial) runBoth(ctx context.Context, rm *room) *attempt {
	original := t.attempt(ctx, rm, false)
	if !original.ended {
		return original
	}
	if original.Route != legs.Original {
		t.problems = append(t.problems, errors.New("its command no longer names the original"))
		return original
	}
	t.check(original, original.Expect, "original")
	copied := t.attempt(ctx, rm, true)
	if !copied.ended {
		return copied
	}

	// The copy meets the original's expectations if its paths, read as live, do.
	asLive := *copied
	asLive.stdout, asLive.stderr = t.readAsLive(rm, copied.stdout), t.readAsLive(rm, copied.stderr)
	t.check(&asLive, original.Expect, "copy")

	result, err := compare.Streams(original.side("original"), copied.side("copy"), t.checker.Options)
	if err != nil {
		t.problems = append(t.problems, err)
		return copied
	}
	t.entry.DiffKeys = result.Keys
	if t.entry.Failures = append(t.entry.Failures, result.Failures()...); len(result.Keys) == 0 {
		t.entry.ChecksPassed++
	}
	return copied
}

func (t *trial) readAsLive(rm *room, stream *output.Spool) *output.Spool {
	spool := t.spool()
	_, err := io.Copy(spool, rm.inSandbox.Reader(output.Open(stream)))
	t.problems = append(t.problems, err)
	return spool
}

func (a *attempt) side(name string) compare.Side {
	return compare.Side{
		Name: name, Exit: a.Exit, Signal: a.signal(), TimedOut: a.TimedOut,
		Stdout: a.stdout, Stderr: a.stderr, Normaliser: a.room.asLive,
	}
}

// showDiff tells the caller what a leg would have written.
func (t *trial) showDiff(a *attempt) {
	if t.opts.ShowDiff == nil || len(a.writes) == 0 {
		return
	}
	var text strings.Builder
	for _, w := range a.writes[:min(len(a.writes), maxListedWrites)] {
		text.WriteString(t.Mask(string(w.Change) + " " + w.Path + "\n"))
		before, closeBefore := fileContent(os.DirFS("/"), w.Path)
		after, closeAfter := fileContent(a.room.runner.Files(), w.Path)
		diff, err := compare.ContentDiff(t.Mask(w.Path)+" (on disk)", t.Mask(w.Path)+" (as the leg left it)", before, after, t.masker)
		if err != nil {
			diff = t.Mask(err.Error()) + "\n"
		}
		text.WriteString(diff)
		closeBefore()
		closeAfter()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.opts.ShowDiff(t.Mask(t.declared.Name), text.String())
}

// fileContent opens a regular file. Anything else reads as empty.
func fileContent(files fs.FS, path string) (content output.Content, done func()) {
	name := strings.TrimPrefix(path, "/")
	if info, err := fs.Lstat(files, name); err == nil && info.Mode().IsRegular() {
		if f, err := files.Open(name); err == nil {
			return io.NewSectionReader(f.(io.ReaderAt), 0, info.Size()), func() { _ = f.Close() }
		}
	}
	return strings.NewReader(""), func() {}
}
