package shadow

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/watch/files"
)

// A mover builds the twins for one rename or link.
//
// A twin of a file is a hard link where one can be had, so that open descriptors
// and other names go on sharing it. Between the sandbox and a layer, such a link is
// made beneath the view, where both are folders of one file system. Otherwise it is a copy.
type mover struct {
	*World
	linking bool
	firsts  map[files.ID]string // the first copy of each file that has several names
	other   string              // the name of the target's twin, in an exchange
}

// A node is a name that a mover has given a twin.
type node struct {
	name     string
	isDir    bool
	children []node
}

// remove takes the names in the node out of a folder, and no others: what appeared there meanwhile is kept.
func (n node) remove(dir int, name string) error {
	if !n.isDir {
		return unix.Unlinkat(dir, name, 0)
	}
	inside, err := openFolder(dir, name)
	if err != nil {
		return err
	}
	defer unix.Close(inside)
	for _, child := range n.children {
		_ = child.remove(inside, child.name) // the folder then cannot be removed either
	}
	return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR)
}

// twin makes to, which does not exist, the same as from. With an error, the node says what may have been made.
func (m *mover) twin(from, to *spot) (node, error) {
	n := node{name: from.base, isDir: from.IsDir()}
	if !n.isDir {
		return n, m.twinFile(from, to)
	}
	if !m.canEmpty(from) {
		return n, unix.EOVERFLOW
	}
	if err := unix.Mkdirat(to.dir, to.base, 0o700); err != nil {
		return n, err
	}
	source, err := openFolder(from.dir, from.base)
	if err != nil {
		return n, err
	}
	defer unix.Close(source)
	target, err := openFolder(to.dir, to.base)
	if err != nil {
		return n, err
	}
	defer unix.Close(target)
	names, err := namesIn(source, ".")
	for _, name := range names {
		if err != nil {
			break
		}
		child := &spot{Path: notify.Path{Name: from.Name + "/" + name}, dir: source, base: name, backing: from.backing}
		if child.Stamp, err = files.StatAt(source, name); err != nil {
			break
		}
		if mount, _, _ := mountOf(source, name); mount != from.mount {
			return n, unix.EBUSY
		}
		m.keepLinked(child, notify.Rename)
		var made node
		made, err = m.twin(child, &spot{Path: notify.Path{Name: to.Name + "/" + name}, dir: target, base: name, backing: to.backing})
		n.children = append(n.children, made)
	}
	if err != nil {
		return n, err
	}
	return n, m.imitateAt(from, to)
}

// canEmpty reports whether the warden will be able to remove what a folder holds, and give its twin the same owner.
func (m *mover) canEmpty(s *spot) bool {
	return m.plan.AllIDs || !m.standIns[s.Name] && int(s.UID) == os.Geteuid() && (int(s.GID) == os.Getegid() || s.real)
}

func (m *mover) twinFile(from, to *spot) error {
	switch first, copiedBefore := m.firsts[from.ID]; {
	case copiedBefore:
		s, err := m.spotAt(first)
		if err != nil {
			return err
		}
		defer s.close()
		return unix.Linkat(s.dir, s.base, to.dir, to.base, 0)
	case from.Handle != "":
	case from.mount == to.mount:
		if unix.Linkat(from.dir, from.base, to.dir, to.base, 0) == nil {
			return nil
		}
	case m.linkBeneath(from, to):
		return nil
	}
	if from.Links > 1 {
		put(&m.firsts, from.ID, to.Name)
	}
	return m.copy(from, to)
}

// linkBeneath links two names of different mounts in the folders that really hold
// them. The overlay must never have looked for the new name, or it would go on missing it.
func (m *mover) linkBeneath(from, to *spot) bool {
	if !from.writable() || device(from) != device(to) {
		return false
	}
	if l := from.layer; l != nil && !(l.holds(from.Name) && !l.lacksBytes(from.Name) || copyUp(from) == nil) {
		return false
	}
	source, err := beneath(from)
	if err != nil {
		return false
	}
	defer unix.Close(source)
	target, err := beneath(to)
	if err != nil {
		return false
	}
	defer unix.Close(target)
	if from.layer != nil && !m.dropNotes(from) || unix.Linkat(source, from.base, target, to.base, 0) != nil {
		return false
	}
	for _, l := range []*layer{from.layer, to.layer} {
		if l != nil && (m.linking || from.Links > 1) {
			l.shared, l.miscounts = true, l.indexed && from.Links > 1
		}
	}
	return true
}

// device is the file system that takes the writes to a spot.
func device(s *spot) uint64 {
	dir := s.dir
	if s.layer != nil {
		dir = s.layer.top
	}
	stamp, _ := files.Fstat(dir)
	return stamp.Dev
}

// beneath opens the folder that really holds a spot: one in a layer, in the sandbox or under a writable path.
func beneath(s *spot) (int, error) {
	shown, err := files.Fstat(s.dir)
	if err != nil {
		return -1, err
	}
	if l := s.layer; l != nil {
		name := "." + l.relative(path.Dir(s.Name))
		fd, err := openFolder(l.top, name)
		if errors.Is(err, unix.ENOENT) && keepTime(s.dir, ".", shown) == nil {
			return openFolder(l.top, name)
		}
		return fd, err
	}
	fd, err := openFolder(unix.AT_FDCWD, path.Dir(s.Name))
	if err != nil {
		return -1, err
	}
	if found, _ := files.Fstat(fd); found.ID != shown.ID {
		_ = unix.Close(fd)
		return -1, unix.EXDEV
	}
	return fd, nil
}

