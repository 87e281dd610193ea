package notify

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Borrow returns a duplicate of one of the caller's descriptors, which is then to be closed.
func (c *Call) Borrow(fd uint64) (int, error) {
	status, err := os.ReadFile(c.root + "/proc/" + strconv.Itoa(c.PID) + "/status")
	if err != nil {
		return -1, unix.ESRCH
	}
	// Before Linux 6.9 only a whole process has a pidfd.
	_, rest, _ := strings.Cut(string(status), "\nTgid:\t")
	digits, _, _ := strings.Cut(rest, "\n")
	process, _ := strconv.Atoi(digits)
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
