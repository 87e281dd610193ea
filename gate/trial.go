package gate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// A trial is one run of one leg of the manifest. That is one process, two for a
// compare leg, and one more under --against.
type trial struct {
	round
	declared *manifest.Leg
	entry    reports.Leg
	problems []error // why it has no verdict
	fatal    bool    // no leg after it could be trusted
	spools   []*output.Spool
}

// An attempt is one process of a trial, and what came of it.
type attempt struct {
	step
	legs.Result
	room           *room
	stdout, stderr *output.Spool
	writes         reports.Observed[reports.Change]
	ended          bool // it ran to an end that can be judged
}

func (a *attempt) signal() string {
	if a.Signal == 0 {
		return ""
	}
	return cmp.Or(unix.SignalName(a.Signal), a.Signal.String())
}

func (t *trial) run(ctx context.Context, rooms pair) {
	defer func() {
		for _, spool := range t.spools {
			_ = spool.Close()
		}
	}()
	if t.declared.Expect.Refused != "" {
		t.expectRefusal(rooms.candidate, t.declared, &t.entry)
		t.conclude(nil)
		return
	}

	// The deployed subject goes first, so that where the two share `writable`, it ends as the candidate leaves it.
	deployed := t.runDeployed(ctx, rooms.deployed)
	defer deployed.close()
	var a *attempt
	if t.declared.Kind == manifest.Compare {
		a = t.runBoth(ctx, rooms.candidate)
	} else if a = t.attempt(ctx, rooms.candidate, false); a.ended {
		t.entry.Route = reports.Route(a.Route)
		t.check(a, a.Expect, "")
	}
	if a.ended && deployed != nil {
		t.compareWith(deployed, a)
	}
	t.conclude(a)
}

// attempt runs the leg once, under the watch.
func (t *trial) attempt(ctx context.Context, rm *room, neverOriginal bool) *attempt {
	a := &attempt{room: rm, stdout: t.spool(), stderr: t.spool()}
	if t.entry.Status == reports.StatusRefused || t.fatal {
		return a
	}
	err := rm.furnish()
	if err == nil {
		a.step = t.stepFor(rm, neverOriginal)
		err = t.guard.arm(t.declared.Name, a.Timeout)
	}
	if err != nil {
		t.abandon(err)
		return a
	}

	a.Result, err = rm.runner.Run(ctx, a.leg, a.stdout, a.stderr)
	var refusal *legs.Refusal
	switch {
	case errors.As(err, &refusal): // an earlier leg has changed what its words mean
		t.refuseLeg(&t.entry, refusal)
	case errors.Is(err, legs.ErrLost):
		t.abandon(err)
	case err != nil:
		t.problems = append(t.problems, err)
	}
	t.inspect(a)
	a.ended = err == nil && t.entry.Status != reports.StatusRefused && !t.fatal
	if a.Duration > 0 && a.Route != legs.Tool && rm.subject == t.candidate {
		t.mu.Lock()
		t.report.Reached = true
		t.mu.Unlock()
	}
	return a
}

// stepFor expands the leg for the route that it was given beforehand. The runner
// applies the rules again, to the files as they now stand.
func (t *trial) stepFor(rm *room, neverOriginal bool) step {
	vars := rm.vars
	if !neverOriginal && (t.entry.Route == reports.RouteOriginal || t.entry.Route == reports.RouteBoth) {
		vars = rm.originalVars
	}
	return newStep(t.declared.Expand(vars), neverOriginal)
}

func (t *trial) spool() *output.Spool {
	spool := output.NewSpool(t.scratch.Dir())
	t.spools = append(t.spools, spool)
	return spool
}

// abandon ends the trial, and the run with it.
func (t *trial) abandon(err error) {
	t.problems, t.fatal = append(t.problems, err), true
}

// conclude fills in the leg's status, and what the report keeps of a's process.
func (t *trial) conclude(a *attempt) {
	e := &t.entry
	if a != nil && a.Duration > 0 {
		t.describe(a)
	}
	e.ChecksFailed = len(e.Failures)
	if err := errors.Join(t.problems...); err != nil {
		e.Error = err.Error()
	}
	switch {
	case e.Status == reports.StatusRefused:
	case len(e.Failures) > 0:
		e.Status = reports.StatusFailed
	case e.Error != "":
		e.Status = reports.StatusIncomplete
	default:
		e.Status = reports.StatusPassed
		return
	}
	e.Rerun = t.rerunCommand(t.declared)
	if a == nil {
		return
	}
	// An excerpt that cannot be read adds nothing to a leg that did not pass.
	e.Stdout, _ = output.Excerpt(a.stdout, t.masker)
	e.Stderr, _ = output.Excerpt(a.stderr, t.masker)
	if e.Status == reports.StatusFailed {
		e.Hints = slices.Concat(e.Hints, copyHints(a, e.Stderr), t.fenceHints(a.step, e.Stderr))
	}
}

// copyHints spots a copy that missed a file which lies beside the original.
func copyHints(a *attempt, stderr string) []string {
	missed := func(sign string) bool { return strings.Contains(stderr, sign) }
	if a.Route == legs.Copy && (slices.ContainsFunc([]string{"ModuleNotFoundError", "Cannot find module", "Can't locate", "LoadError"}, missed) ||
		missed("No such file") && missed(a.room.sandbox.Mirror())) {
		return []string{"the copy has only what subject.include and subject.data list, and a destination starts absent unless it has a seed"}
	}
	return nil
}

func (t *trial) describe(a *attempt) {
	e := &t.entry
	e.Argv, e.Signal, e.TimedOut = a.Launch.Argv, a.signal(), a.TimedOut
	if a.Exit >= 0 {
		e.Exit = &a.Exit
	}
	var outErr, errErr error
	e.StdoutSize, e.StdoutSHA256, outErr = output.Digest(a.stdout, a.room.digestible)
	e.StderrSize, e.StderrSHA256, errErr = output.Digest(a.stderr, a.room.digestible)
	t.problems = append(t.problems, outErr, errErr)
}
