package notify

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"golang.org/x/sys/unix"
)

// A Call is a system call at which a leg waits.
type Call struct {
	Name string
	PID  int // of the calling thread
	Args [6]uint64
	*handles

	start, startsAt string // the link under /proc at which the last path began, and its target
}

// ErrUnreadable means that the kernel hides the caller from this process, as it
// does one that is not dumpable or has become another user. What the call would do
// is unknown. Any other error in decoding is the [unix.Errno] that the call is bound to get.
var ErrUnreadable = errors.New("the arguments of a system call cannot be read")

// Read fills p from the caller's memory, and stops short where that ends.
func (c *Call) Read(address uint64, p []byte) (int, error) {
	local := unix.Iovec{Base: &p[0]}
	local.SetLen(len(p))
	n, err := unix.ProcessVMReadv(c.PID, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(p)}}, 0)
	if err != nil && !errors.Is(err, unix.EFAULT) && !errors.Is(err, unix.ESRCH) {
		err = ErrUnreadable
	}
	return max(n, 0), err
}

// Text reads a string that is no longer than a path.
func (c *Call) Text(address uint64) (string, error) {
	const usual = 256 // most are shorter, and each page that is read has its cost
	for _, size := range []int{usual, unix.PathMax} {
		n, err := c.Read(address, c.buffer[:size])
		if text, _, ended := bytes.Cut(c.buffer[:n], []byte{0}); ended || err != nil {
			return string(text), err
		}
	}
	return "", unix.ENAMETOOLONG
}

// Argv reads the start of an exec's list of arguments: enough to hold a program's options and its first operands.
func (c *Call) Argv(address uint64) (argv []string) {
	const most = 32
	var pointers [most * unix.SizeofPtr]byte
	n, _ := c.Read(address, pointers[:]) // the list may end where memory does
	for pointer := range slices.Chunk(pointers[:n-n%unix.SizeofPtr], unix.SizeofPtr) {
		arg, err := c.Text(binary.NativeEndian.Uint64(pointer))
		if err != nil { // as for the null pointer at the end
			break
		}
		argv = append(argv, arg)
	}
	return argv
}

// Write copies p into the caller's memory.
func (c *Call) Write(address uint64, p []byte) error {
	local := unix.Iovec{Base: &p[0]}
	local.SetLen(len(p))
	n, err := unix.ProcessVMWritev(c.PID, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(p)}}, 0)
	if err == nil && n < len(p) {
		return unix.EFAULT
	}
	return err
}
