package watch

import (
	"context"
	"errors"
	"fmt"

	"github.com/legate-ci/legate/watch/internal/journal"
	"github.com/legate-ci/legate/watch/internal/protect"
	"github.com/legate-ci/legate/watch/internal/restore"
	"github.com/legate-ci/legate/watch/internal/stamps"
)

// A Decision says what [Recover] does with a path that changed after the
// killed work's time was up, and so may be someone else's.
type Decision int

const (
	// Ask lists the path and leaves the record open.
	Ask Decision = iota
	// Force restores it all the same. What it held is kept, as always.
	Force
	// Accept leaves it, and whatever cannot be restored, as it is. The record
	// is closed, even a corrupt one, and moves with its backup to StateDir/kept.
	Accept
)

// A Recovery is what became of one abandoned record.
type Recovery struct {
	Run
	Restoration
	// Open says that the record still stands, and still stops other runs.
	Open bool
}

// Recover finishes the restores that dead runs left open on paths that overlap
// the set; with a nil set, all of them. It can be killed and run again.
func Recover(ctx context.Context, stateDir string, set *Set, decision Decision) ([]Recovery, error) {
	var owned []*otherRun
	var done []Recovery
	err := eachAbandoned(ctx, stateDir, set, func(other *otherRun) {
		if other.leftover {
			_ = other.Remove() // a leftover that stays does no harm
			return
		}
		err := errors.New("processes of the killed run are still alive; try again once they are gone")
		if other.life == journal.Dead {
			err = other.Own()
		}
		if err != nil {
			done = append(done, Recovery{Run: other.run, Restoration: Restoration{Err: err}, Open: true})
		} else {
			owned = append(owned, other)
		}
	})
	for _, other := range owned {
		done = append(done, other.recover(ctx, decision))
		other.Release()
	}
	return done, err
}

func (other *otherRun) recover(ctx context.Context, decision Decision) Recovery {
	result := Recovery{Run: other.run}
	var zones []*protect.Zone
	bases := make([]stamps.Snapshot, len(other.parts))
	for i, p := range other.parts {
		zones = append(zones, p.plan.Zones...)
		if other.corrupt == nil {
			bases[i], other.corrupt = p.record.ReadBaseline(p.plan)
		}
	}
	if other.corrupt != nil {
		result.Err = fmt.Errorf("the record %s is corrupt: %w; check the paths against its backup by hand, then recover with --accept", other.Dir, other.corrupt)
		result.Backup = other.BackupDir()
	} else {
		trees, err := lockTrees(ctx, zones, Options{StateDir: other.StateDir()})
		if err != nil {
			result.Open, result.Err = true, err
			return result
		}
		defer trees.Release()
		for i, p := range other.parts {
			done := restore.UndoAbandoned(p.record, p.plan, bases[i], other.run.Deadline, decision == Force)
			result.add(restorationOf(done, p.record, p.plan))
		}
	}
	var err error
	switch {
	case result.Complete():
		err = other.Remove()
	case decision == Accept:
		err = other.SetAside()
		result.Record, result.Backup = other.Dir, other.BackupDir()
	default:
		result.Open = true
	}
	if err != nil {
		result.Open, result.Err = true, errors.Join(result.Err, err)
	}
	return result
}
