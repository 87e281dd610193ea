package warden

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/shadow"
)

// Spawn starts a warden, for the shadow fence or for another, and does not wait for it.
func Spawn(shadowed bool) (_ *Warden, err error) {
	w := &Warden{}
	var clones []int
	if shadowed {
		w.rights, clones, err = shadow.Start(w.start, w.Close)
	} else if _, err = w.start(&syscall.SysProcAttr{}); err != nil {
		err = fmt.Errorf("cannot start the process that supervises legs: %w", err)
	}
	if err != nil {
		return nil, err
	}
	err = w.conn.greet(clones...)
	for _, clone := range clones {
		_ = unix.Close(clone)
	}
	if err != nil {
		w.Close()
		return nil, fmt.Errorf("cannot reach the process that supervises legs: %w", err)
	}
	return w, nil
}

// start creates the process, which waits to be greeted.
func (w *Warden) start(attr *syscall.SysProcAttr) (pid int, err error) {
	attr.Setsid = true // so that neither it nor a leg has a terminal
	self, err := proc.Self()
	if err != nil {
		return 0, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return 0, err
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
		return 0, err
	}
	defer unix.Close(ends[1])

	fds := []uintptr{null.Fd(), null.Fd(), null.Fd(), controlFD: uintptr(ends[1])}
	if w.pid, err = proc.Start(self, []string{processName}, nil, "/", fds, attr); err != nil {
		_ = unix.Close(ends[0])
		return 0, err
	}
	w.conn = newConn(ends[0])
	return w.pid, nil
}
