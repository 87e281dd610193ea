package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/judge"
	"github.com/legate-ci/legate/gate/internal/preflight"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
)

// A guard keeps the watch around legs that may run side by side, and undoes what they damage.
type guard struct {
	watch     *watch.Watch
	fence     legs.Fence
	protected []watch.Path
	readings  []reports.Protected // the run's results, one for each of protected

	mu       sync.Mutex
	running  int       // legs between arm and check
	label    string    // the running leg whose time is up last
	deadline time.Time // and when that is
	gaveUp   bool      // a restore has failed, so what is left is for `legate recover`
}

// startWatch takes the first reading of the protected paths, once it is this run's turn on them.
func startWatch(ctx context.Context, r *run) error {
	opts := watch.Options{
		Restore: restoreFor(r.Fence.Traits()),
		Waiting: func(other watch.Run) {
			who := "a run with another state folder"
			if other.PID != 0 {
				who = fmt.Sprint("the run in process ", other.PID)
			}
			r.tell(config.Event{Notice: "waiting for " + who + ", which guards the same paths"})
		},
		Warn: func(err error) { r.Warn(err.Error()) },
	}
	unchanging := r.Watched
	if r.WritesRealState(r.Fence) {
		unchanging, opts.State = r.Protected, r.State
	}
	var err error
	if opts.StateDir, err = r.opts.StateFolder(); err != nil && (opts.Restore != watch.RestoreNothing || opts.State != nil) {
		return err
	}
	w, err := watch.Start(ctx, unchanging, opts)
	var pending *watch.PendingError
	if errors.As(err, &pending) {
		return problem.Refused(preflight.OpenRestores(pending.Runs))
	} else if err != nil {
		return err
	}
	r.guard = &guard{watch: w, fence: r.Fence, protected: r.Watched.Paths(), readings: r.Readings}
	for i, before := range w.Before() {
		p := &r.Readings[i]
		p.Exists, p.Watch, p.Before = before.Exists, string(before.Method), stamp(before)
	}
	return nil
}

// restoreFor says what the watch must be able to put back: all that the fence does not hold.
func restoreFor(fence legs.Traits) watch.Restore {
	switch {
	case !fence.HoldsContent:
		return watch.RestoreAll
	case !fence.HoldsMetadata:
		return watch.RestoreMetadata
	}
	return watch.RestoreNothing
}

func stamp(s watch.Summary) *reports.Stamp {
	if !s.Exists {
		return nil
	}
	return &reports.Stamp{Size: s.Size, SHA256: s.SHA256, MtimeNS: s.MtimeNS, CtimeNS: s.CtimeNS}
}

// locks are the files that must stay open for as long as a leg may live.
func (g *guard) locks() []*os.File {
	if f := g.watch.LockFile(); f != nil {
		return []*os.File{f}
	}
	return nil
}

// arm records on disk that a leg is about to start. Unless it fails, check must follow.
func (g *guard) arm(label string, timeout time.Duration) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if deadline := time.Now().Add(timeout); g.running == 0 || deadline.After(g.deadline) {
		g.label, g.deadline = label, deadline
	}
	err := g.watch.Arm(g.label, g.deadline)
	if err == nil {
		g.running++
	}
	return err
}

// check looks for changes after a leg, and undoes those that are a breach.
// Before it undoes any it calls halt, to end the legs that are still running.
func (g *guard) check(halt func()) ([]reports.Refusal, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	check := g.watch.Check
	if g.running--; g.running > 0 { // a service, or a leg beside this one, can still write
		check = g.watch.CheckMeanwhile
	}
	changes, err := check()
	refusals := g.settle(changes, halt)
	if g.running > 0 {
		err = errors.Join(err, g.watch.Arm(g.label, g.deadline))
	}
	return refusals, err
}

// finish takes the last reading, puts state back, and ends the run's turn. told holds the run's refusals so far.
func (g *guard) finish(told []reports.Refusal, tell func(config.Event)) ([]reports.Refusal, error) {
	changes, err := g.watch.Finish()
	// A leg that linked a live file into the sandbox moves its ctime once more when the sandbox is removed.
	refusals := slices.DeleteFunc(g.settle(changes, func() {}), func(now reports.Refusal) bool {
		return now.Outcome == reports.OutcomeRestored &&
			slices.ContainsFunc(told, func(was reports.Refusal) bool { return was.Path == now.Path && was.Outcome == now.Outcome })
	})
	refusals = append(refusals, g.putStateBack(tell)...)
	if err == nil {
		for i, after := range g.watch.After() {
			g.readings[i].After = stamp(after)
		}
	}
	return refusals, errors.Join(err, g.watch.Close())
}

// settle notes changes, restores after a breach, and returns a refusal for each
// protected path that a leg or someone else changed.
func (g *guard) settle(changes []watch.Change, halt func()) (refusals []reports.Refusal) {
	byProtected := map[string][]watch.Change{}
	for _, c := range changes {
		byProtected[c.Protected] = append(byProtected[c.Protected], c)
	}
	for i := range g.readings {
		for _, c := range byProtected[g.readings[i].Path] {
			note(&g.readings[i], c)
		}
	}
	if slices.ContainsFunc(changes, func(c watch.Change) bool { return c.Breach }) {
		halt()
		if !g.gaveUp {
			restoration := g.watch.Restore()
			g.gaveUp = !restoration.Complete()
			refusals = judge.Breaches(g.protected, g.fence, changes, restoration)
		}
	}
	return append(refusals, judge.OutsideChanges(g.protected, changes)...)
}

// maxBusyChanges bounds how many changes of a busy path the report lists.
const maxBusyChanges = 100

func note(p *reports.Protected, c watch.Change) {
	change := reports.Change{Path: c.Path, Change: reports.ChangeKind(c.Kind)}
	p.Changed, p.Busy = true, p.Busy || c.Busy && !c.Breach
	if c.Busy && !c.Breach && len(p.BusyChanges) < maxBusyChanges && !slices.Contains(p.BusyChanges, change) {
		p.BusyChanges = append(p.BusyChanges, change)
	}
}
