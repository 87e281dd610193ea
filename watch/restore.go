package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/legate-ci/legate/watch/internal/fsys"
)

// ErrLate marks a path that [Recover] left alone, because it changed after the
// killed work's time was up.
var ErrLate = errors.New("it changed after the killed run's time was up, so this may be someone else's work")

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

// Restore undoes the breaches that the last check found, and those that come to
// light on the way, such as under a folder that was made unreadable. Unless
// the result is complete, the record stays open.
func (w *Watch) Restore() Restoration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return Restoration{Err: errClosed}
	}
	if w.record == nil || !w.begun {
		return Restoration{}
	}
	r := newRestorer(w.record, w.plan, w.base, w.last)
	result := r.run()
	w.breached, w.last = !result.Complete(), make(snapshot, 0, len(r.now))
	for _, e := range r.now {
		if e.rule == r.stray {
			reclaimed := *e
			reclaimed.claim, e = w.plan.claim(e.path()), &reclaimed
		}
		if e.rule != nil {
			w.last = append(w.last, e)
		}
	}
	w.base = settle(w.base, w.last, func(path string) bool {
		return w.mode == RestoreAll || r.outcomes[path] != nil
	})
	return result
}

// A restorer works in rounds: scan, keep what is in the way, repair. It ends
// on a scan that finds nothing left to do, which is the verification.
type restorer struct {
	record    *record
	plan      *plan
	base, now snapshot
	timeline  *timeline // nil: nothing is too late
	rebooted  bool      // the host may have been, and its devices renumbered
	repairer

	stray    *rule            // stands for what is not protected, but lies in a folder that must go
	opened   map[string]bool  // paths that were unlocked already
	stirred  map[string]bool  // folders in which a name was repaired
	mounts   map[string]error // what remounted has found in this round
	outcomes map[string]*Outcome
	failed   map[string]error
}

func newRestorer(rec *record, p *plan, base, last snapshot) *restorer {
	return &restorer{
		record: rec, plan: p, base: base, now: last, repairer: newRepairer(rec),
		stray: &rule{limit: MaxEntries}, opened: map[string]bool{}, stirred: map[string]bool{},
		outcomes: map[string]*Outcome{}, failed: map[string]error{},
	}
}

func (r *restorer) run() Restoration {
	defer r.close()
	began := time.Now().Add(-fsys.Tick)
	result := Restoration{Err: r.rounds(), Displaced: r.displaced}
	for path, err := range r.failed {
		if r.outcomes[path] == nil {
			r.outcomes[path] = &Outcome{Change: Change{Path: path, Kind: Metadata, Breach: true}}
			if c := r.plan.claim(path); c.rule != nil {
				r.outcomes[path].Protected = c.rule.Path.Path
			}
		}
		r.outcomes[path].Err = err
	}
	for path, o := range r.outcomes {
		o.Displaced, o.Err = r.kept[path], cmp.Or(o.Err, result.Err)
		result.Outcomes = append(result.Outcomes, *o)
	}
	slices.SortFunc(result.Outcomes, func(a, b Outcome) int { return strings.Compare(a.Path, b.Path) })
	if !result.Complete() {
		result.Backup = r.record.backup()
		r.record.noteSpan(span{From: began.UnixNano(), Until: time.Now().UnixNano()})
		time.Sleep(fsys.Tick) // so that no later write can bear a ctime within the span
	}
	return result
}

func (r *restorer) rounds() error {
	const maxRepairs = 4
	for round, repairs := 0, 0; ; round++ {
		now, err := scan{plan: r.plan, prior: r.now, reread: never, mode: r.record.head.Restore}.run(context.Background())
		if err != nil {
			return err
		}
		r.now, r.mounts = now, map[string]error{}
		r.at.Close()
		todo := r.pick(round == 0)
		switch {
		case len(todo) == 0:
			return errors.Join(r.unverified(), fsys.Sync(r.dirty))
		case r.unlock(todo) || r.widen(todo):
		case repairs == maxRepairs:
			for _, d := range todo {
				r.failed[d.path()] = fmt.Errorf("it still differs after the restore, in: %s", cmp.Or(strings.Join(d.undo.names(), ", "), "existence"))
			}
		default:
			repairs++
			r.announce(todo)
			r.repair(todo, r.base, r.now, func(path string, err error) { r.failed[path] = err })
		}
	}
}

// unverified returns an error for something that could not be read, and is not yet accounted for.
func (r *restorer) unverified() error {
	for _, e := range r.now {
		if e.err != nil && r.failed[e.path()] == nil && r.record.head.Restore == RestoreAll {
			return &UnreadableError{e.path(), e.err}
		}
	}
	return nil
}

