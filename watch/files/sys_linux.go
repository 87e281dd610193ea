package files

import (
	"os"

	"golang.org/x/sys/unix"
)

const (
	errNoXattr = unix.ENODATA
	noAtime    = unix.O_NOATIME
	setLock    = unix.F_OFD_SETLK // it lasts when another descriptor of the file is closed
)

// OpenFolder opens a folder, only to look names up in it, by a path that must have no link in it.
func OpenFolder(at int, path string) (fd int, err error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return unix.Openat2(at, path, &how)
}

func punchHole(f *os.File, e extent) error {
	return unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, e.start, e.end-e.start)
}