// dropNotes removes the overlay's own attributes from a file that is to have a name
// outside its layer, unless the overlay keeps the file's links together by them.
func (w *World) dropNotes(s *spot) bool {
	file := s.layer.upper + s.layer.relative(s.Name)
	all, _ := files.PathXattrs(file)
	attributes := all.Map()
	if _, indexed := attributes[s.layer.notes+"nlink"]; indexed {
		return true
	}
	for name := range attributes {
		if strings.HasPrefix(name, s.layer.notes) && unix.Lremovexattr(file, name) != nil {
			return false
		}
	}
	return true
}

// copy makes a twin that shares nothing with its source.
func (m *mover) copy(from, to *spot) (err error) {
	switch from.Kind() {
	case unix.S_IFREG:
		err = m.copyBytes(from, to)
	case unix.S_IFLNK:
		target := make([]byte, unix.PathMax)
		var n int
		if n, err = unix.Readlinkat(from.dir, from.base, target); err == nil {
			err = unix.Symlinkat(string(target[:n]), to.dir, to.base)
		}
	case unix.S_IFIFO, unix.S_IFSOCK:
		err = unix.Mknodat(to.dir, to.base, from.Kind()|0o600, 0)
	default:
		err = unix.EPERM
	}
	if err != nil {
		return err
	}
	if !from.IsFile() && (m.linking || from.Links > 1) {
		fd, _ := files.OpenAt(from.dir, from.base, unix.O_PATH)
		m.remember(copied{fd: fd, name: from.Name, was: from.Stamp, shared: true})
	}
	return m.imitateAt(from, to)
}

func (m *mover) open(s *spot) (int, error) {
	if s.Handle != "" {
		return unix.Open(m.root+s.Handle, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	}
	return files.OpenAt(s.dir, s.base, unix.O_RDONLY)
}

func (m *mover) copyBytes(from, to *spot) error {
	source, err := m.open(from)
	if err != nil {
		return err
	}
	c := copied{fd: source, name: from.Name, shared: m.linking || from.Links > 1}
	c.was, _ = files.Fstat(source)
	defer m.remember(c)
	target, err := files.OpenAt(to.dir, to.base, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return copySparse(source, target, c.was.Size)
}

func copySparse(source, target int, size int64) error {
	for at := int64(0); at < size; {
		start, err := unix.Seek(source, at, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			break
		}
		end, endErr := unix.Seek(source, start, unix.SEEK_HOLE)
		if _, seekErr := unix.Seek(target, start, io.SeekStart); cmp.Or(err, endErr, seekErr) != nil {
			return cmp.Or(err, endErr, seekErr)
		}
		for at = start; at < end; {
			if n, err := unix.Sendfile(target, source, &at, int(min(end-at, 1<<30))); err != nil || n == 0 {
				return err
			}
		}
	}
	return unix.Ftruncate(target, size)
}

// imitateAt gives a twin its source's owner, mode, attributes and time.
func (m *mover) imitateAt(from, to *spot) error {
	mode := from.Perm()
	if unix.Fchownat(to.dir, to.base, int(from.UID), int(from.GID), unix.AT_SYMLINK_NOFOLLOW) != nil {
		mode &^= unix.S_ISUID | unix.S_ISGID
		m.differ(ownerLost, from.Name)
	}
	if !from.IsLink() {
		target, err := files.OpenAt(to.dir, to.base, unix.O_RDONLY)
		if err != nil {
			return err
		}
		defer unix.Close(target)
		if source, err := m.open(from); err == nil {
			defer unix.Close(source)
			if attributes, err := files.ReadXattrs(source); cmp.Or(err, attributes.Apply(target)) != nil {
				m.differ(ownerLost, from.Name)
			}
		}
		if err := unix.Fchmod(target, mode); err != nil {
			return err
		}
	}
	return keepTime(to.dir, to.base, from.Stamp)
}

// A copied is a file whose twin is a copy. That is as good as a link unless the
// file is written afterwards, or keeps another name.
type copied struct {
	fd     int
	name   string
	was    files.Stamp
	shared bool
}

// remember keeps a copied file open for as long as it may yet come to differ from its twin.
func (w *World) remember(c copied) {
	const maxOpen = 200
	if w.copies = append(w.copies, c); !c.shared && !isBeingWritten(c.fd) {
		w.copies = w.copies[:len(w.copies)-1]
		_ = unix.Close(c.fd)
	} else if len(w.copies) > maxOpen {
		w.judgeCopies(maxOpen / 2)
	}
}

// isBeingWritten reports whether anyone may have a file open for writing. The kernel then grants no lease.
func isBeingWritten(fd int) bool {
	_, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK)
	return err != nil
}

// judgeCopies notes how the copied files have come to differ, but for the newest few.
func (w *World) judgeCopies(spared int) {
	old := w.copies[:len(w.copies)-spared]
	for _, c := range old {
		switch now, _ := files.Fstat(c.fd); {
		case now.Mtime != c.was.Mtime || now.Size != c.was.Size:
			w.differ(writeLost, c.name)
		case c.shared && now.Links > 0:
			w.differ(linksParted, c.name)
		}
		_ = unix.Close(c.fd)
	}
	w.copies = slices.Delete(w.copies, 0, len(old))
}
