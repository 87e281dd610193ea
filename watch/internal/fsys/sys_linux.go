package fsys

import "golang.org/x/sys/unix"

const (
	searchOnly = unix.O_PATH
	noAtime    = unix.O_NOATIME
	errNoXattr = unix.ENODATA
)

// Mknod makes a FIFO or device like st in an open folder.
func Mknod(at int, name string, st Stat) error {
	return unix.Mknodat(at, name, st.Kind()|0o600, int(st.Size))
}

// syncAll makes the whole file system that holds fd durable.
func syncAll(fd int) error { return unix.Syncfs(fd) }
