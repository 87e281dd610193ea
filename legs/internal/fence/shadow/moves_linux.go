package shadow

import (
	"crypto/rand"
	"errors"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/watch/files"
)

// move decides a rename or a link: it ends as it would on the host.
//
// The warden acts with its own rights, and only after the kernel has said that
// the caller has those that the call needs.
func (w *World) move(r *request, decoding error) notify.Answer {
	const knownFlags = unix.RENAME_NOREPLACE | unix.RENAME_EXCHANGE
	if r.Path.Name == "" || r.Op == notify.Rename && (r.Flags&^knownFlags != 0 || r.Flags == knownFlags) || !w.prepareRequest(r) {
		return notify.Continue
	}
	from, to := r.from, r.to
	exchange := r.Op == notify.Rename && r.Flags&unix.RENAME_EXCHANGE != 0
	// An overlay renames no folder that has entries below it, unless real root mounted it.
	folders := r.Op == notify.Rename && from.layer != nil && (from.IsDir() || exchange)
	byKernel := from.mount == to.mount && !folders

	if errno := w.hostRefusesMove(r, errnoOf(decoding)); errno != 0 {
		if byKernel && errno != unix.EXDEV && !w.ownsOnlyInView(from) && !w.ownsOnlyInView(to) {
			return notify.Continue
		}
		return notify.Fail(errno)
	}
	if r.Op == notify.Rename && w.sameFile(from, to) {
		return notify.Return(0)
	}
	if r.isLocked() {
		return notify.Fail(unix.EPERM)
	}
	if r.Op == notify.Link && w.linkWouldUpsetGit(r) {
		return notify.Fail(unix.EXDEV)
	}
	w.noteMove(r, exchange)
	w.keepLinked(from, r.Op)
	w.keepLinked(to, r.Op)
	if r.Op == notify.Link && from.layer != nil {
		w.showLayerInode(from)
	}

	switch {
	case r.Op == notify.Rename && (from.mountPoint || to.mountPoint):
		return w.refuseMove(r, mountPoint, unix.EBUSY)
	case byKernel && to.real:
		return notify.Continue
	case byKernel:
		w.expect(r, to, r.write())
		return notify.Continue
	case !to.writable() || !from.writable() && r.Op == notify.Rename:
		return w.refuseMove(r, noLayer, unix.EXDEV)
	case w.restricted:
		return w.refuseMove(r, notMoved, unix.EXDEV)
	case from.mount == to.mount && unix.Renameat2(from.dir, from.base, to.dir, to.base, uint(r.Flags)) == nil:
		return notify.Return(0)
	case !from.real && w.covers(from.Name) || !to.real && w.covers(to.Name):
		return w.refuseMove(r, covered, unix.EXDEV)
	}
	err := w.carry(r, exchange)
	switch errno := errnoOf(err); errno {
	case 0:
		return notify.Return(0)
	case unix.EEXIST, unix.ENOTEMPTY, unix.ENOENT: // someone else was quicker
		return notify.Fail(errno)
	case unix.ENOSPC, unix.EDQUOT:
		return w.refuseMove(r, noRoom, errno)
	case unix.EOVERFLOW:
		return w.refuseMove(r, otherOwner, unix.EXDEV)
	}
	return w.refuseMove(r, notMoved, unix.EXDEV)
}

func (b backing) writable() bool { return b.real || b.layer != nil }

// refuseMove fails a call that the host would have allowed. After EXDEV many programs copy instead.
func (w *World) refuseMove(r *request, why cause, errno unix.Errno) notify.Answer {
	if r.to.real || r.from.mountPoint {
		w.differ(why, r.From.Name)
	} else {
		w.fail(r.write(), why)
	}
	return notify.Fail(errno)
}

