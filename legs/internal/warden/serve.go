package warden

import (
	"cmp"
	"errors"
	"os"
	"runtime"
	"syscall"

	"github.com/legate-ci/legate/legs/internal/landlock"
	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/shadow"
	"github.com/legate-ci/legate/legs/internal/tree"
)

func init() {
	if len(os.Args) == 1 && os.Args[0] == processName {
		serve()
		syscall.Exit(0)
	}
}

// A server is the warden process.
//
// A fence belongs to a thread, and a child inherits it from the thread that
// starts it. So each view has a thread, its launcher, and the thread that holds
// the conn passes it on when a request needs another view.
type server struct {
	*conn
	setup     Setup
	world     *shadow.World
	launchers map[shadow.View]thread
	spare     thread    // proved the fence; it becomes the first launcher that needs no network
	outside   thread    // the main one, which no fence holds
	done      chan bool // true if legate said goodbye
	buffer    []byte
}

// A thread does the work that it is sent, in order, and never ends.
type thread chan func()

func newThread() thread {
	t := make(thread, 1)
	go func() {
		runtime.LockOSThread()
		for work := range t {
			work()
		}
	}()
	return t
}

// begin sends work, and returns the way to wait for it.
func (t thread) begin(work func() error) (wait func() error) {
	result := make(chan error, 1)
	t <- func() { result <- work() }
	return func() error { return <-result }
}

func serve() {
	s := &server{
		conn: newConn(controlFD), launchers: map[shadow.View]thread{}, spare: newThread(),
		outside: make(thread), done: make(chan bool), buffer: make([]byte, 64<<10),
	}
	if s.prepare() != nil {
		return
	}
	for {
		select {
		case work := <-s.outside:
			work()
		case goodbye := <-s.done:
			if !goodbye && !s.setup.Keep && (s.world == nil || s.world.Unmount() == nil) {
				_ = tree.Remove(s.setup.Scratch) // legate was killed; recover is the second chance
			}
			return
		}
	}
}

// prepare builds the fence and answers the setup. The view's root, if there is
// one, goes with the greeting.
func (s *server) prepare() error {
	clones := s.greeting()
	isolated := s.spare.begin(isolate) // slow, and needs no setup
	proc.SurviveSignals()              // one that is meant for legate must not end the only process that can clean up
	err := errors.Join(proc.WithholdDescriptors(), proc.AdoptOrphans())
	s.greeting() // the files to hold, which are never closed
	if gone := s.receive(&s.setup); gone != nil {
		return gone
	}
	if s.setup.Shadow != nil {
		s.world = shadow.New(*s.setup.Shadow, clones)
	}
	entered := s.spare.begin(s.enter) // part of the proof that the fence works here
	if s.world != nil {
		built := s.world.Build() // even after an error: the thread that enters waits for it
		err = cmp.Or(err, built)
	}
	var ready reply
	var attached []int
	if err = cmp.Or(err, isolated(), entered()); err != nil {
		ready.Error = err.Error()
	} else if s.world != nil {
		attached, ready.Gaps = []int{int(s.world.Root().Fd())}, s.world.Gaps(s.setup.Watched)
	}
	// If legate is gone, the next reading finds out.
	_, _ = s.greet(attached...), s.send(&ready)
	if first := s.spare; err == nil {
		first <- func() { s.serveFrom(first, request{}) }
	}
	return err
}

// isolate takes the calling thread off the host's network, if the fence can.
func isolate() error {
	if !shadow.Started() {
		return nil
	}
	return shadow.LeaveNetwork()
}

// enter puts the calling thread behind the fence.
func (s *server) enter() error {
	switch {
	case s.world != nil:
		return s.world.Enter()
	case s.setup.Landlock != nil:
		return landlock.Restrict(s.setup.Landlock, s.setup.Scratch)
	}
	return nil
}

// launcher returns a view's thread, which it readies if need be. It is called on self.
func (s *server) launcher(view shadow.View, self thread) (t thread, err error) {
	if t, ok := s.launchers[view]; ok {
		return t, nil
	}
	var steps []func() error
	switch {
	case view.Network:
		t, steps = newThread(), append(steps, s.enter)
	case s.spare == nil:
		t, steps = newThread(), append(steps, isolate, s.enter)
	default:
		t, s.spare = s.spare, nil
	}
	if s.world != nil {
		steps = append(steps, func() error { return s.world.Confine(view.Copy) })
	}
	for _, step := range steps {
		if t != self {
			step = t.begin(step)
		}
		if err := step(); err != nil {
			return nil, err
		}
	}
	s.launchers[view] = t
	return t, nil
}

// serveFrom answers requests on self until one needs another thread, or is the last.
func (s *server) serveFrom(self thread, req request) {
	for !req.Quit {
		var err error
		if req.Command.Argv != nil { // else a stop that came too late
			switch t, failed := s.launcher(req.View, self); {
			case failed != nil:
				err = s.send(&reply{Error: failed.Error()})
			case t == self:
				err = s.send(s.run(req.Command))
			default:
				t <- func() { s.serveFrom(t, req) }
				return
			}
		}
		if req = (request{}); err != nil || s.receive(&req) != nil {
			break
		}
	}
	s.done <- req.Quit
}

func (s *server) run(cmd proc.Command) *reply {
	if s.in.Buffered() > 0 { // the stop came with the request
		return &reply{Exit: proc.Exit{Code: -1, Cause: proc.Stopped}}
	}
	exit, err := proc.Run(cmd, proc.Parent{
		Stop: s.fd, Reaper: true, Buffer: s.buffer,
		Output: func(fd int, p []byte) error { return s.queue(&reply{Stream: fd, Output: p}) },
	})
	end := &reply{Exit: exit}
	if s.world != nil {
		end.Moves = s.world.Moves()
	}
	if err == nil && s.world != nil && !s.world.Unchanged() {
		err = s.outside.begin(func() (err error) {
			end.Changes, err = s.world.Changes()
			return err
		})()
	}
	if err != nil {
		end.Error = err.Error()
	}
	return end
}
