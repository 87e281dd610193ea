package draft

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/legate-ci/legate/watch/files"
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
	writes = d.withoutOutputs(writes)
	d.nameLiterals(writes)
	chosen := map[*constant]bool{}
	for _, c := range d.constants {
		// Making sure that a folder exists is no reason to copy it all, where its files have constants of their own.
		container := d.Ran && exists(c.path) && slices.ContainsFunc(d.constants, func(in *constant) bool {
			return in.path != c.path && d.usable(in) && in.Written && files.Within(in.path, c.path)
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
	for _, template := range d.writtenUnderVariables() {
		if path, ok := expand(template); ok && !d.guards(absolute(path, d.WorkDir)) && !d.tooBroad(absolute(path, d.WorkDir)) {
			d.protect(absolute(path, d.WorkDir), template)
		}
	}
	d.protectUnheld(unheld, writes)
	d.chooseExpectations(writes)
	d.chooseData()
}

// withoutOutputs sets aside the writes that the arguments asked for. A path
// that exists, or that the script knows by itself, is live state all the same.
func (d *Draft) withoutOutputs(writes []Write) []Write {
	d.Outputs = nil
	for _, arg := range d.Args {
		_, value := cutOption(arg)
		path := absolute(value, d.WorkDir)
		known := slices.ContainsFunc(d.constants, func(c *constant) bool { return c.Value != "" && d.usable(c) && c.Written && files.Within(path, c.path) })
		asked := func(w Write) bool { return files.Within(w.Path, d.resolve(path)) }
		if !exists(path) && !known && slices.ContainsFunc(writes, asked) {
			d.Outputs, writes = append(d.Outputs, path), slices.DeleteFunc(slices.Clone(writes), asked)
		}
	}
	return writes
}

// ProtectOutputs guards the paths that the arguments named, now that no leg does.
func (d *Draft) ProtectOutputs() {
	for _, path := range d.Outputs {
		d.protect(path, "")
		d.Expect = append(d.Expect, Expectation{Name: "SANDBOX", Suffix: "/" + escapeGlob(filepath.Base(path))})
		d.Note("legs write %s in the sandbox, not where the arguments put it", filepath.Base(path))
	}
}

// usable reports whether a constant could stand under rewrite.
func (d *Draft) usable(c *constant) bool {
	return c.path != "" && !d.tooBroad(c.path) && !slices.ContainsFunc(sandboxed, func(name string) bool { return refersTo(c.Value, name) })
}

// holders returns the constants that are a written path, or else the nearest folder around it.
func (d *Draft) holders(w Write) (nearest []*constant) {
	longest := 0
	for _, c := range d.constants {
		if c.path == "" {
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
		c := d.addConstant(name)
		c.path, c.Written = filepath.Clean(path), true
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
		if w.Folder && slices.ContainsFunc(all, func(in Write) bool { return in.Path != path && files.Within(in.Path, path) }) {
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
	d.Protect = slices.DeleteFunc(d.Protect, func(e Entry) bool { return files.Within(e.Path, path) })
	d.Protect = append(d.Protect, Entry{Path: path, Template: template, Huge: isHuge(path)})
}

func (d *Draft) guards(path string) bool {
	return slices.ContainsFunc(d.Guarded(), func(live string) bool { return files.Within(path, live) || files.Within(path, d.resolve(live)) })
}

func (d *Draft) chooseExpectations(writes []Write) {
	const most = 8
	digits := regexp.MustCompile(`\d[\d_:.T-]*\d`)
	add := func(file Expectation) {
		if len(d.Expect) < most && !slices.ContainsFunc(d.Expect, func(e Expectation) bool { return e.Name == file.Name && e.Suffix == file.Suffix }) {
			d.Expect = append(d.Expect, file)
		}
	}
	for _, e := range d.Rewrite {
		for _, c := range d.constants {
			if !d.Ran && c.Written && c.path != "" && files.Within(c.path, e.Path) && c.isFile() && !isTemporary(c.path) {
				add(Expectation{Name: e.Name, Suffix: escapeGlob(c.path[len(e.Path):])})
			}
		}
		live := d.resolve(e.Path)
		for _, w := range writes {
			deeper := func(in Entry) bool { return len(in.Path) > len(e.Path) && files.Within(w.Path, d.resolve(in.Path)) }
			if w.Folder || w.Gone || !files.Within(w.Path, live) || slices.ContainsFunc(d.Rewrite, deeper) {
				continue
			}
			file := Expectation{Name: e.Name, Suffix: escapeGlob(w.Path[len(live):]), Filled: w.Filled}
			if varies(file.Suffix) {
				file.Suffix, file.Filled = digits.ReplaceAllString(file.Suffix, "*"), false
			}
			add(file)
		}
	}
}

// varies reports whether a name seems to hold a date or a process number.
func varies(name string) bool { return varying().MatchString(name) }

var varying = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d{4}|^tmp\.?\w{6,}$`) })

func isTemporary(path string) bool {
	return slices.Contains([]string{".tmp", ".temp", ".new", ".part", ".partial", ".lock", ".lck", ".pid"}, filepath.Ext(path))
}
