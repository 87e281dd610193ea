package warden

import (
	"cmp"
	"errors"
	"os"
	"runtime"
	"syscall"

	"github.com/legate-ci/legate/legs/internal/cgroup"
	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/fence/registry"
	"github.com/legate-ci/legate/legs/internal/proc"
)

func init() {
	if len(os.Args) == 2 && os.Args[0] == processName {
		if f, known := registry.Named(os.Args[1]); known {
			serve(f.Enforcer(), f.Traits())
		}
		syscall.Exit(0)
	}
	if len(os.Args) == 1 && os.Args[0] == keeperName {
		keep()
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
	setup     setup
	enforcer  fence.Enforcer
	launchers map[fence.View]thread
	spare     thread    // proved the fence; it becomes the first launcher that needs no network
	outside   thread    // the main one, which no fence holds
	done      chan bool // true if legate said goodbye
	held      []int     // files with locks, which stay open for as long as a leg may live
	buffer    []byte
	traits    fence.Traits
	root      int         // as [fence.Enforcer.Describe] gives it
	site      cgroup.Site // once a job has had one

	services *fence.Services // nil unless some are expected
	kept     []*kept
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

func (t thread) do(work func() error) error { return t.begin(work)() }

func serve(enforcer fence.Enforcer, traits fence.Traits) {
	s := &server{
		conn: newConn(controlFD), enforcer: enforcer, launchers: map[fence.View]thread{}, spare: newThread(),
		outside: make(thread), done: make(chan bool), buffer: make([]byte, 64<<10), traits: traits, root: -1,
	}
	if s.prepare() != nil {
		return
	}
	for {
		select {
		case work := <-s.outside:
			work()
		case goodbye := <-s.done:
			if released := enforcer.Release(!goodbye) == nil; !goodbye {
				s.clearUp(released && !s.setup.Keep)
			}
			return
		}
	}
}

// clearUp does what legate would have done, had it not been killed. Recover is the second chance.
func (s *server) clearUp(removeScratch bool) {
	s.site.Restore()
	for _, fd := range s.held {
		_ = syscall.Close(fd)
	}
	if removeScratch {
		_ = RemoveScratch(s.setup.Spec.Scratch)
	}
}

// prepare builds the fence and answers the setup. The view's root and the
// gateway's sockets, if there are any, go with the greeting.
func (s *server) prepare() error {
	handedOver := s.greeting()
	// A signal that is meant for legate must not end the only process that can clean up.
	// The spare thread sees to that before it enters the fence, and so before any leg.
	s.spare <- proc.SurviveSignals
	err := errors.Join(proc.WithholdDescriptors(), proc.AdoptOrphans())
	s.held = s.greeting()
	if gone := s.receive(&s.setup); gone != nil {
		return gone
	}
	isolated := s.spare.begin(s.enforcer.Isolate) // not sooner, while legate needs the processor to admit the subject
	if s.setup.Spec.Services {
		s.services = &fence.Services{}
	}
	if err = cmp.Or(err, s.enforcer.Configure(s.setup.Spec, fence.Handover{Data: s.setup.Handover, Files: handedOver, Services: s.services})); err == nil {
		entered := s.spare.begin(s.enforcer.Enter) // part of the proof that the fence works here
		err = cmp.Or(s.enforcer.Build(), isolated(), entered())
	}
	var ready reply
	var attached []int
	if err != nil {
		ready.Error = err.Error()
	} else if root, gaps := s.enforcer.Describe(); root >= 0 {
		s.root, attached, ready.Gaps = root, []int{root}, gaps
		if router, ok := s.enforcer.(fence.Router); ok {
			attached = append(attached, router.Gateway()...)
		}
	} else {
		ready.Gaps = gaps
	}
	// If legate is gone, the next reading finds out.
	_, _ = s.greet(attached...), s.send(&ready)
	if first := s.spare; err == nil {
		first <- func() { s.serveFrom(first, request{}) }
	}
	return err
}

// launcher returns a view's thread, which it readies if need be. It is called on self.
func (s *server) launcher(view fence.View, self thread) (t thread, err error) {
	if t, ok := s.launchers[view]; ok {
		return t, nil
	}
	var steps []func() error
	switch {
	case view.Network:
		t, steps = newThread(), append(steps, s.enforcer.Enter)
	case s.spare == nil:
		t, steps = newThread(), append(steps, s.enforcer.Isolate, s.enforcer.Enter)
	default:
		t, s.spare = s.spare, nil
	}
	steps = append(steps, func() error { return s.enforcer.Confine(view) }, s.listenForServices)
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
		if router, ok := s.enforcer.(fence.Router); ok && req.Routing != nil {
			router.Route(*req.Routing)
		}
		if req.StopServices {
			err = s.send(s.collect(s.stopServices(), nil))
		} else if req.Command.Argv != nil { // else a stop that came too late
			switch t, failed := s.launcher(req.View, self); {
			case failed != nil:
				err = s.send(&reply{Error: failed.Error()})
			case t == self:
				err = s.send(s.run(req.Job))
			default:
				t <- func() { s.serveFrom(t, req) }
				return
			}
		}
		if req = (request{}); err != nil || s.receive(&req) != nil {
			break
		}
	}
	s.stopServices()
	s.done <- req.Quit
}

func (s *server) run(job Job) *reply {
	if s.in.Buffered() > 0 { // the stop came with the request
		return &reply{Outcome: Outcome{Exit: proc.Exit{Code: -1, Cause: proc.Stopped}}}
	}
	if s.services != nil {
		s.services.SetOpen(job.Network)
	}
	var end Outcome
	if job.Service != "" {
		return s.collect(end, s.startService(job.Service, job.Command))
	}
	overhearer, overhears := s.enforcer.(fence.Overhearer)
	if overhears {
		overhearer.Starting(job.Command, s.outside.do)
	}
	var err error
	s.site = job.Site
	end.Exit, end.Exceeded, err = s.runLimited(job, proc.Parent{
		Stop: s.fd, Reaper: true, Buffer: s.buffer, Spared: s.keepers(),
		Output: func(fd int, p []byte) error {
			if overhears {
				overhearer.Overhear(p)
			}
			return s.queue(&reply{Stream: fd, Output: p})
		},
	})
	return s.collect(end, err)
}

// collect adds to how a command ended what the fence saw, and what became of the services.
func (s *server) collect(outcome Outcome, err error) *reply {
	seen, collectErr := s.enforcer.Collect(s.outside.do)
	if s.services != nil {
		denied := s.services.Log.Take()
		seen.Effects, seen.Differences = append(seen.Effects, denied.Effects...), append(seen.Differences, denied.Differences...)
		outcome.Services, outcome.ServicePaths = append(outcome.Services, s.reportServices(false)...), s.services.TakePaths()
		outcome.ByServices = s.services.Own.Take()
	}
	outcome.Seen = seen
	end := &reply{Outcome: outcome}
	if err = cmp.Or(err, collectErr); err != nil {
		end.Error = err.Error()
	}
	return end
}
