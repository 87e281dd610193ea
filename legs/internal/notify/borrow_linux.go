package notify

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/proc"
)

// Borrow returns a duplicate of one of the caller's descriptors, which is then to be closed.
func (c *Call) Borrow(fd uint64) (int, error) {
	status := proc.Status(c.root, c.PID)
	if status == nil {
		return -1, unix.ESRCH
	}
	// Before Linux 6.9 only a whole process has a pidfd.
	process, _ := strconv.Atoi(status["Tgid"])
	pidfd, err := unix.PidfdOpen(process, 0)
	if err == nil {
		defer unix.Close(pidfd)
		var borrowed int
		if borrowed, err = unix.PidfdGetfd(pidfd, int(int32(fd)), 0); err == nil {
			return borrowed, nil
		}
	}
	if errors.Is(err, unix.EBADF) || errors.Is(err, unix.ESRCH) {
		return -1, err
	}
	return -1, ErrUnreadable
}
