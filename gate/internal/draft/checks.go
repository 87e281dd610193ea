package draft

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch/files"
)

// A Check is a change that the real leg must make. It never holds before the run.
type Check struct {
	// Path may hold wildcards. With a Name, it is what follows that constant's destination.
	Name, Path string
	// Filled, Present and Gone say how the leg must leave the file.
	Filled, Present, Gone bool
}

func (c Check) matcher() string {
	switch {
	case c.Gone:
		return "changed: true, exists: false"
	case c.Filled:
		return "changed: true, empty: false"
	case c.Present:
		return "changed: true, exists: true"
	}
	return "changed: true"
}

// Worked reports whether a run succeeded, and did something that a check can ask for.
func (d *Draft) Worked() bool {
	return d.Succeeded && (len(d.work()) > 0 || len(d.Calls) > 0 || slices.ContainsFunc(d.Routes, func(r Route) bool { return r.Needed && !r.reads() }))
}

// work lists the writes that a script with nothing to do would not have made too.
func (d *Draft) work() []Write {
	work := slices.DeleteFunc(slices.Clone(d.writes), func(w Write) bool {
		return w.once || isLock(w.Path) || w.Folder && w.Change == reports.ChangeCreated ||
			d.Dry != nil && slices.ContainsFunc(d.Dry.Logs, func(log Write) bool { return log.pattern == w.pattern })
	})
	// A line in a log is the job only if the source knows of no other.
	unwritten := func(c *constant) bool {
		return c.Written && d.usable(c) && !isTemporary(c.path) && !slices.ContainsFunc(d.writes, func(w Write) bool { return files.Within(w.Path, d.resolve(c.path)) })
	}
	if d.onlyLogs(work) && slices.ContainsFunc(d.constants, unwritten) {
		return nil
	}
	return work
}

func (d *Draft) onlyLogs(writes []Write) bool {
	return len(writes) > 0 && !slices.ContainsFunc(writes, func(w Write) bool { return !d.isLog(w) })
}

// chooseChecks asks for the changes that a run made, the most exact first.
func (d *Draft) chooseChecks() {
	const most = 12
	work, gone := d.work(), map[string]bool{}
	if d.onlyLogs(work) && len(d.Calls)+len(d.Routes) == 0 {
		d.Note("the script only added to a log, so that is all that the gate checks: if it had other work to do, give it some and draft again")
	}
	for _, w := range work {
		gone[w.Path] = w.Change == reports.ChangeDeleted
	}
	// A change of mode or time may find nothing to change tomorrow.
	substantial := slices.ContainsFunc(work, func(w Write) bool { return w.Change != reports.ChangeMetadata && !d.isLog(w) })
	checks := map[string]Check{}
	for _, w := range work {
		if gone[parent(w.Path)] || substantial && w.Change == reports.ChangeMetadata && w.Folder {
			continue
		}
		exact := !strings.Contains(w.pattern, wild)
		check := Check{Path: w.pattern, Filled: w.Filled, Present: !gone[w.Path] && !w.Folder, Gone: exact && gone[w.Path]}
		// A glob's matcher holds for every match, so old files must meet it too.
		if other, twice := checks[w.pattern]; twice {
			check.Filled, check.Present = check.Filled && other.Filled, check.Present || other.Present
		} else if !exact {
			check.Filled = check.Filled && allFilled(w.pattern)
		}
		checks[w.pattern] = check
	}
	for _, check := range checks {
		d.Checks = append(d.Checks, check)
	}
	slices.SortFunc(d.Checks, func(a, b Check) int {
		return cmp.Or(strings.Count(a.Path, wild)-strings.Count(b.Path, wild), strings.Count(a.Path, "/")-strings.Count(b.Path, "/"), strings.Compare(a.Path, b.Path))
	})
	d.Checks = d.Checks[:min(len(d.Checks), most)]
	for i, check := range d.Checks {
		d.Checks[i] = d.atDestination(check)
	}
}

// allFilled reports whether all that a pattern matches now are files with something in them.
func allFilled(pattern string) bool {
	paths, _ := filepath.Glob(asGlob(pattern)) // the pattern is well formed
	return filepath.Base(pattern) != wild && !slices.ContainsFunc(paths, func(path string) bool {
		stamp, err := files.Lstat(path)
		return err != nil || !stamp.IsFile() || stamp.Size == 0
	})
}

// atDestination moves a check to the innermost rewritten constant that holds its path, if any does.
func (d *Draft) atDestination(check Check) Check {
	path, longest := check.Path, 0
	for _, e := range d.Rewrite {
		for _, live := range []string{d.resolve(e.Path), filepath.Join(d.resolve(parent(e.Path)), filepath.Base(e.Path))} {
			if len(live) > longest && (files.Within(path, live) || isCompanion(path, live)) {
				check.Name, check.Path, longest = e.Name, path[len(live):], len(live)
			}
		}
	}
	return check
}

// guessChecks asks for a change to each file that the source writes, or if there is none, to the first rewritten folder.
func (d *Draft) guessChecks() {
	for _, e := range d.Rewrite {
		for _, c := range d.constants {
			if c.Written && c.path != "" && files.Within(c.path, e.Path) && c.isFile() && !isTemporary(c.path) {
				d.Checks = appendNew(d.Checks, Check{Name: e.Name, Path: c.path[len(e.Path):]})
			}
		}
	}
	if i := slices.IndexFunc(d.Rewrite, func(e Entry) bool { return !isTemporary(e.Path) }); i >= 0 && d.Checks == nil {
		d.Checks = []Check{{Name: d.Rewrite[i].Name}}
	}
}

// Relax asks of each file only that it changes. It reports whether any check asked for more.
func (d *Draft) Relax() (changed bool) {
	for i, c := range d.Checks {
		d.Checks[i] = Check{Name: c.Name, Path: c.Path}
		changed = changed || d.Checks[i] != c
	}
	return changed
}
