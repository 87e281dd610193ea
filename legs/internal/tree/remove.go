// Package tree works on the folders that legs write: it removes them whatever their
// modes, measures them, and lets the legs' users in.
package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Remove deletes path and all below it, whatever their modes. Unlike
// [os.RemoveAll] it stops at a mount point: what is mounted there is not
// scratch, and may be live.
func Remove(path string) error {
	if err := remove(unix.AT_FDCWD, path); err != nil {
		return &fs.PathError{Op: "remove", Path: path, Err: err}
	}
	return nil
}

func remove(parent int, name string) error {
	err := unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
	switch {
	case errors.Is(err, unix.ENOTDIR):
		err = unix.Unlinkat(parent, name, 0)
	case errors.Is(err, unix.EBUSY):
		// rmdir names a mount point before it looks inside.
		return fmt.Errorf("something is mounted on %s", name)
	case errors.Is(err, unix.ENOTEMPTY), errors.Is(err, unix.EEXIST):
		if err = empty(parent, name); err == nil {
			err = unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
		}
	}
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	return err
}

func empty(parent int, name string) error {
	if unix.Faccessat(parent, name, unix.R_OK|unix.W_OK|unix.X_OK, 0) != nil {
		_ = unix.Fchmodat(parent, name, 0o700, 0) // if it fails, so does the open
	}
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	dir := os.NewFile(uintptr(fd), name)
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	for _, name := range names {
		if failed := remove(fd, name); err == nil {
			err = failed
		}
	}
	return err
}
