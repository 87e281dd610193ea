package shadow

import (
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/watch/files"
)

// An attempt is a call that the host would have allowed, and that was left to the
// kernel. The listener is not told how such a call ends, so it looks for the result.
type attempt struct {
	fence.Write
	op     notify.Op
	pid    int
	layer  *layer
	was    files.Stamp
	source string // for a rename or a link
}

// try notes that the leg would have changed a path on the host. Only a watched path
// can matter to the caller if the layers come to show nothing of it.
func (w *World) try(name string) {
	if w.watched[name] || hasAncestor(w.watched, name) {
		put(&w.tried, name, true)
	}
}

// expect notes a call that is left to the kernel.
func (w *World) expect(r *request, s *spot, write fence.Write) {
	if r.Op != notify.Xattr { // too often it fails on the host, for reasons of that file system's
		w.try(s.Name)
	}
	a := attempt{Write: write, op: r.Op, pid: r.call.PID, layer: s.layer, was: s.Stamp, source: r.From.Name}
	if s.layer != nil {
		s.layer.touch(s.Name)
		if write.Change == fence.Deleted || r.Op == notify.Truncate || r.Op == notify.Open && r.Flags&unix.O_TRUNC != 0 {
			w.checkRoom(s.layer) // before the leg clears up after a failed write
		}
	}
	if !a.inPlace() || !w.happened(a) {
		w.pending = append(w.pending, a)
	}
}

func (a attempt) inPlace() bool {
	return a.op != notify.Rename && a.Change != fence.Created && a.Change != fence.Deleted
}

// happened reports whether an attempt has left its mark.
func (w *World) happened(a attempt) bool {
	if a.inPlace() {
		return a.layer != nil && a.layer.holds(a.Path) && (a.Change == fence.Metadata || !a.layer.lacksBytes(a.Path))
	}
	now, _ := files.Lstat(w.root + a.Path)
	return now.ID != a.was.ID || now.Ctime != a.was.Ctime
}

// verify settles the attempts that have ended, before the call next of the thread pid
// can blur their traces. With no pid it settles all.
func (w *World) verify(pid int, next notify.FileCall) {
	w.pending = slices.DeleteFunc(w.pending, func(a attempt) bool {
		switch {
		case w.happened(a):
		case pid == 0 || pid == a.pid || errors.Is(unix.Kill(a.pid, 0), unix.ESRCH):
			if why := w.diagnose(a); why != "" {
				w.fail(a.Write, why)
			}
		default: // it may still be in the kernel, and is given up on if another thread is about to move its file
			return next.Op != notify.Open && (files.Within(a.Path, next.Path.Name) || files.Within(a.Path, next.From.Name))
		}
		return true
	})
}

// fail records a write that the host would have made and the view did not.
func (w *World) fail(write fence.Write, why cause) {
	write.Blocked = true
	put(&w.failed, write.Path, write)
	w.differ(why, write.Path)
}

// diagnose says why the view refused an attempt. If it finds no reason of the
// fence's, the call failed for one that the host has too, such as a lack of descriptors.
func (w *World) diagnose(a attempt) cause {
	l := a.layer
	switch {
	case w.covers(a.Path):
		return covered
	case l == nil:
		return noLayer
	case l.isFull():
		return noRoom
	}
	needed := []string{path.Dir(a.Path)} // what the kernel had to copy up
	if a.inPlace() {
		needed = []string{a.Path}
	} else if a.source != "" {
		needed = append(needed, a.source)
	}
	for _, name := range needed {
		if why := w.whyNotCopied(l, name); why != "" {
			return why
		}
	}
	switch {
	case a.Dir && !l.takesAttributes():
		return noAttributes
	case a.op == notify.Open || a.op == notify.Truncate:
		if a.inPlace() && w.copyUpFails(a.Path) {
			return notCopied
		}
	}
	return ""
}

// whyNotCopied looks for a reason why the layer cannot take a file and the folders above it.
func (w *World) whyNotCopied(l *layer, name string) cause {
	for ; files.Within(name, l.at) && name != l.at && (!l.holds(name) || l.lacksBytes(name)); name = path.Dir(name) {
		lower := l.lower + l.relative(name)
		if s, _ := files.Lstat(w.root + name); s.IsFile() && s.Size > l.room() {
			return noRoom
		}
		if !w.plan.AllIDs && !copyable(lower) {
			return otherOwner
		}
		attributes, _ := files.PathXattrs(lower)
		for attribute := range attributes.Map() {
			if !w.plan.RealRoot && strings.HasPrefix(attribute, "security.") && attribute != "security.selinux" {
				return securityAttribute
			}
		}
	}
	return ""
}

func (w *World) copyUpFails(name string) bool {
	s, err := w.spotAt(name)
	if err != nil {
		return false
	}
	defer s.close()
	err = copyUp(s)
	return err != nil && !errors.Is(err, unix.ETXTBSY)
}

// copyUp has the kernel copy a file into its layer, bytes and all, and changes nothing of it.
func copyUp(s *spot) error {
	if !s.IsFile() {
		return keepTime(s.dir, s.base, s.Stamp)
	}
	fd, err := files.OpenAt(s.dir, s.base, unix.O_WRONLY)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if now, _ := files.Fstat(fd); now.Mtime != s.Mtime { // as when the kernel adds the bytes to a copy of the metadata
		return keepTime(s.dir, s.base, s.Stamp)
	}
	return nil
}

// keepTime gives a name in a folder the modification time of a stamp.
func keepTime(dir int, name string, s files.Stamp) error {
	return unix.UtimesNanoAt(dir, name, []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(s.Mtime)}, unix.AT_SYMLINK_NOFOLLOW)
}

// covers reports whether a stub or a rewritten copy stands at or below a path, in some view.
func (w *World) covers(name string) bool {
	within := func(c fence.Cover) bool { return files.Within(c.At, name) }
	return slices.ContainsFunc(w.plan.Copies, within) || slices.ContainsFunc(w.plan.Stubs, within)
}

// checkRoom notes a layer that is full. A write that failed for that reason is heard by no one.
func (w *World) checkRoom(l *layer) {
	if !l.wasFull && l.isFull() {
		l.wasFull = true
		w.differ(noRoom, l.lastTouched)
	}
}

// addAttempts adds to what the layers show what the listener alone has seen.
func (w *World) addAttempts(writes []fence.Write) []fence.Write {
	for i, write := range writes {
		if failed, ok := w.failed[write.Path]; ok && write.Change == fence.Touched {
			writes[i] = failed
		}
		delete(w.failed, write.Path)
		if !write.Dir || write.Change != fence.Touched {
			delete(w.tried, write.Path)
		}
		if write.Change == fence.Deleted { // it explains a folder that was removed and made again
			delete(w.tried, path.Dir(write.Path))
		}
	}
	for name, failed := range w.failed {
		writes = append(writes, failed)
		delete(w.tried, name)
	}
	for name := range w.tried {
		writes = append(writes, fence.Write{Path: name, Change: fence.Touched})
	}
	return writes
}
