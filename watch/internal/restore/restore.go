// Package restore puts paths back as a baseline has them, from a record's backup.
//
// [Undo] destroys nothing: what it overwrites or removes is first made durable
// in the state folder. It can be killed at any point, and [UndoAbandoned] then
// finishes the work.
package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/fsys"
	"github.com/legate-ci/legate/watch/internal/journal"
	"github.com/legate-ci/legate/watch/internal/protect"
	"github.com/legate-ci/legate/watch/internal/stamps"
)

// ErrLate is the failure of a path that changed after the deadline.
var ErrLate = errors.New("it changed after the killed run's time was up, so this may be someone else's work")

// A Result is what a restore did, by real path.
type Result struct {
	Breaches  map[string]stamps.Diff // what was found to need undoing
	Failed    map[string]error       // what is not as it should be
	Kept      map[string]string      // the first copy of each path that was overwritten or removed
	Displaced string                 // the folder that holds those copies, if there are any
	Last      stamps.Snapshot        // the paths as they were seen last
	Err       error                  // why the restore could not be carried out or verified at all
}

// Undo puts the paths of a plan back as base has them. last is a later look at
// them, which saves reading what has not moved since.
func Undo(rec *journal.Record, p *protect.Plan, base, last stamps.Snapshot) Result {
	return newRestorer(rec, p, base, last).run()
}

// UndoAbandoned is [Undo] for the record of a run that died. Unless force is set,
// it leaves what changed after the deadline, which fails with [ErrLate].
func UndoAbandoned(rec *journal.Record, p *protect.Plan, base stamps.Snapshot, deadline time.Time, force bool) Result {
	r := newRestorer(rec, p, base, base)
	r.rebooted = true
	if !force {
		r.timeline = readTimeline(rec, deadline)
	}
	return r.run()
}

// A restorer works in rounds: scan, keep what is in the way, repair. It ends
// on a scan that finds nothing left to do, which is the verification.
type restorer struct {
	record    *journal.Record
	plan      *protect.Plan
	base, now stamps.Snapshot
	timeline  *timeline // nil: nothing is too late
	rebooted  bool      // the host may have been, and its devices renumbered
	repairer

	unprotected *protect.Rule    // stands for what is not protected, but lies in a folder that must go
	opened      map[string]bool  // paths that were unlocked already
	relisted    map[string]bool  // folders in which a name was repaired
	mounts      map[string]error // what remounted has found in this round
	breaches    map[string]stamps.Diff
	failed      map[string]error
}

func newRestorer(rec *journal.Record, p *protect.Plan, base, last stamps.Snapshot) *restorer {
	return &restorer{
		record: rec, plan: p, base: base, now: last, repairer: newRepairer(rec),
		unprotected: &protect.Rule{Limit: protect.MaxEntries}, opened: map[string]bool{}, relisted: map[string]bool{},
		breaches: map[string]stamps.Diff{}, failed: map[string]error{},
	}
}

func (r *restorer) run() Result {
	defer r.close()
	began, p := time.Now().Add(-files.Tick), r.plan
	done := Result{Err: r.rounds(), Breaches: r.breaches, Failed: r.failed, Kept: r.kept}
	done.Displaced = r.displaced
	if r.record.IsState() {
		r.removeNewParents()
	}
	if done.Err != nil || len(done.Failed) > 0 {
		r.record.NoteSpan(journal.Span{From: began.UnixNano(), Until: time.Now().UnixNano()})
		time.Sleep(files.Tick) // so that no later write can bear a ctime within the span
	}
	for _, e := range r.now {
		if e.Rule == r.unprotected { // the caller knows only its own plan
			reclaimed := *e
			reclaimed.Policy, e = p.PolicyOf(e.Path()), &reclaimed
		}
		if e.Rule != nil {
			done.Last = append(done.Last, e)
		}
	}
	return done
}

func (r *restorer) rounds() error {
	const maxRepairs = 4
	for round, repairs := 0, 0; ; round++ {
		now, err := stamps.Scan{Plan: r.plan, Prior: r.now, Mode: r.record.Head.Restore}.Run(context.Background())
		if err != nil {
			return err
		}
		r.now, r.mounts = now, map[string]error{}
		r.at.Close()
		todo := r.pick(round == 0)
		switch {
		case len(todo) == 0:
			return errors.Join(r.unverified(), fsys.Sync(r.dirty))
		case r.unlock(todo) || r.widenPlan(todo):
		case repairs == maxRepairs:
			for _, d := range todo {
				r.failed[d.Path()] = fmt.Errorf("it still differs after the restore, in: %s", cmp.Or(strings.Join(d.Undo.Names(), ", "), "existence"))
			}
		default:
			repairs++
			r.noteSpan(todo)
			r.repair(todo, r.base, r.now, func(path string, err error) { r.failed[path] = err })
		}
	}
}

// unverified returns an error for something that could not be read, and is not yet accounted for.
func (r *restorer) unverified() error {
	for _, e := range r.now {
		if e.Err != nil && r.failed[e.Path()] == nil && r.record.Head.Restore == stamps.ReachAll {
			return &protect.UnreadableError{Path: e.Path(), Err: e.Err}
		}
	}
	return nil
}

