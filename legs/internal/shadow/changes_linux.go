package shadow

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Unchanged reports cheaply, on any thread, that [World.Changes] has nothing to tell.
func (w *World) Unchanged() bool {
	return !slices.ContainsFunc(w.layers, func(l *layer) bool { return !l.unchanged() })
}

// Changes lists what was written in the view since it was last asked, under
// the real paths. It needs a thread outside the view, and no leg running.
func (w *World) Changes() ([]Change, error) {
	var changes []Change
	var errs []error
	for _, l := range w.layers {
		if l.unchanged() {
			continue
		}
		now, err := l.read()
		errs = append(errs, err) // what was read may still show a breach
		changes = append(changes, l.compare(l.last, now)...)
		l.last = now
	}
	w.settle()
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, errors.Join(errs...)
}

// settle returns once a further write to any layer is sure to move a stamp.
// Before Linux 6.13 two changes within one clock tick share their times.
func (w *World) settle() {
	if hasFineStamps(w.stage) && hasFineStamps(w.store) {
		return
	}
	var newest int64
	for _, l := range w.layers {
		for _, e := range l.last {
			newest = max(newest, e.ctime)
		}
	}
	const longestTick = 20 // milliseconds; more means that the clock was set back
	for range longestTick {
		var tick unix.Timespec
		if unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &tick) != nil || tick.Nano() > newest {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// hasFineStamps tries whether changes in quick succession in dir get stamps of their own.
func hasFineStamps(dir string) bool {
	var last int64
	for range 4 {
		s, err := stampOf(dir)
		if err != nil || s.ctime == last || unix.Chmod(dir, s.mode&0o7777) != nil {
			return false
		}
		last = s.ctime
	}
	return true
}

func (l *layer) compare(before, after snapshot) []Change {
	suspects := map[string]bool{}
	for name := range before {
		if after[name] == nil {
			suspects[name] = true
		}
	}
	for name, e := range after {
		if before[name] == e {
			continue
		}
		suspects[name] = true
		if hides(e) && !hides(before[name]) {
			// All that was below it is gone, and has no mark of its own.
			_ = filepath.WalkDir(l.lower+name, func(file string, _ fs.DirEntry, _ error) error {
				suspects[strings.TrimPrefix(file, l.lower)] = true
				return nil
			})
		}
	}

	var changes []Change
	explained := map[string]bool{} // folders with a change below them
	for name := range suspects {
		old, fresh := l.shown(before, name), l.shown(after, name)
		if old == nil && fresh == nil {
			continue
		}
		if before[name] == nil && old.isDir() && fresh.isDir() && old.ctime > l.made {
			old.mtime = fresh.mtime // someone else has been at the real folder, so its time proves nothing
		}
		change := Change{Path: l.absolute(name), Kind: classify(old, fresh), Dir: fresh.isDir() || fresh == nil && old.isDir()}
		if change.Kind == Touched && change.Dir && before[name] != nil && old.mtime == fresh.mtime {
			continue // the kernel's own notes on a folder move its ctime
		}
		changes = append(changes, change)
		for p := change.Path; p != "/" && !explained[path.Dir(p)]; p = path.Dir(p) {
			explained[path.Dir(p)] = true
		}
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return c.Kind == Touched && explained[c.Path] })
}

// hides reports whether e keeps what is below it, in the lower folder, out of the view.
func hides(e *entry) bool { return e != nil && (e.opaque || !e.isDir()) }

// shown returns what the view had at name when s was taken, or nil.
func (l *layer) shown(s snapshot, name string) *entry {
	if e := s[name]; e != nil {
		if e.isWhiteout() {
			return nil
		}
		return e
	}
	for dir := name; dir != ""; {
		dir = dir[:strings.LastIndexByte(dir, '/')]
		if hides(s[dir]) {
			return nil
		}
	}
	below, err := stampOf(l.lower + name)
	if err != nil {
		return nil
	}
	return newEntry(l.lower+name, below)
}

// classify names the difference between two states of one path.
func classify(before, after *entry) string {
	switch {
	case before == nil:
		return Created
	case after == nil:
		return Deleted
	case before.isDir() && after.isDir():
	case !sameContent(before, after):
		return Modified
	}
	// A folder's mtime follows its children forwards, but never past its ctime.
	timeSet := before.mtime != after.mtime && (!after.isDir() || after.mtime < before.mtime || after.mtime > after.ctime)
	if timeSet || before.mode != after.mode || before.uid != after.uid || before.gid != after.gid || before.xattrs != after.xattrs {
		return Metadata
	}
	return Touched
}
