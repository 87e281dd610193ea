package shadow

import (
	"errors"
	"os"
	"path"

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
	inside, err := files.OpenFolder(dir, name)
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
	source, err := files.OpenFolder(from.dir, from.base)
	if err != nil {
		return n, err
	}
	defer unix.Close(source)
	target, err := files.OpenFolder(to.dir, to.base)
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
	if l := from.layer; l != nil && (!l.holds(from.Name) || l.lacksBytes(from.Name)) && copyUp(from) != nil {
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
	if from.layer != nil && !m.letOut(from) || unix.Linkat(source, from.base, target, to.base, 0) != nil {
		return false
	}
	for _, l := range []*layer{from.layer, to.layer} {
		if l != nil && (m.linking || from.Links > 1) {
			l.shared = true
		}
	}
	if l := from.layer; l != nil && (m.linking || from.Links > 1) && !l.showsOwnInode(from) {
		m.refresh(l)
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
		fd, err := files.OpenFolder(l.top, name)
		if errors.Is(err, unix.ENOENT) && keepTime(s.dir, ".", shown) == nil {
			return files.OpenFolder(l.top, name)
		}
		return fd, err
	}
	fd, err := files.OpenFolder(unix.AT_FDCWD, path.Dir(s.Name))
	if err != nil {
		return -1, err
	}
	if found, _ := files.Fstat(fd); found.ID != shown.ID {
		_ = unix.Close(fd)
		return -1, unix.EXDEV
	}
	return fd, nil
}
