package fsys

import (
	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

const searchOnly = unix.O_PATH

// Mknod makes a FIFO or device like st in an open folder.
func Mknod(at int, name string, st files.Stamp) error {
	return unix.Mknodat(at, name, st.Kind()|0o600, int(st.Size))
}

// syncAll makes the whole file system that holds fd durable.
func syncAll(fd int) error { return unix.Syncfs(fd) }

// IsMountRoot reports whether something is mounted at path, even from the same
// device. Before Linux 5.8 it never does.
func IsMountRoot(path string) bool {
	var st unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT, 0, &st)
	return err == nil && st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}
