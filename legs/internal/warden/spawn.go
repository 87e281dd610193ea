package warden

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/proc"
)

// Spawn starts a warden for a fence, and does not wait for it.
func Spawn(f fence.Fence) (*Warden, error) {
	w := &Warden{fence: f}
	handover, err := f.Launch(w)
	if err != nil {
		return nil, err
	}
	w.handover, err = handover.Data, w.conn.greet(handover.Files...)
	for _, fd := range handover.Files {
		_ = unix.Close(fd)
	}
	if err != nil {
		w.Close()
		return nil, fmt.Errorf("cannot reach the process that supervises legs: %w", err)
	}
	return w, nil
}

// Start creates the process, which waits to be greeted. Only a fence's Launch calls it.
func (w *Warden) Start(attr *syscall.SysProcAttr) (pid int, err error) {
	attr.Setsid = true // so that neither it nor a leg has a terminal
	w.pid, w.conn, err = startSelf([]string{processName, w.fence.Name()}, attr)
	return w.pid, err
}

// startSelf starts this program under another name, and returns the socket that leads to it.
func startSelf(argv []string, attr *syscall.SysProcAttr) (pid int, c *conn, err error) {
	self, err := proc.Self()
	if err != nil {
		return 0, nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return 0, nil, err
	}
	defer null.Close()

	syscall.ForkLock.RLock()
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return 0, nil, err
	}
	defer unix.Close(ends[1])

	fds := []uintptr{null.Fd(), null.Fd(), null.Fd(), controlFD: uintptr(ends[1])}
	if pid, err = proc.Start(self, argv, nil, "/", fds, attr); err != nil {
		_ = unix.Close(ends[0])
		return 0, nil, err
	}
	return pid, newConn(ends[0]), nil
}
