package shadow

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/watch/files"
)

// Collect lists what the last leg wrote, renamed and linked.
func (w *World) Collect(outside func(func() error) error) (seen fence.Seen, err error) {
	seen = w.log.Take()
	seen.Moves = w.takeMoves()
	// Most legs write nothing to a layer, and are spared the change of threads.
	if slices.ContainsFunc(w.layers, func(l *layer) bool { return !l.unchanged() }) {
		err = outside(func() (err error) {
			seen.Writes, err = w.changes()
			return err
		})
	}
	return seen, errors.Join(err, w.net.takeMissed())
}

// changes lists what was written in the view since it was last asked, under
// the real paths. It needs a thread outside the view, and no leg running.
func (w *World) changes() ([]fence.Write, error) {
	var changes []fence.Write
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
	slices.SortFunc(changes, func(a, b fence.Write) int { return strings.Compare(a.Path, b.Path) })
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
			newest = max(newest, e.Ctime)
		}
	}
	for range files.Tick / time.Millisecond { // a longer wait means that the clock was set back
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
		s, err := files.Lstat(dir)
		if err != nil || s.Ctime == last || unix.Chmod(dir, s.Perm()) != nil {
			return false
		}
		last = s.Ctime
	}
	return true
}

func (l *layer) compare(before, after snapshot) []fence.Write {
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

	var changes []fence.Write
	explained := map[string]bool{} // folders with a change below them
	for name := range suspects {
		old, fresh := l.shown(before, name), l.shown(after, name)
		if old == nil && fresh == nil {
			continue
		}
		if before[name] == nil && old.isDir() && fresh.isDir() && old.Ctime > l.made {
			old.Mtime = fresh.Mtime // someone else has been at the real folder, so its time proves nothing
		}
		change := fence.Write{Path: l.absolute(name), Change: classify(old, fresh), Dir: fresh.isDir() || fresh == nil && old.isDir()}
		if change.Change == fence.Touched && change.Dir && before[name] != nil && old.Mtime == fresh.Mtime {
			continue // the kernel's own notes on a folder move its ctime
		}
		changes = append(changes, change)
		for p := change.Path; p != "/" && !explained[path.Dir(p)]; p = path.Dir(p) {
			explained[path.Dir(p)] = true
		}
	}
	return slices.DeleteFunc(changes, func(c fence.Write) bool { return c.Change == fence.Touched && explained[c.Path] })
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
	below, err := files.Lstat(l.lower + name)
	if err != nil {
		return nil
	}
	return newEntry(l.lower+name, below)
}

// classify names the difference between two states of one path.
func classify(before, after *entry) string {
	switch {
	case before == nil:
		return fence.Created
	case after == nil:
		return fence.Deleted
	case before.isDir() && after.isDir():
	case !sameContent(before, after):
		return fence.Modified
	}
	// A folder's mtime follows its children forwards, but never past its ctime.
	timeSet := before.Mtime != after.Mtime && (!after.isDir() || after.Mtime < before.Mtime || after.Mtime > after.Ctime)
	if timeSet || before.Mode != after.Mode || before.UID != after.UID || before.GID != after.GID || !maps.Equal(before.xattrs, after.xattrs) {
		return fence.Metadata
	}
	return fence.Touched
}
