// Package watch proves that protected files did not change while some work
// ran, and puts them back when they did.
//
// A [Set] names the files. [Start] takes their baseline and returns a [Watch]:
// call [Watch.Arm] before each piece of work, [Watch.Check] after it, and
// [Watch.Restore] if a change is a breach; then [Watch.Finish] and [Watch.Close].
// [Recover] finishes for a process that was killed in between.
//
// A restore destroys nothing: what it overwrites or removes is first made
// durable in the state folder. Still, a watch sees what changed and never who
// changed it. [Options].Restore tells it what the work is able to do.
//
// The work is done by the packages beneath: protect knows the paths, stamps
// looks at them and compares, journal keeps records and backups on disk, and
// restore puts things back.
package watch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/legate-ci/legate/watch/internal/journal"
	"github.com/legate-ci/legate/watch/internal/protect"
	"github.com/legate-ci/legate/watch/internal/stamps"
	"github.com/legate-ci/legate/watch/internal/treelock"
)

// Restore says what the watched work is able to change, and so what is put back.
type Restore int

const (
	// RestoreNothing takes every change for someone else's. Nothing is written or locked.
	RestoreNothing = Restore(stamps.ReachNothing)
	// RestoreMetadata puts back mode, owner, times and extended attributes, never bytes.
	RestoreMetadata = Restore(stamps.ReachMetadata)
	// RestoreAll puts back every change, on busy paths too.
	RestoreAll = Restore(stamps.ReachAll)
)

// Options configure [Start].
type Options struct {
	// StateDir holds recovery records, backups and displaced files. With
	// RestoreNothing it is only read, and may be empty.
	StateDir string
	Restore  Restore
	// State, if set, names paths that the work may really write. Whatever Restore
	// says, they are recorded and backed up first, so StateDir is needed.
	// See [Watch.Seed] and [Watch.PutBack].
	State *Set
	// Waiting, if set, is told of each run that must end before this one starts.
	// Of one with another state folder nothing is known: its Run is zero.
	Waiting func(Run)
	// Warn, if set, is told if this system gives no way to wait for the latter.
	Warn func(error)
}

// A Watch holds the baseline of a set. It is safe for concurrent use.
type Watch struct {
	set    *protect.Set
	mode   stamps.Reach
	before []Summary
	record *journal.Record // nil if there is nothing to restore or put back
	state  *state          // nil if there is none
	trees  *treelock.Lock  // keeps out runs that have another state folder

	mu      sync.Mutex
	plan    *protect.Plan
	checked *protect.Plan   // the part of plan that Check looks at
	base    stamps.Snapshot // what that part should look like
	rest    stamps.Snapshot // the baseline of the remainder
	last    stamps.Snapshot // what base's part looked like when last seen

	begun      bool // work has been armed
	unverified bool // and not been checked since
	breached   bool // a breach has not been restored
	stale      bool // the baseline moved on before any work, and the record has not
	closed     bool
}

var errClosed = errors.New("the watch is closed")

// Start takes the baseline. Where a restore may be needed it first waits for
// other runs on the same paths, and returns with the record and the backup on disk. Its errors
// include [*PendingError], [*UnreadableError], [*OverlapError] and [ErrTooMany].
// ctx bounds Start alone.
func Start(ctx context.Context, set *Set, opts Options) (_ *Watch, err error) {
	w := &Watch{set: &set.inner, mode: stamps.Reach(opts.Restore)}
	w.state, err = newState(opts.State)
	if err == nil && w.mode == stamps.ReachNothing {
		err = pending(ctx, opts.StateDir, set)
	}
	if err == nil && (w.mode != stamps.ReachNothing || w.state != nil) {
		err = w.openRecord(ctx, opts)
	}
	if err != nil {
		return nil, err
	}
	for try := 1; ; try++ {
		if err = w.takeBaseline(ctx); err == nil {
			return w, nil
		}
		if !errors.Is(err, journal.ErrChanging) || try == 3 {
			return nil, errors.Join(exported(err), w.Close())
		}
	}
}

