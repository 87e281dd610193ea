package draft

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/legate-ci/legate/watch"
)

// A Write is a path that a run of the script changed.
type Write struct {
	Path   string // free of links
	Folder bool
	Gone   bool
	Filled bool // it is a file with something in it
}

// Choose settles what to rewrite, protect and expect, from the source and from
// what a run wrote. It starts afresh on each call.
func (d *Draft) Choose(writes []Write) {
	d.Rewrite, d.Protect, d.Expect = nil, nil, nil
	d.nameLiterals(writes)
	chosen := map[*constant]bool{}
	for _, c := range d.constants {
		// Making sure that a folder exists is no reason to copy it all, where its files have constants of their own.
		container := d.Ran && exists(c.path) && slices.ContainsFunc(d.constants, func(in *constant) bool {
			return in.path != c.path && d.usable(in) && in.Written && within(in.path, c.path)
		})
		chosen[c] = d.usable(c) && c.Written && !container
	}
	var unheld []Write
	for _, w := range writes {
		holders := d.holders(w)
		for _, c := range holders {
			chosen[c] = true
		}
		if holders == nil {
			unheld = append(unheld, w)
		}
	}
	for _, c := range d.constants {
		if chosen[c] && !d.follows(c, chosen) {
			e := Entry{Name: c.Name, Path: c.path, Template: c.Value, Huge: isHuge(c.path)}
			e.Seed = !e.Huge && (d.reads(c) || isFolder(c.path))
			d.Rewrite = append(d.Rewrite, e)
		}
	}
	for _, c := range d.constants {
		// A path built from a rewritten one moves with it, but the live one needs guarding too.
		if (chosen[c] && !isTemporary(c.path) || c.Written && refersTo(c.Value, "XDG_CACHE_HOME") && c.path != "") && !d.guards(c.path) && !d.tooBroad(c.path) {
			d.protect(c.path, c.Value)
		}
	}
	d.protectUnheld(unheld, writes)
	d.chooseExpectations(writes)
	d.chooseData()
}

// usable reports whether a constant could stand under rewrite.
func (d *Draft) usable(c *constant) bool {
	return c.path != "" && !d.tooBroad(c.path) && !slices.ContainsFunc(sandboxed, func(name string) bool { return refersTo(c.Value, name) })
}

// holders returns the constants that are a written path, or else the nearest folder around it.
func (d *Draft) holders(w Write) (nearest []*constant) {
	longest := 0
	for _, c := range d.constants {
		if !d.usable(c) {
			continue
		}
		path := watch.Resolve(c.path)
		if entry := filepath.Join(watch.Resolve(filepath.Dir(c.path)), filepath.Base(c.path)); entry == w.Path {
			path = entry
		}
		// A journal, a backup or a rotated log is named after its file.
		rest, named := strings.CutPrefix(w.Path, path)
		if !named || rest != "" && !strings.ContainsAny(rest[:1], "/.-~") || rest != "" && rest[0] != '/' && (isFolder(path) || strings.Contains(rest, "/")) {
			continue
		}
		if len(path) > longest {
			longest, nearest = len(path), nil
		}
		if len(path) == longest {
			nearest = append(nearest, c)
		}
	}
	return nearest
}

// follows reports whether a constant is built from a chosen one, and so moves with it.
func (d *Draft) follows(c *constant, chosen map[*constant]bool) bool {
	for range d.constants {
		if c = d.constant(c.DerivedFrom); c == nil {
			break
		} else if chosen[c] {
			return true
		}
	}
	return false
}

// nameLiterals makes up a constant for each written path that the source spells out:
// the rewrite redirects literals too.
func (d *Draft) nameLiterals(writes []Write) {
	paths := d.writtenLiterals()
	for _, w := range writes {
		for path := w.Path; d.holders(w) == nil && !d.tooBroad(path); path = filepath.Dir(path) {
			if d.spells(path) {
				paths = appendNew(paths, path)
				break
			}
		}
	}
	for _, path := range paths {
		if slices.ContainsFunc(d.constants, func(c *constant) bool { return c.path == filepath.Clean(path) }) || d.tooBroad(filepath.Clean(path)) {
			continue
		}
		name := strings.Trim(regexp.MustCompile(`\W+`).ReplaceAllString(strings.ToUpper(filepath.Base(path)), "_"), "_0123456789")
		for name = cmp.Or(name, "STATE") + "_PATH"; d.constant(name) != nil || strings.Contains(d.source, name); {
			name += "_"
		}
		c := &constant{path: filepath.Clean(path)}
		c.Name, c.Written = name, true
		d.constants = append(d.constants, c)
	}
}

// protectUnheld protects written paths that no constant holds: their folder, where they are many or dated.
func (d *Draft) protectUnheld(unheld, all []Write) {
	const many = 4
	count := map[string]int{}
	for _, w := range unheld {
		count[filepath.Dir(w.Path)]++
	}
	for _, w := range unheld {
		path, parent := w.Path, filepath.Dir(w.Path)
		if w.Folder && slices.ContainsFunc(all, func(in Write) bool { return in.Path != path && within(in.Path, path) }) {
			continue
		}
		if (count[parent] >= many || varies(filepath.Base(path))) && !d.tooBroad(parent) {
			path = parent
		}
		if !d.tooBroad(path) && !d.guards(path) {
			d.protect(path, "")
		}
	}
}

func (d *Draft) protect(path, template string) {
	d.Protect = slices.DeleteFunc(d.Protect, func(e Entry) bool { return within(e.Path, path) })
	d.Protect = append(d.Protect, Entry{Path: path, Template: template, Huge: isHuge(path)})
}

func (d *Draft) guards(path string) bool {
	return slices.ContainsFunc(d.Guarded(), func(live string) bool { return within(path, live) || within(path, watch.Resolve(live)) })
}

