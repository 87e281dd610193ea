package draft

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/legate-ci/legate/watch/files"
)

// UnresolvedConstants names the constants that a run should be asked about, the likeliest
// first, since it wrote paths that no known constant is.
func (d *Draft) UnresolvedConstants() (names []string) {
	const mostClues = 50
	var loose []string // how the source might spell those paths
	holding := map[*constant]bool{}
	for _, w := range d.writes[:min(len(d.writes), 20*mostClues)] {
		held := d.holders(w)
		for _, c := range held {
			holding[c] = true
		}
		if len(loose) < mostClues && !w.Folder && !d.isArgument(w.Path) && (held == nil || d.resolve(held[0].path) != w.Path) {
			loose = appendNew(loose, filepath.Base(w.Path))
			if folder := filepath.Dir(w.Path); !d.tooBroad(folder) && (held == nil || d.resolve(held[0].path) != folder) {
				loose = appendNew(loose, "/"+filepath.Base(folder), `"`+filepath.Base(folder)+`"`, "'"+filepath.Base(folder)+"'")
			}
		}
	}
	// The survey passes over a name that does not look like a path's.
	for _, a := range d.assignments() {
		named := slices.ContainsFunc(loose, func(base string) bool { return strings.Contains(a.value, base) })
		if named && d.constant(a.name) == nil && !slices.Contains(sandboxed, a.name) {
			d.addConstant(a.name)
			names = append(names, a.name)
		}
	}
	for _, wanted := range []func(*constant) bool{
		func(c *constant) bool { return c.path == "" && c.Written },
		func(c *constant) bool {
			return c.path != "" && slices.Contains(loose, filepath.Base(c.path)) && !slices.ContainsFunc(d.writes, func(w Write) bool { return w.Path == d.resolve(c.path) })
		},
		func(c *constant) bool { return c.path == "" },
	} {
		for _, c := range d.constants {
			if loose != nil && wanted(c) && !holding[d.constant(c.DerivedFrom)] {
				names = appendNew(names, c.Name)
			}
		}
	}
	return names
}

// Learn records the paths that a run saw a constant take. Where the next run will not have the
// same, their folder stands for them if a write needs it. A path that an argument gave is no constant's.
func (d *Draft) Learn(name string, values []string) {
	c := d.constant(name)
	if c == nil {
		return
	}
	c.path, c.Value = "", ""
	if len(values) == 0 || slices.ContainsFunc(values, func(value string) bool { return !filepath.IsAbs(value) || d.isArgument(d.resolve(value)) }) {
		return
	}
	folder := parent(values[0])
	for _, value := range values {
		folder = commonFolder(folder, value)
	}
	lasts := func(w Write) bool { return files.Within(w.pattern, d.resolve(values[0])) }
	if len(values) == 1 && slices.ContainsFunc(d.writes, lasts) {
		c.path = values[0]
	} else if slices.ContainsFunc(d.writes, func(w Write) bool {
		return !w.Folder && files.Within(w.pattern, folder) && strings.Contains(w.pattern, wild) && d.holders(w) == nil
	}) {
		c.path = folder
	}
	c.Written = false // the writes say so, where it is
}

// GuessDryRun takes a flag on the word of the source alone. Its leg stays off
// the original wherever the source leaves room for a write.
func (d *Draft) GuessDryRun() {
	flags := d.DryRunFlags()
	i := slices.IndexFunc(flags, func(f Flag) bool { return f.Documented })
	if i < 0 {
		if len(flags) > 0 {
			d.Note("nothing shows that %s asks for a dry run: if it does, list it under dry_run_flags and add a leg", flags[0].Name)
		}
		return
	}
	d.Dry = &DryRun{Flag: flags[i].Name, Trusted: true}
	switch {
	case len(d.Args) > 0:
		d.Dry.OnCopy, d.Dry.Last = true, !slices.Contains(d.Args, "--") && d.mentions(`add_subparsers|\.command\(`)
		d.Note("where %s goes among the arguments is a guess, so that leg runs the copy", d.Dry.Flag)
	case d.leavesScratch():
		d.Dry.OnCopy = true
		d.Note("with %s the script may still write a temporary file, a lock or a log, so that leg runs the copy", d.Dry.Flag)
	}
}

// leavesScratch reports whether the script has a constant for a temporary file,
// a lock or a log, which even a dry run may write.
func (d *Draft) leavesScratch() bool {
	return slices.ContainsFunc(d.constants, func(c *constant) bool {
		return c.Written && d.usable(c) && (isTemporary(c.path) || filepath.Ext(c.path) == ".log")
	})
}

// NoteUnset names the variables that the script reads and did not get.
func (d *Draft) NoteUnset() {
	unset := slices.DeleteFunc(slices.Clone(d.variables), func(name string) bool {
		return d.Getenv(name) != "" || !syntax.ValidName(name) || slices.Contains(sandboxed, name)
	})
	if len(unset) > 0 {
		d.Note("the script reads variables that were not set (%s): if it needs them, set them and draft again", some(unset))
	}
}

// NoteDoubts says which commands are stubs, and which constants were left out.
func (d *Draft) NoteDoubts() {
	if len(d.Stubs) > 0 {
		d.Note("no file fence holds %s, so legs get silent stubs: give those the stdout that the script needs", some(d.Stubs))
	}
	if d.Worked() {
		return // the run has shown what the script writes
	}
	var unknown, unwritten []string
	rewritten := map[*constant]bool{}
	for _, e := range d.Rewrite {
		rewritten[d.constant(e.Name)] = true
		if e.Huge {
			d.Note("%s is too big to copy for each run, so it starts absent: list its path under state instead, or give it a small seed", e.Name)
		}
	}
	for _, c := range d.constants {
		holdsOthers := slices.ContainsFunc(pathsOf(d.Rewrite, d.State, d.Protect), func(live string) bool { return files.Within(live, c.path) })
		switch {
		case rewritten[c] || d.follows(c, rewritten):
		case c.path == "" && (c.Written || c.Name == strings.ToUpper(c.Name)):
			unknown = append(unknown, c.Name)
		case d.usable(c) && !holdsOthers && !d.guards(c.path) && !slices.Contains(d.Data, c.path) && !slices.Contains(d.Helpers, c.path):
			unwritten = append(unwritten, c.Name)
		}
	}
	if unknown != nil {
		d.Note("the path in %s could not be worked out, or is not the same on every run: if it is live state, add it to rewrite or state", some(unknown))
	}
	if unwritten != nil {
		d.Note("no write was found to %s: if other arguments or input lead to one, add it to rewrite or state", some(unwritten))
	}
}

// isFile guesses whether a constant's path is a file and not a folder.
func (c *constant) isFile() bool {
	if exists(c.path) {
		return !isFolder(c.path)
	}
	name := strings.ToUpper(c.Name)
	return strings.HasSuffix(name, "FILE") || filepath.Ext(c.path) != "" && !strings.Contains(name, "DIR")
}
