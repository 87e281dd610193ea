package fsys

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

const searchOnly = unix.O_RDONLY

// Mknod fails: macOS cannot make a FIFO or device relative to an open folder.
func Mknod(int, string, files.Stamp) error { return errors.ErrUnsupported }

// syncAll makes the whole file system that holds fd durable.
func syncAll(fd int) error {
	if err := unix.Sync(); err != nil {
		return err
	}
	_, err := unix.FcntlInt(uintptr(fd), unix.F_FULLFSYNC, 0)
	return err
}

// IsMountRoot never knows of a mount. On macOS each has a device of its own.
func IsMountRoot(string) bool { return false }
