package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/journal"
	"github.com/legate-ci/legate/watch/internal/protect"
	"github.com/legate-ci/legate/watch/internal/stamps"
	"github.com/legate-ci/legate/watch/internal/treelock"
)

// openRecord gives w a new record, once no live run may restore the same paths.
func (w *Watch) openRecord(ctx context.Context, opts Options) (err error) {
	if opts.StateDir == "" || opts.Restore < RestoreNothing || opts.Restore > RestoreAll {
		return fmt.Errorf("a watch that restores needs a state folder and a known mode, not %q and %d", opts.StateDir, opts.Restore)
	}
	if opts.StateDir, err = filepath.Abs(opts.StateDir); err != nil {
		return err
	}
	var zones []*protect.Zone
	for _, set := range w.recordedSets() {
		zones = append(zones, set.Current(true).Zones...)
	}
	for _, set := range append(w.recordedSets()[1:], w.set) {
		if protected, ok := set.Overlaps(opts.StateDir); ok {
			return &OverlapError{opts.StateDir, protected}
		}
	}
	if w.trees, err = lockTrees(ctx, zones, opts); err != nil {
		return err
	}
	if err = w.awaitRecord(ctx, opts); err != nil {
		w.trees.Release()
	}
	return err
}

// recordedSets returns the paths that w may restore, and then any that it puts back.
func (w *Watch) recordedSets() []*protect.Set {
	sets := []*protect.Set{w.set}
	if w.mode == stamps.ReachNothing {
		sets[0] = &protect.Set{}
	}
	if w.state != nil {
		sets = append(sets, w.state.set)
	}
	return sets
}

// awaitRecord makes w's record, once the runs that share the state folder allow it.
func (w *Watch) awaitRecord(ctx context.Context, opts Options) error {
	for {
		ahead, err := w.tryRecord(ctx, opts.StateDir)
		if ahead == nil {
			return err
		}
		if opts.Waiting != nil {
			opts.Waiting(ahead.run)
		}
		if err := files.Poll(ctx, func() (bool, error) {
			life, err := ahead.Life()
			return life != journal.Alive, err
		}); err != nil {
			return err
		}
	}
}

// tryRecord makes w's record, or else returns a run to wait for.
func (w *Watch) tryRecord(ctx context.Context, stateDir string) (ahead *otherRun, err error) {
	j, others, err := openJournal(ctx, stateDir, w.recordedSets())
	if err != nil {
		return nil, err
	}
	defer j.Close()
	var abandoned []Run
	for _, other := range others {
		switch {
		case other.leftover:
			_ = other.Remove() // a leftover that stays does no harm
		case other.life == journal.Alive:
			ahead = other
		default:
			abandoned = append(abandoned, other.run)
		}
	}
	if len(abandoned) > 0 {
		return nil, &PendingError{abandoned}
	} else if ahead != nil {
		return ahead, nil
	}
	return nil, w.createRecord(j, stateDir)
}

// createRecord adds a record whose head tells other runs which paths are taken.
func (w *Watch) createRecord(j *journal.Journal, stateDir string) error {
	sets := w.recordedSets()
	plans := make([]*protect.Plan, len(sets))
	for i, set := range sets {
		var err error
		if plans[i], err = set.Plan(); err != nil {
			return err
		}
	}
	r, err := j.Create(journal.NewHead(sets[0], max(w.mode, stamps.ReachMetadata))) // the least that a record may say
	if err != nil {
		return journal.StateError(stateDir, err)
	}
	if w.state != nil {
		err = r.AddState(sets[1], plans[1])
		w.state.record = r.State
	}
	if err = cmp.Or(err, r.WriteHead(plans[0])); err != nil {
		defer r.Release()
		return journal.StateError(stateDir, errors.Join(err, r.Remove()))
	}
	w.record = r
	return nil
}

// lockTrees returns once no run with another state folder may restore
// anything in the zones, and keeps such runs out until the lock is released.
// Their records are private, so only the tops of the zones can be compared.
func lockTrees(ctx context.Context, zones []*protect.Zone, opts Options) (*treelock.Lock, error) {
	trees := make([]string, len(zones))
	for i, z := range zones {
		trees[i] = z.Trail.Path
	}
	var lock *treelock.Lock
	party, told := files.Resolve(opts.StateDir), false
	err := files.Poll(ctx, func() (done bool, err error) {
		lock, err = treelock.Try(party, trees)
		taken := errors.Is(err, treelock.ErrHeld)
		if taken && !told && opts.Waiting != nil {
			told = true
			opts.Waiting(Run{})
		} else if !taken && err != nil && opts.Warn != nil {
			opts.Warn(fmt.Errorf("this run cannot take turns with runs that have another state folder: %w", err))
		}
		return !taken, nil
	})
	return lock, err
}
