package judge

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
	"github.com/legate-ci/legate/watch/files"
)

// A Scene is what a leg's writes are judged against.
type Scene struct {
	*config.Gate
	// Host is the real file system, and Left is how the leg left it. Both start at the root.
	Host, Left fs.FS
	// InSubject reports whether a path is one of the subject's files.
	InSubject func(path string) bool
	// BehindSeedLink, if set, reports whether a seed links to a path, so that the copy is meant to reach it.
	BehindSeedLink func(path string) bool
	// RealState says that no layer took the writes to state. [DryRunOnRealState] then judges them.
	RealState bool
}

// Writes lists what a leg wrote behind a fence that sees writes. It refuses a
// write that was meant for a protected path or for the subject, and a dry run's write to
// state that is no log. The list is never nil.
func Writes(s Scene, result legs.Result) (changes []reports.Change, refusals []reports.Refusal) {
	changes = []reports.Change{}
	breached, dryRun := map[string]bool{}, result.Route == legs.Original && !s.RealState
	viaSeed := func(path string) bool {
		return result.Route != legs.Original && s.BehindSeedLink != nil && s.BehindSeedLink(path)
	}
	breach := func(w legs.Write, protected string) {
		if !breached[protected] {
			breached[protected] = true
			refusals = append(refusals, prevented(result.Route, w, protected))
		}
	}
	for _, w := range result.Writes {
		protected, covered := s.coversWrite(s.Protected, w)
		covered = covered && !viaSeed(w.Path)
		if !covered && dryRun && !s.isLog(w) {
			protected, covered = s.coversWrite(s.State, w)
		}
		change := reports.Change{Path: w.Path, Change: reports.ChangeKind(w.Change)}
		if w.Change == legs.Touched {
			// What came and went in a folder may have been one of its exceptions.
			if !covered || w.Dir && s.hasExceptions(protected) {
				continue
			}
			change.Change = reports.ChangeModified
		}
		changes = append(changes, change)
		if covered {
			breach(w, protected)
		} else if s.InSubject(w.Path) {
			refusals = append(refusals, reports.Refusal{
				Reason: reports.ReasonSubjectChanged, Path: w.Path,
				Message: describeSubjectWrite(s.Shown(w.Path), w.Blocked),
				Hint:    "keep legs from writing the subject's files",
			})
		}
	}
	for _, m := range result.Moves {
		protected, covered := s.coversMove(s.Protected, m)
		covered = covered && !viaSeed(m.Path)
		if !covered && dryRun && !s.isLog(legs.Write{Path: m.Path}) {
			protected, covered = s.coversMove(s.State, m)
		}
		if covered && m.Away {
			breach(legs.Write{Path: m.Path, Change: "tried to rename"}, protected)
		} else if covered {
			breach(legs.Write{Path: m.Path, Change: "tried to rename or link a file to"}, protected)
		}
	}
	return changes, refusals
}

// isLog reports whether a write was to a log, or made a folder on the way to one.
func (s Scene) isLog(w legs.Write) bool {
	covered := s.IsLog(w.Path)
	if !covered && w.Dir && w.Change == string(reports.ChangeCreated) {
		_, covered = s.Logs.Above(w.Path)
	}
	return covered
}

// coversWrite reports whether a write changed something in set. A new link to
// a folder does if a path of the set lies below it: names appear there that no layer lists.
func (s Scene) coversWrite(set *watch.Set, w legs.Write) (protected string, covered bool) {
	if protected, covered = set.CoversEntry(w.Path); covered || w.Dir {
		return protected, covered
	}
	if protected, covered = set.Above(w.Path); covered {
		info, err := fs.Stat(s.Left, w.Path[1:])
		covered = err == nil && info.IsDir()
	}
	return protected, covered
}

// coversMove reports whether a move would have changed something in set.
func (s Scene) coversMove(set *watch.Set, m legs.Move) (protected string, covered bool) {
	if protected, covered = set.CoversEntry(m.Path); covered || !m.Away {
		return protected, covered
	}
	if _, above := set.Above(m.Path); above {
		for _, root := range set.Roots() {
			if _, err := fs.Lstat(s.Host, root[1:]); err == nil && !covered && files.Within(root, m.Path) {
				protected, covered = set.Covers(root)
			}
		}
	}
	return protected, covered
}

func (s Scene) hasExceptions(protected string) bool {
	return slices.ContainsFunc(s.Watched.Paths(), func(p watch.Path) bool { return p.Path == protected && len(p.Except) > 0 })
}

// prevented is the refusal for a write that the fence kept from a protected path.
func prevented(route legs.Route, w legs.Write, protected string) reports.Refusal {
	hint := "list the constant that holds this path under rewrite, or stop the leg from writing it"
	if route == legs.Original {
		hint = "a dry run must write no live state: fix the subject, or take its flag out of dry_run_flags; a log belongs under state, with log: true"
	}
	if w.Change == legs.Touched {
		hint += "; to read a database, open it read-only"
	}
	return reports.Refusal{
		Reason: reports.ReasonBreach, Outcome: reports.OutcomePrevented, Path: w.Path, Hint: hint,
		Message: fmt.Sprintf("the leg %s; the fence held, and the live data is untouched", describeWrite(w, protected)),
	}
}

func describeSubjectWrite(path string, blocked bool) string {
	if blocked {
		return "the leg tried to change " + path + ", which is part of the subject; the fence held"
	}
	return "the leg changed " + path + ", so later legs would not run what was captured"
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
	} else if files.Within(protected, w.Path) {
		return fmt.Sprintf("%s %s, on the way to the protected path %s", verb, w.Path, protected)
	}
	return fmt.Sprintf("%s %s, which is protected as %s", verb, w.Path, protected)
}
