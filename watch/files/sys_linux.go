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

func punchHole(f *os.File, e extent) error {
	return unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, e.start, e.end-e.start)
}