// pick notes the breaches in the present scan, and returns those that call for work, outermost first.
func (r *restorer) pick(first bool) (todo []stamps.Diff) {
	mode := r.record.Head.Restore
	picked := map[string]bool{}
	for _, d := range stamps.Compare(r.plan, mode, r.base, r.now) {
		path := d.Path()
		if mode == stamps.ReachAll && r.relisted[path] {
			d.Undo = d.Moved
		}
		idle := d.Undo&^stamps.Lasting == 0
		if d.Undo == 0 || r.failed[path] != nil || idle && (!first || r.timeline != nil) {
			continue
		}
		onlyTimes := d.Was.IsDir() && d.Undo&^(stamps.Times|stamps.Lasting) == 0
		late := r.timeline != nil && d.Entry().Name != r.temp && r.timeline.late(d, r.base, r.now)
		if late && onlyTimes {
			continue // no data hangs on it, and any late name in it is listed itself
		}
		if _, listed := r.breaches[path]; d.Own != 0 && !listed && (!onlyTimes || !r.relisted[path]) && d.Entry().Rule != r.unprotected {
			r.breaches[path] = d
		}
		if err := r.remounted(path); err != nil {
			r.failed[path] = err
		} else if late {
			r.failed[path] = ErrLate
		} else if !idle {
			todo, picked[path] = append(todo, d), true
		}
	}
	todo = append(todo, r.parents(todo, picked)...)
	slices.SortFunc(todo, func(a, b stamps.Diff) int { return stamps.Order(a.Entry(), b.Entry()) })
	return todo
}

// parents returns the work on unprotected folders above what has to be made
// again: they come back too, with their mode and owner.
func (r *restorer) parents(todo []stamps.Diff, seen map[string]bool) (more []stamps.Diff) {
	for _, d := range todo {
		if d.Was == nil || d.Now != nil {
			continue
		}
		for dir := range fsys.Ancestors(d.Path()) {
			was, now := r.base.Find(dir), r.now.Find(dir)
			if seen[dir] || r.failed[dir] != nil || !was.IsDir() || !was.OnTheWay {
				continue
			}
			seen[dir] = true
			f := stamps.Moved(was, now) & (stamps.Presence | stamps.Type | stamps.Mode | stamps.Owner)
			parent := stamps.Diff{Was: was, Now: now, Moved: f, Own: f, Undo: f}
			if f != 0 && (!now.IsDir() || r.timeline == nil || !r.timeline.late(parent, r.base, r.now)) {
				more = append(more, parent)
			}
		}
	}
	return more
}

// widenPlan adds the whole of each folder that must go to the plan, so that all of
// it is kept first. It reports whether that calls for another scan.
func (r *restorer) widenPlan(todo []stamps.Diff) bool {
	var more []*protect.Zone
	for _, d := range todo {
		if !d.Now.IsDir() || d.Was.IsDir() || !d.Now.OnTheWay && d.Now.Rule.Exceptions == nil {
			continue
		}
		covered := slices.ContainsFunc(slices.Concat(r.plan.Zones, more), func(z *protect.Zone) bool {
			return z.Rule == r.unprotected && files.Within(d.Path(), z.Trail.Path)
		})
		if !covered {
			more = append(more, &protect.Zone{Rule: r.unprotected, Trail: files.Trail{Step: files.Step{Path: d.Path()}}, Linked: true})
		}
	}
	if len(more) > 0 {
		r.plan = protect.NewPlan(slices.Concat(r.plan.Zones, more))
	}
	return len(more) > 0
}

// unlock gives access back to what was made unreadable, and reports whether
// that calls for another scan.
func (r *restorer) unlock(todo []stamps.Diff) bool {
	locked := slices.DeleteFunc(slices.Clone(todo), func(d stamps.Diff) bool { return d.Now == nil || d.Now.Err == nil })
	if len(locked) > 0 {
		r.noteSpan(locked)
	}
	for _, d := range locked {
		err := d.Now.Err
		if !r.opened[d.Path()] && errors.Is(err, os.ErrPermission) {
			r.opened[d.Path()] = true
			err = r.reopen(d)
		}
		if err != nil {
			r.failed[d.Path()] = fmt.Errorf("it cannot be read: %w", err)
		}
	}
	return len(locked) > 0
}

// noteSpan records which paths are about to change, so that a recovery that
// follows a kill does not take this restore's work for someone else's.
func (r *restorer) noteSpan(todo []stamps.Diff) {
	const slowDisk = 100 // nanoseconds a byte
	now := time.Now()
	s := journal.Span{From: now.Add(-files.Tick).UnixNano(), Until: now.Add(time.Minute).UnixNano()}
	for _, d := range todo {
		dir := d.Entry().Dir
		s.Paths = append(s.Paths, journal.Text(d.Path()))
		if d.Entry().IsFile() {
			s.Until += int64(time.Millisecond) + min(d.Entry().Size, 1<<40)*slowDisk
		}
		if d.Rewritten() || d.Moved&stamps.Inode != 0 {
			r.relisted[dir] = true
			if r.failed[dir] == nil {
				s.Paths = append(s.Paths, journal.Text(dir))
			}
		}
	}
	slices.Sort(s.Paths)
	s.Paths = slices.Compact(s.Paths)
	r.record.NoteSpan(s)
	if r.timeline != nil {
		r.timeline.add(&s)
	}
}
