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
package watch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/legate-ci/legate/watch/internal/notice"
)

// Restore says what the watched work is able to change, and so what is put back.
type Restore int

const (
	// RestoreNothing takes every change for someone else's. Nothing is written or locked.
	RestoreNothing Restore = iota
	// RestoreMetadata puts back mode, owner, times and extended attributes, never bytes.
	RestoreMetadata
	// RestoreAll puts back every change, on busy paths too.
	RestoreAll
)

// Options configure [Start].
type Options struct {
	// StateDir holds recovery records, backups and displaced files. With
	// RestoreNothing it is only read, and may be empty.
	StateDir string
	Restore  Restore
	// Waiting, if set, is told of each run that must end before this one starts.
	// Of one with another state folder nothing is known: its Run is zero.
	Waiting func(Run)
	// Warn, if set, is told if this system gives no way to wait for the latter.
	Warn func(error)
}

// A Watch holds the baseline of a set. It is safe for concurrent use.
type Watch struct {
	set    *Set
	mode   Restore
	before []Summary
	record *record // nil with RestoreNothing
	notice *notice.Notice

	mu    sync.Mutex
	plan  *plan
	often *plan    // the part of plan that Check looks at
	base  snapshot // what that part should look like
	rest  snapshot // the baseline of the remainder
	last  snapshot // what base's part looked like when last seen

	begun     bool // work has been armed
	unchecked bool // and not been checked since
	breached  bool // a breach has not been restored
	stale     bool // the baseline moved on before any work, and the record has not
	closed    bool
}

var errClosed = errors.New("the watch is closed")

// Start takes the baseline. Where a restore may be needed it first waits for
// its turn, and returns with the record and the backup on disk. Its errors
// include [*PendingError], [*UnreadableError], [*OverlapError] and [ErrTooMany].
// ctx bounds Start alone.
func Start(ctx context.Context, set *Set, opts Options) (_ *Watch, err error) {
	w := &Watch{set: set, mode: opts.Restore}
	if w.mode == RestoreNothing {
		if err := pending(ctx, opts.StateDir, set); err != nil {
			return nil, err
		}
	} else if err = w.takeTurn(ctx, opts); err != nil {
		return nil, err
	}
	for try := 1; ; try++ {
		if err = w.takeBaseline(ctx); err == nil {
			return w, nil
		}
		if !errors.Is(err, errChanging) || try == 3 {
			return nil, errors.Join(err, w.Close())
		}
	}
}

func (w *Watch) takeBaseline(ctx context.Context) (err error) {
	if w.plan, err = w.set.plan(); err != nil {
		return err
	}
	all, err := scan{plan: w.plan, reread: always, mode: w.mode}.run(ctx)
	if err != nil {
		return err
	}
	if err := unreadable(nil, all); err != nil {
		return err
	}
	w.before = summarize(w.set.rules, w.plan, all)
	for i, r := range w.set.rules {
		w.before[i].Method = methodFor(r, w.before[i], w.mode)
	}
	w.divide(all)
	if w.record == nil {
		return nil
	}
	return w.record.save(ctx, w.plan, all)
}

// divide sets a whole baseline, parted into what Check looks at and the rest.
func (w *Watch) divide(all snapshot) {
	w.often, w.base, w.rest = w.plan, all, nil
	zones := slices.DeleteFunc(slices.Clone(w.plan.zones), func(z *zone) bool { return deferred(w.before[z.index], w.mode) })
	if len(zones) < len(w.plan.zones) {
		w.often, w.base = newPlan(zones), snapshot{}
		for _, e := range all {
			if len(zones) > 0 && w.often.claim(e.path()).rule != nil {
				w.base = append(w.base, e)
			} else {
				w.rest = append(w.rest, e)
			}
		}
	}
	w.last = w.base
}

// Arm records that work is about to start, and will be dead by the deadline.
// If it fails, the work must not start.
func (w *Watch) Arm(label string, deadline time.Time) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return errClosed
	}
	if w.record != nil {
		if w.stale {
			if err := w.record.save(context.Background(), w.plan, w.base); err != nil {
				return err
			}
			w.stale = false
		}
		if err := w.record.Arm(label, deadline); err != nil {
			return fmt.Errorf("cannot write the recovery record: %w", err)
		}
	}
	w.begun, w.unchecked = true, true
	return nil
}

// Check returns what has changed, by path. Call it once every process of the
// work is dead. Before the first Arm no change is a breach. After an error
// nothing is proven, and Close leaves the record open.
func (w *Watch) Check() ([]Change, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.check(w.hashedAlways)
}

// Finish is a Check that leaves nothing out: it reads every byte again.
func (w *Watch) Finish() ([]Change, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.often != w.plan {
		w.often, w.base, w.rest = w.plan, merge(w.base, w.rest, either), nil
		w.last = w.base
	}
	return w.check(always)
}

func (w *Watch) hashedAlways(r *rule) bool { return w.before[r.index].Method == HashedAlways }

func (w *Watch) check(reread func(*rule) bool) ([]Change, error) {
	if w.closed {
		return nil, errClosed
	}
	mode := w.mode
	if !w.begun {
		mode = RestoreNothing
	}
	s := scan{plan: w.often, prior: w.last, reread: reread, mode: w.mode}
	if w.often != w.plan {
		s.claims = w.plan
	}
	w.unchecked = w.begun
	now, err := s.run(context.Background())
	if err != nil {
		return nil, err
	}
	diffs := compare(w.plan, mode, w.base, now)
	w.breached = slices.ContainsFunc(diffs, func(d diff) bool { return d.undo != 0 })
	w.stale = w.stale || !w.begun && len(diffs) > 0
	w.last = now
	if err := unreadable(w.base, now); err != nil {
		return changes(diffs), err
	}
	if mode != RestoreAll || !w.breached {
		w.base = advance(w.base, now, diffs)
	}
	if slices.ContainsFunc(diffs, func(d diff) bool { return d.undo == 0 && (d.was.isLink() || d.now.isLink()) }) {
		if err := w.replan(); err != nil {
			return changes(diffs), err
		}
	}
	w.unchecked = false
	if w.record != nil && w.begun {
		w.record.Disarm()
	}
	return changes(diffs), nil
}

// Before describes each protected path as it was at the start, in the set's order.
func (w *Watch) Before() []Summary { return slices.Clone(w.before) }

// After describes each protected path as it was last seen; call it after
// Finish and any Restore.
func (w *Watch) After() []Summary {
	w.mu.Lock()
	defer w.mu.Unlock()
	after := summarize(w.set.rules, w.plan, merge(w.last, w.rest, either))
	for i := range after {
		after[i].Method = w.before[i].Method
	}
	return after
}

// LockFile returns a file for a supervisor of the work to inherit, or nil with
// RestoreNothing. Should this process be killed, recovery waits until all who
// hold the file are gone. The work itself must not get it. Close closes it.
func (w *Watch) LockFile() *os.File {
	if w.record == nil {
		return nil
	}
	return w.record.Shared()
}

// Close ends the turn. It removes the record and the backup, unless work went
// unchecked or a breach unrestored: then they stay for [Recover].
func (w *Watch) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	wasClosed := w.closed
	w.closed = true
	if w.record == nil || wasClosed {
		return nil
	}
	defer w.notice.Remove()
	defer w.record.Release()
	if w.unchecked || w.breached {
		return nil
	}
	return w.record.Remove()
}
