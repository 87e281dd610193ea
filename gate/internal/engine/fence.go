package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/preflight"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/legs"
)

// fencesToTry is the one fence that was asked for by name, or else all of them, strongest first.
func (r *run) fencesToTry() []legs.Fence {
	if wanted := cmp.Or(r.opts.Fence, r.Manifest.Fence); wanted != config.Auto {
		return []legs.Fence{legs.Fence(wanted)}
	}
	return legs.Fences()
}

// raiseFence settles which fence the run has, and that it can honour the manifest.
func raiseFence(_ context.Context, r *run) error {
	if err := r.scratch.Create(); err != nil {
		return problem.New("set TMPDIR to a folder that you can write", "cannot create the sandbox: %v", err)
	}
	r.Sandbox, r.SandboxKept = r.shared.Sandbox.Dir(), r.opts.Keep
	existing, err := r.Watched.Existing()
	if err != nil {
		return err
	}
	for _, path := range r.Manifest.Writable {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			if err := os.MkdirAll(path, 0o777); err != nil {
				return fmt.Errorf("cannot create a writable folder: %w", err)
			}
			if err := r.users.Give(r.Manifest, path); err != nil {
				return fmt.Errorf("cannot give a new writable folder to the legs' user: %w", err)
			}
		}
	}
	if r.Fence, err = chooseFence(r, len(existing) > 0); err != nil {
		return err
	}
	r.FenceNotes = fenceNotes(r)

	err = errors.Join(preflight.Restorable(existing, r.Fence.Traits()), preflight.State(r.Gate, r.opts, r.Selected.Legs, r.Fence))
	unchecked := r.uncheckedUnder(r.Fence)
	if len(unchecked) == 0 || r.opts.AllowUnchecked {
		r.Unchecked = unchecked
		return err
	}
	var able []string
	for _, fence := range legs.Fences() {
		if len(r.uncheckedUnder(fence)) == 0 {
			able = append(able, string(fence))
		}
	}
	return errors.Join(err, problem.New("run under "+strings.Join(able, " or ")+", or pass --allow-unchecked to go without them; the report is then not complete",
		"the fence is %s, which cannot honour these: %s", r.Fence, strings.Join(unchecked, ", ")))
}

// uncheckedUnder lists the run's settings that a fence cannot honour.
func (r *run) uncheckedUnder(fence legs.Fence) []string {
	settings := preflight.Unchecked(r.Manifest, r.opts, r.Selected.Legs, fence.Traits())
	if len(r.Manifest.Services) > 0 && !fence.GuardsPorts() {
		settings = append(settings, "keeping legs from a server of the host's on a service's port")
	}
	return settings
}

// chooseFence returns the first fence to try that works, and notes why it is not a
// stronger one. Where live state exists, a fence that holds nothing is taken only by name.
func chooseFence(r *run, liveStateExists bool) (legs.Fence, error) {
	fences := r.fencesToTry()
	byName := len(fences) == 1
	var why, cures []string
	for _, fence := range fences {
		if !byName && !fence.Traits().HoldsContent && liveStateExists {
			cures = append(cures, "If nothing else writes the live paths while the gate runs, pass --fence none: a restore cannot tell a leg's write from another's")
			return "", problem.New(strings.Join(cures, ".\n"), "live state exists and there is no kernel fence: %s", r.FenceWhy)
		}
		err := fence.Probe(r.scratch, func() error { return r.shared.Open(fence, nil) })
		var absent *legs.FenceError
		if errors.As(err, &absent) {
			why, cures = append(why, absent.Error()), append(cures, absent.Cure())
			r.FenceWhy = strings.Join(why, "; ")
			continue
		} else if err != nil {
			return "", err
		}
		if byName && fence != legs.Fences()[0] {
			r.FenceWhy = "it was asked for by name"
		}
		return fence, nil
	}
	return "", problem.New(strings.Join(cures, ".\n"), "%s", r.FenceWhy)
}

// fenceNotes says what the fence in use does not do.
func fenceNotes(r *run) []string {
	traits := r.Fence.Traits()
	checksWrites := slices.ContainsFunc(r.Selected.Legs, func(i int) bool { return r.Manifest.Legs[i].Expect.Writes != nil })
	notes := slices.Concat(traits.Notes, noLayerNotes(r), stateNotes(r), r.shared.Gaps(checksWrites))
	if !traits.SeesWrites {
		notes = append(notes, "effects are seen only on destinations, state, writable paths and stubs, so there is no warning "+
			"of an undeclared file that a leg deletes or overwrites, nor of where the fence was unlike the host")
	}
	if !traits.HoldsCommands && slices.ContainsFunc(r.Manifest.Legs, func(leg manifest.Leg) bool { return len(leg.Stubs) > 0 }) {
		notes = append(notes, "stubs are only first on PATH: a call by absolute path runs the real command")
	}
	return notes
}
