package warden

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/shadow"
)

// ErrLost means that the warden died. What its leg did is then unknown.
var ErrLost = errors.New("the process that supervises legs was killed")

// A Warden is legate's end of a warden process. It runs one command at a time.
type Warden struct {
	// Gaps are those of its shadow fence.
	Gaps shadow.Gaps

	pid     int
	root    *os.File
	conn    *conn
	sending sync.Mutex
}

// An Outcome is how a command ended, and under shadow what it wrote.
type Outcome struct {
	proc.Exit
	Changes []shadow.Change
}

// Start starts a warden and waits until its fence has been proved. The warden
// keeps the held files open, and so their locks held, until its legs are dead.
func Start(setup Setup, held []*os.File) (*Warden, error) {
	setup.Held = len(held)
	attr, files := &syscall.SysProcAttr{}, held
	if setup.Shadow != nil {
		var clones []*os.File
		var err error
		if attr, clones, err = shadow.Namespaces(setup.Shadow); err != nil {
			return nil, err
		}
		for _, clone := range clones {
			defer clone.Close()
		}
		files = append(files[:len(files):len(files)], clones...)
	}
	w, err := spawn(attr, files)
	if err != nil && setup.Shadow != nil {
		return nil, fmt.Errorf("cannot create a user namespace: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot start the process that supervises legs: %w", err)
	}
	if err := w.shakeHands(setup); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func spawn(attr *syscall.SysProcAttr, files []*os.File) (*Warden, error) {
	self, err := proc.Self()
	if err != nil {
		return nil, err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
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
		return nil, err
	}
	defer unix.Close(ends[1])

	fds := []uintptr{null.Fd(), null.Fd(), null.Fd(), controlFD: uintptr(ends[1])}
	for _, f := range files {
		fds = append(fds, f.Fd())
	}
	pid, err := proc.Start(self, []string{processName}, nil, "/", fds, attr)
	if err != nil {
		_ = unix.Close(ends[0])
		return nil, err
	}
	return &Warden{pid: pid, conn: newConn(ends[0])}, nil
}

func (w *Warden) shakeHands(setup Setup) error {
	if w.send(&setup) != nil {
		return ErrLost
	}
	attached := make([]byte, unix.CmsgSpace(4))
	var size int
	for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
		_, size, _, _, err = unix.Recvmsg(w.conn.fd, make([]byte, 1), attached, 0)
	}
	if messages, _ := unix.ParseSocketControlMessage(attached[:max(size, 0)]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			syscall.CloseOnExec(fds[0])
			w.root = os.NewFile(uintptr(fds[0]), "/")
		}
	}
	var ready reply
	switch {
	case w.conn.decoder.Decode(&ready) != nil:
		return ErrLost
	case ready.Error != "":
		return errors.New(ready.Error)
	case setup.Shadow != nil && w.root == nil:
		return errors.New("the view was not handed over")
	}
	w.Gaps = ready.Gaps
	return nil
}

func (w *Warden) send(message any) error {
	w.sending.Lock()
	defer w.sending.Unlock()
	return w.conn.send(message)
}

// Run runs cmd and returns when all its processes are dead. A writer's error
// or the end of ctx stops it; the outcome still says what it wrote.
func (w *Warden) Run(ctx context.Context, cmd proc.Command, view shadow.View, stdout, stderr io.Writer) (Outcome, error) {
	if w.send(&request{Command: cmd, View: view}) != nil {
		return Outcome{}, ErrLost
	}
	stopped := make(chan struct{})
	stop := sync.OnceFunc(func() {
		_ = w.send(&request{}) // a dead warden shows in the reading below
		close(stopped)
	})
	disarm := context.AfterFunc(ctx, stop)
	defer func() {
		if !disarm() {
			<-stopped // or it could stop the next command
		}
	}()

	var writeErr error
	for {
		var r reply
		if w.conn.decoder.Decode(&r) != nil {
			return Outcome{}, ErrLost
		}
		switch {
		case r.Error != "":
			return Outcome{r.Exit, r.Changes}, errors.New(r.Error)
		case r.Stream == 0:
			return Outcome{r.Exit, r.Changes}, writeErr
		case writeErr != nil:
		case r.Stream == 1:
			_, writeErr = stdout.Write(r.Output)
		default:
			_, writeErr = stderr.Write(r.Output)
		}
		if writeErr != nil {
			stop()
		}
	}
}

// View returns the files as legs see them under shadow, and nil otherwise.
func (w *Warden) View() fs.FS {
	if w.root == nil {
		return nil
	}
	return shadow.Files(w.root)
}

// Close ends the warden and waits for it, and so for the end of its mounts.
func (w *Warden) Close() {
	if w.root != nil {
		_ = w.root.Close()
	}
	_ = w.send(&request{Quit: true}) // it may be dead already
	_ = unix.Close(w.conn.fd)
	for {
		if _, err := syscall.Wait4(w.pid, nil, 0, nil); !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}
