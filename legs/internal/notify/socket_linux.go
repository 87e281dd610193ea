package notify

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Internet reads a socket address of the given size. The result is not valid if
// the address is of another family, or too short.
func (c *Call) Internet(address, size uint64) (netip.AddrPort, error) {
	var raw [unix.SizeofSockaddrInet6]byte
	n, err := c.Read(address, raw[:])
	n = min(n, int(uint32(size)))
	port := binary.BigEndian.Uint16(raw[2:])
	switch family := binary.NativeEndian.Uint16(raw[:]); {
	case family == unix.AF_INET && n >= unix.SizeofSockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port), nil
	case family == unix.AF_INET6 && n >= unix.SizeofSockaddrInet6-4: // the scope may be left out
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])), port), nil
	}
	return netip.AddrPort{}, err
}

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
