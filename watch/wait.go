package watch

import (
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
	if opts.StateDir == "" || opts.Restore != RestoreMetadata && opts.Restore != RestoreAll {
		return fmt.Errorf("a watch that restores needs a state folder and a known mode, not %q and %d", opts.StateDir, opts.Restore)
	}
	if opts.StateDir, err = filepath.Abs(opts.StateDir); err != nil {
		return err
	}
	if protected, ok := w.set.Overlaps(opts.StateDir); ok {
		return &OverlapError{opts.StateDir, protected}
	}
	if w.trees, err = lockTrees(ctx, w.set.Current(true).Zones, opts); err != nil {
		return err
	}
	if w.record, err = awaitRecord(ctx, w.set, opts); err != nil {
		w.trees.Release()
	}
	return err
}

// awaitRecord returns a new record, once the runs that share the state folder allow it.
func awaitRecord(ctx context.Context, set *protect.Set, opts Options) (*journal.Record, error) {
	for {
		r, ahead, err := tryRecord(ctx, opts.StateDir, set, stamps.Reach(opts.Restore))
		if ahead == nil {
			return r, err
		}
		if opts.Waiting != nil {
			opts.Waiting(ahead.run)
		}
		if err := files.Poll(ctx, func() (bool, error) {
			life, err := ahead.Life()
			return life != journal.Alive, err
		}); err != nil {
			return nil, err
		}
	}
}

// tryRecord returns a new record, or else a run to wait for.
func tryRecord(ctx context.Context, stateDir string, set *protect.Set, mode stamps.Reach) (*journal.Record, *otherRun, error) {
	j, others, err := openJournal(ctx, stateDir, set)
	if err != nil {
		return nil, nil, err
	}
	defer j.Close()
	var abandoned []Run
	var ahead *otherRun
	for _, n := range others {
		switch {
		case n.leftover:
			_ = n.Remove() // a leftover that stays does no harm
		case n.life == journal.Alive:
			ahead = n
		default:
			abandoned = append(abandoned, n.run)
		}
	}
	if len(abandoned) > 0 {
		return nil, nil, &PendingError{abandoned}
	} else if ahead != nil {
		return nil, ahead, nil
	}
	p, err := set.Plan()
	if err != nil {
		return nil, nil, err
	}
	r, err := j.Create(journal.NewHead(set, mode))
	if err != nil {
		return nil, nil, journal.StateError(stateDir, err)
	}
	if err := r.WriteHead(p); err != nil {
		defer r.Release()
		return nil, nil, journal.StateError(stateDir, errors.Join(err, r.Remove()))
	}
	return r, nil, nil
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
