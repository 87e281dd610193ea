package treelock

import (
	"os"

	"golang.org/x/sys/unix"
)

// These locks belong to the open file, so that two locks in one process stay apart.

func lock(f *os.File, offset int64) error {
	return os.NewSyscallError("fcntl", unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: offset, Len: 1}))
}

// locked reports whether anyone else holds a lock in the range.
func locked(f *os.File, offset, length int64) (bool, error) {
	probe := unix.Flock_t{Type: unix.F_WRLCK, Start: offset, Len: length}
	err := unix.FcntlFlock(f.Fd(), unix.F_OFD_GETLK, &probe)
	return probe.Type != unix.F_UNLCK, os.NewSyscallError("fcntl", err)
}

// unlock also frees the copy of f that a child holds until it has started, as closing would not.
func unlock(f *os.File) {
	_ = unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK}) // closing comes next in any case
}
