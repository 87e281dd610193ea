package watch

import (
	"cmp"
	"slices"
	"strings"

	"github.com/legate-ci/legate/watch/internal/journal"
	"github.com/legate-ci/legate/watch/internal/protect"
	"github.com/legate-ci/legate/watch/internal/restore"
	"github.com/legate-ci/legate/watch/internal/stamps"
)

// ErrLate marks a path that [Recover] left alone, because it changed after the
// killed work's time was up.
var ErrLate = restore.ErrLate

// An Outcome is what a restore did about one change.
type Outcome struct {
	Change
	// Err is nil if the path was restored, and then seen to be as it should.
	Err error
	// Displaced is the copy of what was overwritten or removed, if anything was.
	Displaced string
}

// A Restoration is the result of a restore.
type Restoration struct {
	Outcomes []Outcome // by path
	// Displaced is the folder that keeps what was overwritten or removed, if anything was.
	Displaced string
	// Backup is the folder that keeps the original files, if the restore is not
	// complete and there is one. Both hold each file under its full path.
	Backup string
	// Err says why the restore could not be carried out or verified at all.
	Err error
}

// Complete reports whether everything was restored.
func (r Restoration) Complete() bool {
	return r.Err == nil && !slices.ContainsFunc(r.Outcomes, func(o Outcome) bool { return o.Err != nil })
}

// add joins the result of another restore by the same run to r.
func (r *Restoration) add(more Restoration) {
	r.Outcomes = append(r.Outcomes, more.Outcomes...)
	slices.SortStableFunc(r.Outcomes, func(a, b Outcome) int { return strings.Compare(a.Path, b.Path) })
	r.Displaced, r.Backup, r.Err = cmp.Or(r.Displaced, more.Displaced), cmp.Or(r.Backup, more.Backup), cmp.Or(r.Err, more.Err)
}

// Restore undoes the breaches that the last check found, and those that come to
// light on the way, such as under a folder that was made unreadable. Unless
// the result is complete, the record stays open.
func (w *Watch) Restore() Restoration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return Restoration{Err: errClosed}
	}
	if w.mode == stamps.ReachNothing || !w.begun {
		return Restoration{}
	}
	done := restore.Undo(w.record, w.plan, w.base, w.last)
	result := restorationOf(done, w.record, w.plan)
	w.breached, w.last = !result.Complete(), done.Last
	w.base = stamps.Settle(w.base, w.last, func(path string) bool {
		_, breached := done.Breaches[path]
		return w.mode == stamps.ReachAll || breached || done.Failed[path] != nil
	})
	return result
}

func restorationOf(done restore.Result, rec *journal.Record, p *protect.Plan) Restoration {
	r := Restoration{Displaced: done.Displaced, Err: exported(done.Err)}
	add := func(c Change) {
		r.Outcomes = append(r.Outcomes, Outcome{c, exported(cmp.Or(done.Failed[c.Path], done.Err)), done.Kept[c.Path]})
	}
	for _, d := range done.Breaches {
		add(changeOf(d))
	}
	for path := range done.Failed {
		if _, listed := done.Breaches[path]; !listed {
			c := Change{Path: path, Kind: Metadata, Breach: true}
			if rule := p.PolicyOf(path).Rule; rule != nil {
				c.Protected = rule.Path
			}
			add(c)
		}
	}
	slices.SortFunc(r.Outcomes, func(a, b Outcome) int { return strings.Compare(a.Path, b.Path) })
	if !r.Complete() {
		r.Backup = rec.BackupDir()
	}
	return r
}
