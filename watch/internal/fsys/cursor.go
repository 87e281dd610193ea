// Package fsys reaches files by their real paths and never through a symlink.
//
// A [Cursor] opens one path component at a time, so a link planted on the way
// is an error instead of a detour, and no path is too long. A [Store] is a
// private folder that takes durable copies.
package fsys

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// A Cursor holds the folder that it last visited. The zero value is ready.
type Cursor struct {
	path string // empty when nothing is held
	fd   int
}

// Close lets go of the folder, so that the next call looks it up afresh.
func (c *Cursor) Close() {
	if c.path != "" {
		unix.Close(c.fd)
		c.path = ""
	}
}

// Dir returns a descriptor of the folder at path, for *at calls. It is good
// until the cursor's next use.
func (c *Cursor) Dir(path string) (int, error) {
	rest, ok := files.Below(path, c.path)
	if !ok {
		c.Close()
		fd, err := files.OpenAt(unix.AT_FDCWD, "/", searchOnly|unix.O_DIRECTORY)
		if err != nil {
			return -1, err
		}
		c.path, c.fd, rest = "/", fd, path[1:]
	}
	for rest != "" && rest != "." {
		name, after, _ := strings.Cut(rest, "/")
		fd, err := files.OpenAt(c.fd, name, searchOnly|unix.O_DIRECTORY)
		if err != nil {
			return -1, err
		}
		unix.Close(c.fd)
		c.path, c.fd = path[:len(path)-len(rest)+len(name)], fd
		rest = after
	}
	return c.fd, nil
}

// Stat is lstat of a name in dir.
func (c *Cursor) Stat(dir, name string) (files.Stamp, error) {
	fd, err := c.Dir(dir)
	if err != nil {
		return files.Stamp{}, err
	}
	return files.StatAt(fd, name)
}

// Open opens a file or folder for reading, leaving its atime alone where that
// is allowed. It does not block should a FIFO have taken the name.
func (c *Cursor) Open(dir, name string) (int, error) {
	at, err := c.Dir(dir)
	if err != nil {
		return -1, err
	}
	return files.OpenToRead(at, name)
}

// OpenFile opens a name in dir with the given flags. A new file is private.
func (c *Cursor) OpenFile(dir, name string, flags int) (*os.File, error) {
	at, err := c.Dir(dir)
	if err != nil {
		return nil, err
	}
	fd, err := files.OpenAt(at, name, flags)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), Join(dir, name)), nil
}

// List calls visit for each name in a folder, in no order, until visit fails.
// visit must not use the cursor.
func (c *Cursor) List(path string, visit func(name string, kind fs.FileMode) error) error {
	fd, err := c.Open(path, ".")
	if err != nil {
		return err
	}
	folder := os.NewFile(uintptr(fd), path)
	defer folder.Close()
	for {
		batch, err := folder.ReadDir(1024)
		for _, e := range batch {
			if err := visit(e.Name(), e.Type()); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Readlink returns the text of a symlink.
func (c *Cursor) Readlink(dir, name string) (string, error) {
	at, err := c.Dir(dir)
	if err != nil {
		return "", err
	}
	var buf [unix.PathMax]byte
	n, err := unix.Readlinkat(at, name, buf[:])
	return string(buf[:max(n, 0)]), err
}

// Absent reports whether err says that nothing is at a real path: it is
// missing, or a file or link stands where a folder above it would be.
func Absent(err error) bool {
	return files.IsAbsent(err) || errors.Is(err, unix.ELOOP)
}
