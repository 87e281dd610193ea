package shadow

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/divert"
	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
)

// A network is the closed one that all views share, but for those with the host's.
type network struct {
	namespace *os.File
	gateway   []int

	mu             sync.Mutex
	legs, services fence.Routing
	missed         error // why a connection could not be diverted
}

// Isolate moves the calling thread to a network that has only loopback.
func (w *World) Isolate() (err error) {
	if w.net.namespace != nil {
		return step("join the legs' network", unix.Setns(int(w.net.namespace.Fd()), unix.CLONE_NEWNET))
	}
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return step("create a network namespace", err)
	}
	w.net.namespace, err = os.Open("/proc/thread-self/ns/net")
	return cmp.Or(step("keep the network namespace", err), step("bring loopback up", raiseLoopback()))
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// openGateway makes the gateway, if one is wanted and there is none yet. The first
// thread to enter the view calls it, and that thread is in the closed network.
func (w *World) openGateway() (err error) {
	switch {
	case !w.plan.Gateway || w.net.gateway != nil:
		return nil
	case w.net.namespace == nil:
		return errors.New("cannot serve routes without a network namespace")
	case w.listenErr != nil:
		return step("divert connections to the routes, for want of a seccomp listener", w.listenErr)
	}
	w.net.gateway, err = divert.Open(w.plan.Services)
	return err
}

func (w *World) Gateway() []int { return w.net.gateway }

func (w *World) Route(routing fence.Routing) {
	w.net.mu.Lock()
	defer w.net.mu.Unlock()
	if routing.Services {
		w.net.services = routing
	} else {
		w.net.legs = routing
	}
}

// routingOf returns the routing that holds for a call's maker.
func (w *World) routingOf(call *notify.Call) fence.Routing {
	service := w.reach.Services.Made(call)
	w.net.mu.Lock()
	defer w.net.mu.Unlock()
	if service {
		return w.net.services
	}
	return w.net.legs
}

// diversion is the policy that leads connections to the gateway. Without one it matches no call.
func (w *World) diversion() notify.Policy {
	if !w.plan.Gateway {
		return notify.Policy{}
	}
	return notify.Policy{Calls: []notify.Match{{Name: "connect"}}, Decide: func(call *notify.Call) notify.Answer {
		routing := w.routingOf(call)
		if !routing.Divert {
			return notify.Continue
		}
		answer, err := divert.Decide(call, routing)
		if err != nil {
			w.net.mu.Lock()
			defer w.net.mu.Unlock()
			w.net.missed = fmt.Errorf("one of its connections could not be led to the routes: %w", err)
		}
		return answer
	}}
}

// takeMissed says whether a request may have gone unseen since it was last asked.
func (n *network) takeMissed() (err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	err, n.missed = n.missed, nil
	return err
}
