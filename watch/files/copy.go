package files

import (
	"cmp"
	"errors"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// A Copier copies files and trees faithfully: with their hard links, holes,
// owners, modes, extended attributes and times, and a SQLite database together
// with its log. It changes nothing at the source, and leaves out sockets, FIFOs
// and devices. The zero value is ready. Files that are hard links to one another
// stay so over all of its calls.
type Copier struct {
	// Skip, if set, says which entries to leave out. A Live database keeps its logs regardless.
	Skip func(from, to string, s Stamp) bool
	// Link, if set, deals with each symlink. Otherwise its text is copied.
	Link func(from, to string) error
	// Live says that the source is in use, and that the copy stands in for it.
	// An entry that vanishes is then no error. Where the copy cannot have the
	// source's owner, its mode gives this user the access that the source does.
	Live bool
	// Lost, if set, is told what a copy lacks, in words such as "its owner".
	Lost func(to, what string)

	firstName map[ID]string   // of the copy of each file that has several
	logs      map[string]bool // places that the copy of a database has dealt with
	buf       []byte
}

// Copy copies from to to, whose parent must exist. It merges a folder into one
// that is there already, and leaves anything else that is there as it is.
func (c *Copier) Copy(from, to string) error {
	if c.buf == nil {
		c.firstName, c.logs, c.buf = map[ID]string{}, map[string]bool{}, make([]byte, BufferSize)
	}
	err := c.copy(from, to)
	if err != nil && c.Live {
		if _, gone := Lstat(from); errors.Is(gone, unix.ENOENT) {
			return nil
		}
	}
	return err
}

func (c *Copier) copy(from, to string) error {
	s, err := Lstat(from)
	if err != nil {
		return &fs.PathError{Op: "lstat", Path: from, Err: err}
	}
	there, _ := Lstat(to)
	switch {
	case there.Exists() && (!there.IsDir() || !s.IsDir()), c.logs[to], c.Skip != nil && c.Skip(from, to, s):
		return nil
	case s.IsLink():
		return c.link(from, to, s)
	case s.IsFile() && c.firstName[s.ID] != "" && os.Link(c.firstName[s.ID], to) == nil:
		return nil
	case !s.IsDir() && !s.IsFile():
		return nil
	}
	src, err := open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	switch {
	case s.IsDir():
		err = c.folder(src, to)
	case isDatabase(src, s):
		err = c.database(src, to)
	default:
		err = c.file(src, to, nil)
	}
	if err != nil {
		return err
	}
	if s.IsFile() && s.Links > 1 {
		c.firstName[s.ID] = to
	}
	return c.metadata(src, to)
}

func open(path string) (*os.File, error) {
	fd, err := OpenToRead(unix.AT_FDCWD, path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

func (c *Copier) folder(src *os.File, to string) error {
	names, err := src.Readdirnames(0)
	if err != nil {
		return err
	}
	if err := os.Mkdir(to, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	slices.Sort(names) // a database comes before its log
	for _, name := range names {
		if err := c.Copy(filepath.Join(src.Name(), name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}

// file creates to with the bytes that src has now.
func (c *Copier) file(src *os.File, to string, digest hash.Hash) error {
	s, err := Fstat(int(src.Fd()))
	if err != nil {
		return err
	}
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return cmp.Or(CopyData(dst, int(src.Fd()), s.Size, c.buf, digest), dst.Close())
}

func (c *Copier) link(from, to string, s Stamp) error {
	link := c.Link
	if link == nil {
		link = copyLinkText
	}
	if err := link(from, to); err != nil {
		return err
	}
	if made, _ := Lstat(to); !made.IsLink() {
		return nil
	}
	_ = os.Lchown(to, int(s.UID), int(s.GID)) // a link's owner gives no access, so it is not missed
	return setTimes(to, unix.NsecToTimespec(s.Mtime), unix.NsecToTimespec(s.Mtime))
}

func copyLinkText(from, to string) error {
	text, err := os.Readlink(from)
	if err != nil {
		return err
	}
	return os.Symlink(text, to)
}

func (c *Copier) lost(to, what string) {
	if c.Lost != nil {
		c.Lost(to, what)
	}
}