// pick notes the breaches in the present scan, and returns those that call for work, outermost first.
func (r *restorer) pick(first bool) (todo []diff) {
	mode := r.record.head.Restore
	picked := map[string]bool{}
	for _, d := range compare(r.plan, mode, r.base, r.now) {
		path := d.path()
		if mode == RestoreAll && r.stirred[path] {
			d.undo = d.moved
		}
		idle := d.undo&^fLasting == 0
		if d.undo == 0 || r.failed[path] != nil || idle && (!first || r.timeline != nil) {
			continue
		}
		onlyTimes := d.was.isDir() && d.undo&^(fTimes|fLasting) == 0
		late := r.timeline != nil && d.entry().name != r.temp && r.timeline.late(d, r.base, r.now)
		if late && onlyTimes {
			continue // no data hangs on it, and any late name in it is listed itself
		}
		if d.own != 0 && r.outcomes[path] == nil && (!onlyTimes || !r.stirred[path]) && d.entry().rule != r.stray {
			r.outcomes[path] = &Outcome{Change: d.change()}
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
	slices.SortFunc(todo, func(a, b diff) int { return byPlace(a.entry(), b.entry()) })
	return todo
}

// parents returns the work on unprotected folders above what has to be made
// again: they come back too, with their mode and owner.
func (r *restorer) parents(todo []diff, seen map[string]bool) (more []diff) {
	for _, d := range todo {
		if d.was == nil || d.now != nil {
			continue
		}
		for dir := range ancestors(d.path()) {
			was, now := r.base.find(dir), r.now.find(dir)
			if seen[dir] || r.failed[dir] != nil || !was.isDir() || !was.way {
				continue
			}
			seen[dir] = true
			f := moved(was, now) & (fPresence | fType | fMode | fOwner)
			parent := diff{was: was, now: now, moved: f, own: f, undo: f}
			if f != 0 && (!now.isDir() || r.timeline == nil || !r.timeline.late(parent, r.base, r.now)) {
				more = append(more, parent)
			}
		}
	}
	return more
}

// widen adds the whole of each folder that must go to the plan, so that all of
// it is kept first. It reports whether that calls for another scan.
func (r *restorer) widen(todo []diff) bool {
	var more []*zone
	for _, d := range todo {
		if !d.now.isDir() || d.was.isDir() || !d.now.way && d.now.rule.except == nil {
			continue
		}
		covered := slices.ContainsFunc(slices.Concat(r.plan.zones, more), func(z *zone) bool {
			_, ok := fsys.Under(z.trail.path, d.path())
			return ok && z.rule == r.stray
		})
		if !covered {
			more = append(more, &zone{rule: r.stray, trail: trail{step: step{path: d.path()}}, linked: true})
		}
	}
	if len(more) > 0 {
		r.plan = newPlan(slices.Concat(r.plan.zones, more))
	}
	return len(more) > 0
}

// unlock gives access back to what was made unreadable, and reports whether
// that calls for another scan.
func (r *restorer) unlock(todo []diff) bool {
	locked := slices.DeleteFunc(slices.Clone(todo), func(d diff) bool { return d.now == nil || d.now.err == nil })
	if len(locked) > 0 {
		r.announce(locked)
	}
	for _, d := range locked {
		err := d.now.err
		if !r.opened[d.path()] && errors.Is(err, os.ErrPermission) {
			r.opened[d.path()] = true
			err = r.reopen(d)
		}
		if err != nil {
			r.failed[d.path()] = fmt.Errorf("it cannot be read: %w", err)
		}
	}
	return len(locked) > 0
}

// announce records which paths are about to change, so that a recovery that
// follows a kill does not take this restore's work for a stranger's.
func (r *restorer) announce(todo []diff) {
	const slowDisk = 100 // nanoseconds a byte
	now := time.Now()
	s := span{From: now.Add(-fsys.Tick).UnixNano(), Until: now.Add(time.Minute).UnixNano()}
	for _, d := range todo {
		dir := d.entry().dir
		s.Paths = append(s.Paths, text(d.path()))
		if d.entry().IsFile() {
			s.Until += int64(time.Millisecond) + min(d.entry().Size, 1<<40)*slowDisk
		}
		if d.rewritten() || d.moved&fInode != 0 {
			r.stirred[dir] = true
			if r.failed[dir] == nil {
				s.Paths = append(s.Paths, text(dir))
			}
		}
	}
	slices.Sort(s.Paths)
	s.Paths = slices.Compact(s.Paths)
	r.record.noteSpan(s)
	if r.timeline != nil {
		r.timeline.add(&s)
	}
}
