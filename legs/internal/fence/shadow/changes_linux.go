package shadow

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/watch/files"
)

// Collect lists what the last leg wrote, renamed and linked, and where the view differed from the host.
func (w *World) Collect(outside func(func() error) error) (seen fence.Seen, err error) {
	w.reach.Flush()
	w.interrupted.Store(false)
	w.mu.Lock()
	quiet := !w.heard && w.listenErr == nil && !slices.ContainsFunc(w.layers, func(l *layer) bool { return !l.unchanged() })
	w.mu.Unlock()
	if quiet { // most legs write nothing, and are spared the change of threads
		return w.log.Take(), w.net.takeMissed()
	}
	err = outside(func() error {
		w.mu.Lock()
		defer w.mu.Unlock()
		writes, err := w.changes()
		w.logDifferences()
		seen = w.log.Take()
		seen.Writes = writes
		seen.Full = slices.ContainsFunc(w.differences, func(d difference) bool { return d.cause == noRoom })
		seen.Moves = slices.SortedFunc(maps.Keys(w.moves), func(a, b fence.Move) int { return strings.Compare(a.Path, b.Path) })
		w.legState = legState{}
		return err
	})
	return seen, errors.Join(err, w.net.takeMissed())
}

// changes lists what was written in the view since it was last asked, under
// the real paths. It needs a thread outside the view, and no leg running.
func (w *World) changes() (writes []fence.Write, err error) {
	w.verify(0, notify.FileCall{})
	w.judgeCopies(0)
	w.judgeSidecars()
	if w.listenErr != nil {
		w.unheard = "seccomp cannot report a leg's calls here"
	}
	if w.unheard != "" {
		w.admitBlindSpots()
	}
	for _, l := range w.layers {
		if l.readWhole = l.readWhole || w.unheard != ""; l.unchanged() {
			l.readWhole = false
			continue
		}
		if len(l.dirty) > 0 {
			w.checkRoom(l)
		}
		if l.wasFull {
			for name := range l.dirty {
				if w.nearProtected(l.absolute(name)) {
					w.differ(noRoom, l.absolute(name))
				}
			}
		}
		was, readErr := l.read(w.plan.Roots)
		err = errors.Join(err, readErr) // what was read may still show a breach
		writes = append(writes, l.compare(was)...)
	}
	writes = w.addAttempts(w.dropSidecars(writes))
	slices.SortFunc(writes, func(a, b fence.Write) int { return strings.Compare(a.Path, b.Path) })
	return writes, err
}

// A state is a layer at one time, and so what the view showed then.
type state struct {
	*layer
	replaced map[string]*entry // how it differs from the layer's entries
	folders  map[string]*entry // those that shown has found
}

func (s *state) entry(name string) *entry {
	if e, ok := s.replaced[name]; ok {
		return e
	}
	return s.entries[name]
}

// origin returns the name below the layer that shows through at name, if any may.
func (s *state) origin(name string) (string, bool) {
	parent, base, ok := split(name)
	if !ok {
		return "", true
	}
	switch e := s.entry(name); {
	case e == nil:
	case e.opaque || !e.IsDir() && !e.metacopy:
		return "", false
	case path.IsAbs(e.redirect):
		return e.redirect, true
	case e.redirect != "":
		base = e.redirect
	}
	above, ok := s.origin(parent)
	return above + "/" + base, ok
}

// shown returns what the view had at name, or nil.
func (s *state) shown(name string) *entry {
	e := s.entry(name)
	if e != nil && e.isWhiteout() {
		return nil
	} else if e != nil && !e.metacopy {
		return e
	}
	origin, ok := s.origin(name)
	if e != nil {
		whole := *e
		whole.file, whole.below = s.lower+origin, true
		return &whole
	}
	parent, _, _ := split(name)
	if _, known := s.folders[parent]; !known {
		put(&s.folders, parent, s.shown(parent))
	}
	if !ok || !s.folders[parent].isDir() {
		return nil
	}
	stamp, err := files.Lstat(s.lower + origin)
	if err != nil {
		return nil
	}
	return &entry{Stamp: stamp, file: s.lower + origin, below: true}
}

// suspects lists the names at which the view may have changed.
func suspects(before, after *state) map[string]bool {
	names := map[string]bool{}
	for name := range before.replaced {
		names[name] = true
		old, wasShown := before.origin(name)
		fresh, isShown := after.origin(name)
		if wasShown == isShown && (old == fresh || !isShown) {
			continue
		}
		// What showed through has gone and something else may have come, with no mark of their own.
		walk := func(origin string) {
			_ = filepath.WalkDir(after.lower+origin, func(file string, _ fs.DirEntry, _ error) error {
				names[name+strings.TrimPrefix(file, filepath.Clean(after.lower+origin))] = true
				return nil
			})
		}
		if wasShown {
			walk(old)
		}
		if isShown {
			walk(fresh)
		}
	}
	return names
}

// compare lists the writes of a leg, given what the entries that it changed were before.
func (l *layer) compare(was map[string]*entry) (writes []fence.Write) {
	before, after := &state{layer: l, replaced: was}, &state{layer: l}
	explained := map[string]bool{} // folders with a change below them
	for name := range suspects(before, after) {
		old, fresh := before.shown(name), after.shown(name)
		inLayer := before.entry(name) != nil
		if old == nil && fresh == nil {
			continue
		}
		if old != nil && fresh != nil {
			if !inLayer && after.entry(name) == nil && old.file == fresh.file {
				continue
			}
			for _, e := range []*entry{old, fresh} {
				if e.xattrs == nil {
					e.readXattrs(l.xattrPrefix)
				}
			}
		}
		if !inLayer && old.isDir() && fresh.isDir() && old.Ctime > l.made.UnixNano() {
			old.Mtime = fresh.Mtime // someone else has been at the real folder, so its time proves nothing
		}
		write := fence.Write{Path: l.absolute(name), Change: classify(old, fresh), Dir: fresh.isDir() || fresh == nil && old.isDir()}
		if write.Change == fence.Touched && write.Dir && inLayer && old.Mtime == fresh.Mtime {
			continue // the kernel's own notes on a folder move its ctime
		}
		writes = append(writes, write)
		for p := write.Path; p != "/" && !explained[path.Dir(p)]; p = path.Dir(p) {
			explained[path.Dir(p)] = true
		}
	}
	return slices.DeleteFunc(writes, func(write fence.Write) bool { return write.Change == fence.Touched && explained[write.Path] })
}
