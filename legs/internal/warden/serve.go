package warden

import (
	"errors"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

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
// starts it. So each view has a locked thread, its launcher, and the thread
// that holds the conn passes it on when a request needs another view.
type server struct {
	*conn
	setup     Setup
	world     *shadow.World
	launchers map[shadow.View]chan request
	outside   chan func() // work for the main thread, which no fence holds
	done      chan bool   // true if legate said goodbye
	buffer    []byte
}

func serve() {
	s := &server{
		conn: newConn(controlFD), launchers: map[shadow.View]chan request{},
		outside: make(chan func()), done: make(chan bool), buffer: make([]byte, 64<<10),
	}
	// A signal meant for legate must not end the one process that can clean
	// up. Handlers, unlike ignored signals, are not passed on to legs.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	if s.decoder.Decode(&s.setup) != nil {
		return
	}
	if err := s.prepare(); err != nil {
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

// prepare builds the fence and answers the setup: first one byte, with the
// view's root attached if there is one, then a reply.
func (s *server) prepare() error {
	var ready reply
	var attached []byte
	err := errors.Join(keepDescriptorsFromLegs(), proc.AdoptOrphans())
	if err == nil && s.setup.Shadow != nil {
		s.world, err = shadow.Build(*s.setup.Shadow, controlFD+1+s.setup.Held)
	}
	if s.world != nil {
		var root *os.File
		if root, err = s.world.Root(); err == nil {
			defer root.Close()
			attached, ready.Gaps = unix.UnixRights(int(root.Fd())), s.world.Gaps(s.setup.Watched)
		}
	}
	// Entering a view is part of the proof that the fence works here.
	var first chan request
	if err == nil {
		first, err = s.launcher(shadow.View{})
	}
	if err != nil {
		ready.Error = err.Error()
	}
	// If legate is gone, the launcher is about to find out.
	_, _ = unix.Sendmsg(s.fd, []byte{0}, attached, nil, 0), s.send(&ready)
	if err == nil {
		first <- request{}
	}
	return err
}

// keepDescriptorsFromLegs covers those that legate itself inherited too: a leg
// could reopen one for writing, past any fence.
func keepDescriptorsFromLegs() error {
	entries, err := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// launcher returns the way to a view's thread, which it starts if need be.
func (s *server) launcher(view shadow.View) (chan request, error) {
	if inbox, ok := s.launchers[view]; ok {
		return inbox, nil
	}
	inbox, entered := make(chan request), make(chan error)
	go func() {
		runtime.LockOSThread()
		err := s.enter(view)
		if entered <- err; err != nil {
			return
		}
		for req := range inbox {
			s.serveFrom(view, req)
		}
	}()
	err := <-entered
	if err == nil {
		s.launchers[view] = inbox
	}
	return inbox, err
}

func (s *server) enter(view shadow.View) error {
	switch {
	case s.world != nil:
		return s.world.Enter(view)
	case s.setup.Landlock != nil:
		return landlock.Restrict(s.setup.Landlock, s.setup.Scratch)
	}
	return nil
}

// serveFrom answers requests until one needs another thread, or is the last.
func (s *server) serveFrom(view shadow.View, req request) {
	for !req.Quit {
		var err error
		switch {
		case req.Command.Argv == nil: // a stop that came too late
		case req.View == view:
			err = s.send(s.run(req.Command))
		default:
			var inbox chan request
			if inbox, err = s.launcher(req.View); err == nil {
				inbox <- req
				return
			}
			err = s.send(&reply{Error: err.Error()})
		}
		if req = (request{}); err != nil || s.decoder.Decode(&req) != nil {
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
		Output: func(fd int, p []byte) error { return s.encoder.Encode(&reply{Stream: fd, Output: p}) },
	})
	end := &reply{Exit: exit}
	if err == nil && s.world != nil && !s.world.Unchanged() {
		read := make(chan struct{})
		s.outside <- func() { end.Changes, err = s.world.Changes(); close(read) }
		<-read
	}
	if err != nil {
		end.Error = err.Error()
	}
	return end
}