func (d *Draft) chooseExpectations(writes []Write) {
	const most = 8
	digits := regexp.MustCompile(`\d[\d_:.T-]*\d`)
	for _, e := range d.Rewrite {
		if !d.Ran && !isFolder(e.Path) && !isTemporary(e.Path) && (filepath.Ext(e.Path) != "" || exists(e.Path) || strings.HasSuffix(strings.ToUpper(e.Name), "FILE")) {
			d.Expect = append(d.Expect, Expectation{Name: e.Name})
		}
		live := watch.Resolve(e.Path)
		for _, w := range writes {
			if w.Folder || w.Gone || !within(w.Path, live) {
				continue
			}
			file := Expectation{Name: e.Name, Suffix: escapeGlob(w.Path[len(live):]), Filled: w.Filled}
			if varies(file.Suffix) {
				file.Suffix, file.Filled = digits.ReplaceAllString(file.Suffix, "*"), false
			}
			if len(d.Expect) < most && !slices.Contains(d.Expect, file) {
				d.Expect = append(d.Expect, file)
			}
		}
	}
}

// Suspects names the constants that a run should be asked about, the likeliest
// first, since it wrote paths that no known constant is.
func (d *Draft) Suspects(writes []Write) (names []string) {
	var loose []string
	for _, w := range writes {
		if held := d.holders(w); !w.Folder && (held == nil || watch.Resolve(held[0].path) != w.Path) {
			loose = append(loose, filepath.Base(w.Path))
		}
	}
	for _, wanted := range []func(*constant) bool{
		func(c *constant) bool { return c.path == "" && c.Written },
		func(c *constant) bool {
			return c.path != "" && slices.Contains(loose, filepath.Base(c.path)) && !slices.ContainsFunc(writes, func(w Write) bool { return w.Path == watch.Resolve(c.path) })
		},
		func(c *constant) bool { return c.path == "" },
	} {
		for _, c := range d.constants {
			if loose != nil && wanted(c) && !slices.ContainsFunc(writes, func(w Write) bool { return slices.Contains(d.holders(w), d.constant(c.DerivedFrom)) }) {
				names = appendNew(names, c.Name)
			}
		}
	}
	return names
}

// Learn records the paths that a run saw a constant take. It keeps one only if
// the next run will have it too.
func (d *Draft) Learn(name string, values []string) {
	c := d.constant(name)
	if c == nil {
		return
	}
	c.path, c.Value = "", ""
	if len(values) == 1 && filepath.IsAbs(values[0]) && !varies(filepath.Base(values[0])) {
		c.path = values[0]
	}
}

// LeavesScratch reports whether the script has a constant for a temporary file
// beside its state, which even a dry run may write.
func (d *Draft) LeavesScratch() bool {
	return slices.ContainsFunc(d.constants, func(c *constant) bool { return c.Written && d.usable(c) && isTemporary(c.path) })
}

// Move picks the variables, or the working directory, under which the paths of
// Protect lie, for the real leg to have in the sandbox. It reports whether all have one.
func (d *Draft) Move() bool {
	for _, e := range d.Protect {
		best, longest := "", 0
		for _, name := range slices.Concat(d.PassEnv, []string{"HOME", "."}) {
			dir := watch.Resolve(absolute(cmp.Or(os.Getenv(name), "."), d.WorkDir))
			if (name == "." || os.Getenv(name) != "") && within(e.Path, dir) && e.Path != dir && len(dir) > longest {
				best, longest = name, len(dir)
			}
		}
		if best == "" {
			d.Moved = nil
			return false
		}
		d.Moved = appendNew(d.Moved, best)
	}
	return d.Moved != nil
}

// NoteDoubts says which constants were left out, and what the checks do not show.
func (d *Draft) NoteDoubts() {
	var unknown, unwritten, seeded []string
	rewritten := map[*constant]bool{}
	for _, e := range d.Rewrite {
		rewritten[d.constant(e.Name)] = true
		if e.Seed && exists(e.Path) && slices.ContainsFunc(d.Expect, func(x Expectation) bool { return x.Name == e.Name }) {
			seeded = append(seeded, e.Name)
		}
		if e.Huge {
			d.Note("%s is too big to copy for each run, so it starts absent: give it a small seed if the script needs one", e.Name)
		}
	}
	for _, c := range d.constants {
		holdsOthers := slices.ContainsFunc(d.Guarded(), func(live string) bool { return within(live, c.path) })
		switch {
		case rewritten[c] || d.follows(c, rewritten):
		case c.path == "" && (c.Written || !d.Ran && c.Name == strings.ToUpper(c.Name)):
			unknown = append(unknown, c.Name)
		case d.usable(c) && !holdsOthers && !d.guards(c.path) && !slices.Contains(d.Data, c.path) && !slices.Contains(d.Helpers, c.path):
			unwritten = append(unwritten, c.Name)
		}
	}
	if unknown != nil {
		d.Note("the path in %s could not be worked out, or is not the same on every run: if it is live state, add it to rewrite or protect", some(unknown))
	}
	if unwritten != nil {
		d.Note("no write was found to %s: if other arguments or input lead to one, add it to rewrite or protect", some(unwritten))
	}
	if seeded != nil {
		d.Note("the live data is copied to %s before the legs run, so finding a file there proves little: check what a run adds, with contains or json", some(seeded))
	}
}

// varies reports whether a name seems to hold a date or a process number.
func varies(name string) bool { return regexp.MustCompile(`\d{4}|^tmp\.?\w{6,}$`).MatchString(name) }

func isTemporary(path string) bool {
	return slices.Contains([]string{".tmp", ".temp", ".new", ".part", ".partial", ".lock", ".lck", ".pid"}, filepath.Ext(path))
}