// linkWouldUpsetGit reports whether the caller is git, and the link could not show the
// device and inode numbers that its source has now. A local clone stops at that, but
// copies its objects if it is told that they are on another device.
func (w *World) linkWouldUpsetGit(r *request) bool {
	if l := r.from.layer; r.from.mount == r.to.mount && (l == nil || l.indexed || l.showsOwnInode(r.from)) {
		return false
	}
	program, _ := r.call.ProcLink("exe")
	return path.Base(program) == "git"
}

// noteMove notes the names that a call would change on the host.
func (w *World) noteMove(r *request, exchange bool) {
	for _, s := range []*spot{r.from, r.to} {
		if files.Within(s.Name, w.plan.Home) || s.Handle != "" {
			continue
		}
		if s.layer != nil {
			s.layer.touch(s.Name)
		}
		if s == r.to || r.Op == notify.Rename {
			put(&w.moves, fence.Move{Path: s.Name, Away: s == r.from || exchange}, true)
		} else if !s.real {
			w.try(s.Name) // a new link moves the file's ctime
		}
	}
}

// sameFile reports whether two names of the view are one file on the host.
func (w *World) sameFile(a, b *spot) bool {
	identity := func(s *spot) files.ID {
		if a.mount != b.mount && s.layer != nil {
			beneath, _ := files.StatAt(s.layer.top, "."+s.layer.relative(s.Name))
			return beneath.ID
		}
		return s.ID
	}
	return a.Exists() && b.Exists() && (a.Name == b.Name || a.Links > 1 && identity(a) != files.ID{} && identity(a) == identity(b))
}

// carry does a rename or a link that the kernel will not. It builds a twin of the
// source beside the target, renames the twin into place, and removes the source.
// Until the twin is whole, nothing else has changed.
func (w *World) carry(r *request, exchange bool) error {
	m := &mover{World: w, linking: r.Op == notify.Link}
	twin := r.to.beside(temporaryName())
	moved, err := m.twin(r.from, twin)
	if err == nil && exchange {
		err = m.makeWay(r)
	} else if err == nil {
		flags := uint(r.Flags)
		if m.linking {
			flags = unix.RENAME_NOREPLACE
		}
		err = unix.Renameat2(twin.dir, twin.base, r.to.dir, r.to.base, flags)
	}
	if err != nil {
		_ = moved.remove(twin.dir, twin.base) // what is left shows among the leg's writes
		return err
	}
	if !m.linking {
		m.removeSource(r.from, moved)
	}
	if exchange {
		return errors.Join(unix.Renameat(twin.dir, twin.base, r.to.dir, r.to.base), unix.Renameat(r.from.dir, m.other, r.from.dir, r.from.base))
	}
	return nil
}

// makeWay is the other half of an exchange: the target leaves for a name beside the source.
func (m *mover) makeWay(r *request) error {
	twin := r.from.beside(temporaryName())
	moved, err := m.twin(r.to, twin)
	if err != nil {
		_ = moved.remove(twin.dir, twin.base)
		return err
	}
	m.other = twin.base
	m.removeSource(r.to, moved)
	return nil
}

func (m *mover) removeSource(s *spot, moved node) {
	if s.IsDir() && m.anyoneIn(s.Name) {
		m.differ(leftBehind, s.Name)
	}
	if moved.remove(s.dir, s.base) != nil {
		m.differ(notMoved, s.Name)
	}
}

func temporaryName() string { return ".legate-" + rand.Text()[:12] }

// anyoneIn reports whether a process has a folder, or one below it, open or as its working directory.
func (w *World) anyoneIn(dir string) bool {
	for _, pid := range proc.PIDs(w.root) {
		if pid == os.Getpid() {
			continue
		}
		for _, link := range append(proc.Descriptors(w.root, pid), w.procOf(pid)+"/cwd") {
			var st unix.Stat_t
			if target, _ := os.Readlink(link); path.IsAbs(target) && files.Within(target, dir) && unix.Stat(link, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR {
				return true
			}
		}
	}
	return false
}
