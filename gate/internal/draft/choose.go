package draft

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/legate-ci/legate/watch/files"
)

// Choose settles what to rewrite, protect, list as state and expect, from the source and
// from what a run wrote. It starts afresh on each call.
func (d *Draft) Choose() {
	d.Rewrite, d.State, d.Protect, d.Allowed, d.Checks = nil, nil, nil, nil, nil
	// A run that did its work is believed, since a strict gate fails on a destination that no leg touches.
	believed := d.Worked()
	if !d.Ran {
		d.nameLiterals()
	}
	chosen, unheld := map[*constant]bool{}, []Write(nil)
	for _, c := range d.constants {
		chosen[c] = !believed && c.Written && d.usable(c)
	}
	for _, w := range d.writes {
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
			d.Rewrite = append(d.Rewrite, Entry{Name: c.Name, Path: c.path, Template: c.Value, Huge: isHuge(c.path)})
		}
	}
	d.chooseState(unheld)
	if !believed {
		d.guessState()
	}
	d.chooseProtected(chosen)
	if believed {
		d.chooseChecks()
	} else {
		d.guessChecks()
	}
	if believed && !d.Loads() { // a manifest must guard something
		d.Protect = []Entry{{Path: d.File}}
	}
	d.chooseData()
}

// chooseProtected guards the paths that the source writes and that are neither rewritten nor state: those
// built from a rewritten one, and those that this run did not come to.
func (d *Draft) chooseProtected(chosen map[*constant]bool) {
	for _, c := range d.constants {
		// A relative path may be used after a chdir, and then lies elsewhere. One that an argument names is an input.
		unreached := c.Written && d.usable(c) && !d.isRelative(c) &&
			!slices.ContainsFunc(d.argumentPaths(), func(arg string) bool { return files.Within(arg, d.resolve(c.path)) })
		cache := c.Written && c.path != "" && !c.demoted && refersTo(c.Value, "XDG_CACHE_HOME")
		if !chosen[c] && !unreached && !cache || isTemporary(c.path) || d.guards(c.path) || d.tooBroad(c.path) {
			continue
		}
		holds := func(path string) bool { return files.Within(path, d.resolve(c.path)) || files.Within(path, c.path) }
		if !slices.ContainsFunc(append(pathsOf(d.Rewrite, d.State), d.Allowed...), holds) {
			d.Protect = slices.DeleteFunc(d.Protect, func(e Entry) bool { return holds(e.Path) })
			d.Protect = append(d.Protect, Entry{Path: c.path, Template: c.Value, Huge: isHuge(c.path)})
		}
	}
}

// Demote stops treating the constants that drop accepts as holders of live paths, so that what the script writes
// there becomes state. It returns the names of those that were rewritten, and whether anything changed.
func (d *Draft) Demote(drop func(name, path string) bool) (rewritten []string, changed bool) {
	dropped := map[*constant]bool{}
	for _, c := range d.constants {
		dropped[c] = c.path != "" && !c.demoted && drop(c.Name, d.resolve(c.path))
	}
	for c, is := range dropped {
		if is {
			c.demoted, changed = true, true
		}
	}
	for _, e := range d.Rewrite {
		if dropped[d.constant(e.Name)] {
			rewritten = append(rewritten, e.Name)
		}
	}
	d.Choose()
	return rewritten, changed
}

// usable reports whether a constant could stand under rewrite.
func (d *Draft) usable(c *constant) bool {
	return c.path != "" && !c.demoted && !d.tooBroad(c.path) && !slices.ContainsFunc(sandboxed, func(name string) bool { return refersTo(c.Value, name) })
}

func (d *Draft) isRelative(c *constant) bool {
	path, _ := d.expand(c.Value)
	return c.Value != "" && !filepath.IsAbs(path)
}

// holders returns the constants that are a written path, or else the nearest folder around it.
func (d *Draft) holders(w Write) (nearest []*constant) {
	longest := 0
	for _, c := range d.constants {
		if c.path == "" || c.demoted {
			continue
		}
		path := d.resolve(c.path)
		if base := filepath.Base(c.path); strings.HasSuffix(w.Path, base) && filepath.Join(d.resolve(filepath.Dir(c.path)), base) == w.Path {
			path = w.Path // the link itself was replaced
		}
		if !files.Within(w.Path, path) && !isCompanion(w.Path, path) || !d.usable(c) {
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

// isCompanion reports whether path is named after a file, as its journal, backup or rotated log is.
func isCompanion(path, file string) bool {
	rest, named := strings.CutPrefix(path, file)
	return named && strings.IndexAny(rest, ".-~") == 0 && !strings.Contains(rest, "/") && !isFolder(file)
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
// the rewrite redirects literals too, and needs no shadow fence.
func (d *Draft) nameLiterals() {
	for _, path := range d.writtenLiterals() {
		if slices.ContainsFunc(d.constants, func(c *constant) bool { return c.path == filepath.Clean(path) }) || d.tooBroad(filepath.Clean(path)) {
			continue
		}
		name := strings.Trim(regexp.MustCompile(`\W+`).ReplaceAllString(strings.ToUpper(filepath.Base(path)), "_"), "_0123456789")
		for name = cmp.Or(name, "STATE") + "_PATH"; d.constant(name) != nil || strings.Contains(d.source, name); {
			name += "_"
		}
		c := d.addConstant(name)
		c.path, c.Written = filepath.Clean(path), true
	}
}

// guards reports whether a path lies in one that the draft lists.
func (d *Draft) guards(path string) bool {
	return slices.ContainsFunc(pathsOf(d.Rewrite, d.State, d.Protect), func(live string) bool { return files.Within(path, live) || covers(d.resolve(live), d.resolve(path)) })
}

func isTemporary(path string) bool {
	return slices.Contains([]string{".tmp", ".temp", ".new", ".part", ".partial"}, filepath.Ext(path)) || isLock(path)
}

func isLock(path string) bool {
	return slices.Contains([]string{".lock", ".lck", ".pid"}, filepath.Ext("."+filepath.Base(path)))
}
