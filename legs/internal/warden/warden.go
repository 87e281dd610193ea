package warden

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/meter"
	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/rootfs"
)

// ErrLost means that the warden died. What its leg did is then unknown.
var ErrLost = errors.New("the process that supervises legs was killed")

// A Warden is legate's end of a warden process. It runs one command at a time.
type Warden struct {
	// Gaps are those of its fence.
	Gaps []fence.Gap

	pid      int
	fence    fence.Fence
	handover []byte
	greeted  bool
	root     *os.File
	gateway  []*os.File
	conn     *conn
	sending  sync.Mutex
}

// An Outcome is how a command ended, and what the fence saw it do.
type Outcome struct {
	proc.Exit
	fence.Seen
	Exceeded meter.Excess
	// Services lists those with a new fault, and ServicePaths the paths whose changes are not the command's.
	Services     []Service
	ServicePaths []string
	ByServices   fence.Seen // their effects and differences
}

// SetUp has the fence built, and does not wait for it. The warden keeps the held
// files open, and so their locks held, until its legs are dead.
func (w *Warden) SetUp(spec fence.Spec, keepScratch bool, held []*os.File) (await func() error) {
	var fds []int
	for _, f := range held {
		fds = append(fds, int(f.Fd()))
	}
	if w.greeted = true; w.conn.greet(fds...) != nil || w.send(&setup{spec, w.handover, keepScratch}) != nil {
		return func() error { return ErrLost }
	}
	return w.awaitFence
}

// awaitFence returns once the fence has been built and proved.
func (w *Warden) awaitFence() error {
	if fds := w.conn.greeting(); len(fds) > 0 {
		w.root = os.NewFile(uintptr(fds[0]), "/")
		for _, fd := range fds[1:] {
			w.gateway = append(w.gateway, os.NewFile(uintptr(fd), "gateway"))
		}
	}
	var ready reply
	switch {
	case w.conn.receive(&ready) != nil:
		return ErrLost
	case ready.Error != "":
		return errors.New(ready.Error)
	case w.fence.Traits().HasLayer && w.root == nil:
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

// TakeGateway hands over the sockets of [fence.Router.Gateway].
func (w *Warden) TakeGateway() (sockets []*os.File) {
	sockets, w.gateway = w.gateway, nil
	return sockets
}

// Route says what becomes of connections from now on. A dead warden shows in the next run.
func (w *Warden) Route(routing fence.Routing) { _ = w.send(&request{Routing: &routing}) }

// StopServices ends the services, and lists them all.
func (w *Warden) StopServices() (Outcome, error) {
	return w.ask(context.Background(), &request{StopServices: true}, io.Discard, io.Discard)
}

// Run runs a job and returns when all its processes are dead. A writer's error
// or the end of ctx stops it; the outcome still says what it wrote.
func (w *Warden) Run(ctx context.Context, job Job, stdout, stderr io.Writer) (Outcome, error) {
	return w.ask(ctx, &request{Job: job}, stdout, stderr)
}

func (w *Warden) ask(ctx context.Context, req *request, stdout, stderr io.Writer) (Outcome, error) {
	if w.send(req) != nil {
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
		if w.conn.receive(&r) != nil {
			return Outcome{}, ErrLost
		}
		switch {
		case r.Error != "":
			return r.Outcome, errors.New(r.Error)
		case r.Stream == 0:
			return r.Outcome, writeErr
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

// View returns the files as legs see them, or nil if they see the host's.
func (w *Warden) View() fs.FS {
	if w.root == nil {
		return nil
	}
	return rootfs.At(w.root)
}

// Close ends the warden and waits for it, and so for the end of its mounts.
func (w *Warden) Close() { w.Dismiss()() }

// Dismiss tells the warden to end, and returns the way to wait for that.
func (w *Warden) Dismiss() (wait func()) {
	if w.root != nil {
		_ = w.root.Close()
	}
	for _, socket := range w.TakeGateway() {
		_ = socket.Close()
	}
	if w.greeted {
		_ = w.send(&request{Quit: true}) // it may be dead already
	}
	_ = unix.Close(w.conn.fd)
	return func() {
		for err := error(syscall.EINTR); errors.Is(err, syscall.EINTR); {
			_, err = syscall.Wait4(w.pid, nil, 0, nil)
		}
	}
}