// Arm records that work is about to start, and will be dead by the deadline.
// If it fails, the work must not start.
func (w *Watch) Arm(label string, deadline time.Time) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return errClosed
	}
	began := time.Now()
	w.last.Outwait()
	deadline = deadline.Add(time.Since(began))
	if w.record != nil {
		if w.stale {
			if err := w.save(context.Background(), w.base); err != nil {
				return err
			}
			w.stale = false
		}
		if err := w.record.Arm(label, deadline); err != nil {
			return fmt.Errorf("cannot write the recovery record: %w", err)
		}
	}
	w.begun, w.unverified = true, true
	if w.state != nil {
		w.state.dirty = true
	}
	return nil
}

// Check returns what has changed, by path. Call it once every process of the
// work is dead. Before the first Arm no change is a breach. After an error
// nothing is proven, and Close leaves the record open.
func (w *Watch) Check() ([]Change, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ended(w.check(w.hashedAlways))
}

// CheckMeanwhile is a Check while some of the work goes on. The deadline stands,
// so [Recover] still takes what changes until then for the work's doing.
func (w *Watch) CheckMeanwhile() ([]Change, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.check(w.hashedAlways)
}

// ended notes, after a check with this result, that no work is left unchecked.
func (w *Watch) ended(changes []Change, err error) ([]Change, error) {
	if err == nil {
		w.unverified = false
		if w.record != nil && w.begun {
			w.record.Disarm()
		}
	}
	return changes, err
}

// Finish is a Check that leaves nothing out: it reads every byte again.
func (w *Watch) Finish() ([]Change, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.checked != w.plan {
		w.checked, w.base, w.rest = w.plan, stamps.Union(w.base, w.rest), nil
		w.last = w.base
	}
	return w.ended(w.check(stamps.Always))
}

func (w *Watch) hashedAlways(r *protect.Rule) bool { return w.before[r.Index].Method == HashedAlways }

func (w *Watch) check(reread func(*protect.Rule) bool) ([]Change, error) {
	if w.closed {
		return nil, errClosed
	}
	mode := w.mode
	if !w.begun {
		mode = stamps.ReachNothing
	}
	s := stamps.Scan{Plan: w.checked, Prior: w.last, Reread: reread, Mode: w.mode}
	if w.checked != w.plan {
		s.Whole = w.plan
	}
	w.unverified = w.begun
	now, err := s.Run(context.Background())
	if err != nil {
		return nil, exported(err)
	}
	diffs := stamps.Compare(w.plan, mode, w.base, now)
	w.breached = slices.ContainsFunc(diffs, func(d stamps.Diff) bool { return d.Undo != 0 })
	w.stale = w.stale || !w.begun && len(diffs) > 0
	w.last = now
	if err := stamps.Unreadable(w.base, now); err != nil {
		return changes(diffs), exported(err)
	}
	if mode != stamps.ReachAll || !w.breached {
		w.base = stamps.Advance(w.base, now, diffs)
	}
	if slices.ContainsFunc(diffs, func(d stamps.Diff) bool { return d.Undo == 0 && (d.Was.IsLink() || d.Now.IsLink()) }) {
		if err := w.replan(); err != nil {
			return changes(diffs), exported(err)
		}
	}
	return changes(diffs), nil
}

// Before describes each protected path as it was at the start, in the set's
// order, and then each path of [Options].State.
func (w *Watch) Before() []Summary { return slices.Clone(w.before) }

// After describes each protected path as it was last seen; call it after
// Finish and any Restore.
func (w *Watch) After() []Summary {
	w.mu.Lock()
	defer w.mu.Unlock()
	after := summarize(w.set.Rules, w.plan, stamps.Union(w.last, w.rest))
	if w.state != nil {
		after = append(after, w.state.summaries()...)
	}
	for i := range after {
		after[i].Method = w.before[i].Method
	}
	return after
}

// LockFile returns a file for a supervisor of the work to inherit, or nil if there
// is no record. Should this process be killed, recovery waits until all who
// hold the file are gone. The work itself must not get it. Close closes it.
func (w *Watch) LockFile() *os.File {
	if w.record == nil {
		return nil
	}
	return w.record.Shared()
}

// Close lets other runs have the paths. It removes the record and the backup, unless work went
// unchecked, a breach unrestored or state not put back: then they stay for [Recover].
func (w *Watch) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	wasClosed := w.closed
	w.closed = true
	if w.record == nil || wasClosed {
		return nil
	}
	defer w.trees.Release()
	defer w.record.Release()
	if w.unverified || w.breached || w.state != nil && w.state.dirty {
		return nil
	}
	return w.record.Remove()
}
