package shadow

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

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
	file := os.NewFile(uintptr(target), to.Name)
	return errors.Join(files.CopyData(file, source, c.was.Size, make([]byte, min(c.was.Size+1, files.BufferSize)), nil), file.Close())
}

// imitateAt gives a twin its source's owner, mode, attributes and time.
func (m *mover) imitateAt(from, to *spot) error {
	mode := from.Perm()
	if unix.Fchownat(to.dir, to.base, int(from.UID), int(from.GID), unix.AT_SYMLINK_NOFOLLOW) != nil {
		mode &^= unix.S_ISUID | unix.S_ISGID
		m.differ(ownerLost, from.Name)
	}
	if kind := from.Kind(); kind == unix.S_IFIFO || kind == unix.S_IFSOCK {
		if err := unix.Fchmodat(to.dir, to.base, mode, 0); err != nil {
			return err
		}
	} else if !from.IsLink() {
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
