package gate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/legate-ci/legate/gate/internal/capture"
	"github.com/legate-ci/legate/gate/internal/paths"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
)

// maxListedWrites bounds a leg's writes in the report. All of them are checked.
const maxListedWrites = 1000

// inspect looks at everything that a leg must leave alone, once it is dead.
func (t *trial) inspect(a *attempt) {
	e := &t.entry
	e.Watched = e.Watched || a.Duration > 0
	e.DurationMS += a.Duration.Milliseconds()
	e.Killed += a.Killed

	var refusals []reports.Refusal
	if t.fence == legs.Shadow && a.Duration > 0 {
		refusals = t.inspectLayer(a)
		t.showDiff(a)
	}
	changes, err := t.guard.check(t.halt)
	if err != nil {
		t.abandon(err)
	}
	refusals = slices.Concat(refusals, changes, t.inspectCopy(a.room))
	for _, refusal := range refusals {
		refusal.Leg, refusal.Argv, refusal.Line = e.Name, a.Launch.Argv, e.Line
		if a.room.subject != t.candidate {
			refusal.Message = "with the subject given to --against: " + refusal.Message
		}
		t.refuse(refusal)
	}
	if changed := t.judgeSubjects(e.Name); changed || len(refusals) > 0 {
		e.Status = reports.StatusRefused
	}
	a.room.noteTouches()
	t.inspectWritable(a.room)
}

// inspectLayer lists what a leg wrote under shadow, and refuses a write that
// was meant for a protected path or for the subject.
func (t *trial) inspectLayer(a *attempt) (refusals []reports.Refusal) {
	a.writes = reports.Observed[reports.Change]{}
	breached := map[string]bool{}
	for _, w := range a.Writes {
		protected, covered := t.protected.CoversEntry(w.Path)
		if !covered && a.room.linksToFolder(w) {
			protected, covered = t.protected.Above(w.Path)
		}
		change := reports.Change{Path: w.Path, Change: reports.ChangeKind(w.Change)}
		if w.Change == legs.Touched {
			// What came and went in a folder may have been one of its exceptions.
			if !covered || w.Dir && t.hasExceptions(protected) {
				continue
			}
			change.Change = reports.ChangeModified
		}
		a.writes = append(a.writes, change)
		switch {
		case covered && !breached[protected]:
			breached[protected] = true
			refusals = append(refusals, prevented(a.Route, w, protected))
		case !covered && a.room.subject.holds(w.Path):
			refusals = append(refusals, reports.Refusal{
				Reason: reports.ReasonSubjectChanged, Path: w.Path,
				Message: "the leg changed " + t.shown(w.Path) + " in the throwaway layer, so later legs would not run what was captured",
				Hint:    "keep legs from writing the subject's files",
			})
		}
	}
	for _, m := range a.Moves {
		if protected, covered := t.coversMove(m); covered && !breached[protected] {
			breached[protected] = true
			attempt := legs.Write{Path: m.Path, Change: "tried to rename or link a file to"}
			if m.Away {
				attempt.Change = "tried to rename"
			}
			refusals = append(refusals, prevented(a.Route, attempt, protected))
		}
	}
	if a.room.subject == t.candidate {
		t.listWrites(a.writes)
	}
	return refusals
}

// linksToFolder reports whether a write left a link to a folder. Names then
// appear under it that no layer lists.
func (rm *room) linksToFolder(w legs.Write) bool {
	if w.Dir {
		return false
	}
	info, err := fs.Stat(rm.runner.Files(), w.Path[1:])
	return err == nil && info.IsDir()
}

// coversMove reports whether a move would have changed something protected.
func (g *Gate) coversMove(m legs.Move) (protected string, covered bool) {
	if protected, covered = g.protected.CoversEntry(m.Path); covered || !m.Away {
		return protected, covered
	}
	if _, above := g.protected.Above(m.Path); above {
		for _, root := range g.protected.Roots() {
			if _, err := os.Lstat(root); err == nil && !covered && paths.Within(root, m.Path) {
				protected, covered = g.protected.Covers(root)
			}
		}
	}
	return protected, covered
}

func prevented(route legs.Route, w legs.Write, protected string) reports.Refusal {
	return reports.Refusal{
		Reason: reports.ReasonBreach, Outcome: reports.OutcomePrevented, Path: w.Path,
		Message: fmt.Sprintf("the leg %s; the fence held, and the live data is untouched", describeWrite(w, protected)),
		Hint:    breachHint(route, w.Change == legs.Touched),
	}
}

func (t *trial) listWrites(writes []reports.Change) {
	e := &t.entry
	if e.Writes == nil {
		e.Writes = reports.Observed[reports.Change]{}
	}
	room := maxListedWrites - len(e.Writes)
	if len(writes) > room {
		t.warn("leg %q made %d writes; the report lists the first %d", e.Name, len(writes), room)
		writes = writes[:room]
	}
	e.Writes = append(e.Writes, writes...)
}

func (g *Gate) hasExceptions(protected string) bool {
	return slices.ContainsFunc(g.protected.Paths(), func(p watch.Path) bool { return p.Path == protected && len(p.Except) > 0 })
}

func (s *subject) holds(path string) bool {
	return path == s.path() || slices.ContainsFunc(s.Files, func(f capture.File) bool { return f.Path == path })
}

func describeWrite(w legs.Write, protected string) string {
	verb := map[string]string{"metadata": "changed the mode, owner, times or attributes of", legs.Touched: "opened for writing"}[w.Change]
	if verb == "" {
		verb = w.Change
	} else if w.Change == legs.Touched && w.Dir {
		verb = "wrote in"
	}
	if w.Path == protected {
		return verb + " the protected path " + protected
	} else if paths.Within(protected, w.Path) {
		return fmt.Sprintf("%s %s, on the way to the protected path %s", verb, w.Path, protected)
	}
	return fmt.Sprintf("%s %s, which is protected as %s", verb, w.Path, protected)
}

func breachHint(route legs.Route, onlyOpened bool) string {
	hint := "list the constant that holds this path under rewrite, or stop the leg from writing it"
	if route == legs.Original {
		hint = "a dry run must write no live state: fix the subject, or take its flag out of dry_run_flags"
	}
	if onlyOpened {
		hint += "; to read a database, open it read-only"
	}
	return hint
}

// inspectCopy makes sure that the next leg gets the copy that this one got.
func (t *trial) inspectCopy(rm *room) []reports.Refusal {
	path, err := rm.copies.Changed()
	switch {
	case path == "":
		return nil
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Lstat(rm.sandbox.Dir()); err != nil {
			path = "the sandbox"
		}
		t.abandon(fmt.Errorf("the leg removed %s, so nothing more can be checked", path))
		return nil
	}
	return []reports.Refusal{{
		Reason: reports.ReasonSubjectChanged, Path: path,
		Message: "the leg changed the copy of " + t.shown(rm.sandbox.Live(path)) + ", so later legs would not run what was captured",
		Hint:    "keep legs from writing $SUBJECT and its includes",
	}}
}

// inspectWritable fails a leg that leaves the rewritten copy where it could be shipped.
func (t *trial) inspectWritable(rm *room) {
	found, err := rm.shipped.Next()
	t.problems = append(t.problems, err)
	for _, path := range found {
		t.entry.Failures = append(t.entry.Failures, reports.Failure{
			Check: "writable",
			Message: t.shown(path) + " holds rewritten bytes of the subject, which point into a sandbox and must not ship; " +
				"delete it, and build artefacts outside the gate",
		})
	}
}
