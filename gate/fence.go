package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
)

func (r *run) wantedFence() string { return cmp.Or(r.opts.Fence, r.manifest.Fence) }

// expectFence gives the fence that will be tried first a head start on admission.
func (r *run) expectFence() {
	if wanted := r.wantedFence(); wanted == "auto" || wanted == string(legs.Shadow) {
		r.scratch.Expect(legs.Shadow)
	}
}

// raiseFence settles which fence the run has, and that it can honour the manifest.
func (r *run) raiseFence(context.Context) error {
	if err := r.scratch.Create(); err != nil {
		return problemf("set TMPDIR to a folder that you can write", "cannot create the sandbox: %v", err)
	}
	r.report.Sandbox, r.report.SandboxKept = r.shared.sandbox.Dir(), r.opts.Keep
	existing, err := r.protected.Existing()
	if err != nil {
		return err
	}
	for _, path := range r.manifest.Writable {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			if err := os.MkdirAll(path, 0o777); err != nil {
				return fmt.Errorf("cannot create a writable folder: %w", err)
			}
		}
	}
	if err := r.chooseFence(r.wantedFence(), len(existing) > 0); err != nil {
		return err
	}
	r.report.Fence, r.report.FenceNotes = reports.Fence(r.fence), r.fenceNotes()
	return errors.Join(r.checkWatchSettings(existing), r.checkLegSettings())
}

// chooseFence tries the fence that is wanted, or for auto each in turn.
func (r *run) chooseFence(wanted string, liveStateExists bool) error {
	var why, cures []string
	for _, fence := range []legs.Fence{legs.Shadow, legs.Landlock} {
		if wanted != "auto" && wanted != string(fence) {
			continue
		}
		var err error
		if r.fence = fence; fence == legs.Shadow {
			err = r.shared.open() // the probe is the real thing
		} else {
			err = legs.ProbeLandlock(r.scratch)
		}
		var absent *legs.FenceError
		if !errors.As(err, &absent) {
			if r.report.FenceWhy = strings.Join(why, "; "); wanted == string(legs.Landlock) {
				r.report.FenceWhy = "it was asked for by name"
			}
			return err
		}
		why, cures = append(why, absent.Error()), append(cures, absent.Cure())
	}

	r.fence, r.report.FenceWhy = legs.None, strings.Join(why, "; ")
	cure := strings.Join(cures, ".\n")
	switch {
	case wanted == string(legs.None):
		r.report.FenceWhy = "it was asked for by name"
	case wanted != "auto":
		return problemf(cure, "%s", r.report.FenceWhy)
	case liveStateExists:
		return problemf(cure+".\nIf nothing else writes the live paths while the gate runs, pass --fence none: a restore cannot tell a leg's write from another's",
			"live state exists and there is no kernel fence: %s", r.report.FenceWhy)
	}
	return nil
}

// fenceNotes says what the fence in use does not do.
func (r *run) fenceNotes() (notes []string) {
	const open = "legs can reach the network and the host's daemon sockets"
	switch r.fence {
	case legs.Shadow:
		notes = r.shared.runner.Gaps(slices.ContainsFunc(r.selected, func(i int) bool { return r.manifest.Legs[i].Expect.Writes != nil }))
	case legs.Landlock:
		notes = []string{
			"writes outside the sandbox are denied, and such attempts are not seen",
			"changes of mode, owner and times are not denied, and are undone on protected paths only", open,
		}
	case legs.None:
		notes = []string{"legs' writes really happen; one to a protected path is undone afterwards", open}
	}
	if r.fence != legs.Shadow && len(r.manifest.Stubs) > 0 {
		notes = append(notes, "stubs are only first on PATH: a call by absolute path runs the real command")
	}
	return notes
}

// checkWatchSettings stops a run that could be asked for a restore it cannot make.
func (r *run) checkWatchSettings(existing []watch.Path) error {
	const hint = "run where shadow or landlock works; `legate doctor` says how to get one"
	var errs []error
	for _, p := range existing {
		switch {
		case r.fence != legs.None:
		case p.Busy:
			errs = append(errs, problemf(hint, "%s is busy, and with no kernel fence its real writer cannot be told from a leg", p.Path))
		case p.StampsOnly:
			errs = append(errs, problemf(hint, "%s has watch: stamps, and with no kernel fence it would need a backup", p.Path))
		}
	}
	return errors.Join(errs...)
}

// checkLegSettings finds what only the shadow fence can honour.
func (r *run) checkLegSettings() error {
	if r.fence == legs.Shadow {
		return nil
	}
	var unchecked []string
	if r.deployed != nil && len(r.manifest.Writable) > 0 {
		unchecked = append(unchecked, "keeping the two sides of --against apart in writable")
	}
	for _, i := range r.selected {
		leg := &r.manifest.Legs[i]
		if leg.Expect.Refused != "" {
			continue
		}
		if leg.Expect.Writes != nil {
			unchecked = append(unchecked, fmt.Sprintf("expect.writes of leg %q", leg.Name))
		}
		if leg.Network != nil && !*leg.Network {
			unchecked = append(unchecked, fmt.Sprintf("network: false of leg %q", leg.Name))
		}
	}
	if len(unchecked) == 0 || r.opts.AllowUnchecked {
		r.report.Unchecked = unchecked
		return nil
	}
	return problemf("run under shadow, or pass --allow-unchecked to go without them; the report is then not complete",
		"the fence is %s, and these need shadow: %s", r.fence, strings.Join(unchecked, ", "))
}

// fenceHints says how the fence may have caused a leg to fail.
func (r *run) fenceHints(s step, stderr string) (hints []string) {
	switch r.fence {
	case legs.Landlock:
		return []string{"landlock denied any writes outside the sandbox: write under $SANDBOX, add the path to rewrite or writable, or run under shadow"}
	case legs.None:
		return nil
	}
	if s.leg.Network {
		hints = []string{"under shadow a leg reaches only the daemon sockets listed under sockets"}
	} else {
		hints = []string{"under shadow a leg has only loopback and no daemon sockets; network: true and sockets allow more"}
	}
	for _, known := range [][2]string{
		{"value too large for defined data type", "shadow cannot copy up what has an owner or a group other than your own: add the path to rewrite or writable; for a new file, naming it in expect.writes is enough"},
		{"device or resource busy", "under shadow, writable paths and the subject's rewritten files cannot be removed or renamed over; empty a folder instead"},
		{"cross-device link", "under shadow, renaming a folder that was there before, or a file from one layer or the sandbox to another, is a move across devices"},
		{"read-only file system", "shadow shows read-only what it cannot copy on write, and the subject's rewritten files"},
	} {
		if strings.Contains(strings.ToLower(stderr), known[0]) {
			hints = append(hints, known[1])
		}
	}
	return hints
}
