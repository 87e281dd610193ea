package reach

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/proc"
)

// Services tells what services write from what legs do, and keeps legs from
// mistaking a server of the host's for one of them.
type Services struct {
	*fence.Services        // nil if the run has none
	Root            string // as in [notify.Listener]
	Traits          fence.Traits
	Ports           []int // legate's own
}

// Policy must come before every policy that answers a call. With no services it matches none.
func (s Services) Policy() notify.Policy {
	if s.Services == nil {
		return notify.Policy{}
	}
	return notify.Policy{Calls: append(notify.FileCalls(notify.Changes...), addressCalls()...), Decide: s.decide}
}

func (s Services) decide(call *notify.Call) notify.Answer {
	if !slices.ContainsFunc(addressCalls(), func(m notify.Match) bool { return m.Name == call.Name }) {
		var c notify.FileCall
		if call.Decode(func() (err error) { c, err = call.File(); return err }) == nil && !isRedundantMkdir(c) {
			s.noteWrites(call, c.Path.Name, c.From.Name)
		}
		return notify.Continue
	}
	addresses, err := Addresses(call)
	// A fence that holds the network but has none of its own denies such a call itself.
	if err != nil && (!s.Traits.HoldsNetwork || s.Traits.OwnNetwork && s.isUnheld(call)) {
		return notify.Undecoded(err, func() { s.Log.Difference(Unreadable(s.Root, call)) })
	}
	for _, a := range addresses {
		switch {
		case call.Name == "bind" && a.File.Name != "":
			s.noteWrites(call, a.File.Name)
		case !a.IP.IsValid() || a.IP.Port() == 0:
		case call.Name == "bind":
			return s.bind(call, a.IP)
		default:
			if why := s.objection(call, a.IP); why != "" {
				log := s.LogOf(call, &s.Log)
				log.Effect(fence.Connection, a.IP.String(), true)
				log.Difference(fence.Difference{Message: fmt.Sprintf("a connection to %s was denied: %s", a.IP, why)})
				return notify.Fail(unix.ECONNREFUSED)
			}
		}
	}
	return notify.Continue
}

// isRedundantMkdir reports whether a call is one of the many that mkdir -p makes in vain.
func isRedundantMkdir(c notify.FileCall) bool { return c.Op == notify.Mkdir && c.Path.Exists() }

func (s Services) noteWrites(call *notify.Call, paths ...string) {
	service := s.serviceOf(call.PID) != ""
	for _, path := range paths {
		if path != "" {
			s.Wrote(path, service)
		}
	}
}

// serviceOf names the service that a process or a thread belongs to, if there is one.
func (s Services) serviceOf(pid int) (name string) {
	for pid > 1 && name == "" {
		pid, _ = strconv.Atoi(proc.Status(s.Root, pid)["PPid"])
		name = s.Keeper(pid)
	}
	return name
}

// Made reports whether a call is a service's.
func (s Services) Made(call *notify.Call) bool {
	return s.Services != nil && s.serviceOf(call.PID) != ""
}

// LogOf returns the log that a call belongs in: the services' own, or else the given one.
func (s Services) LogOf(call *notify.Call, legs *fence.Log) *fence.Log {
	if s.Made(call) {
		return &s.Own
	}
	return legs
}

// isTaken reports whether a socket that is not the run's own would receive what is sent to an address.
func (s Services) isTaken(call *notify.Call, protocol string, at netip.AddrPort) bool {
	for range 2 { // one of the run's own may be closed while its owner is looked for
		if servers := serversAt(s.Root, call.PID, protocol, at); len(servers) == 0 || allOwn(s.Root, servers) {
			return false
		}
	}
	return true
}

// bind ends the run if a service's port is taken. Many servers would go on without that
// address, or share it with the host's.
func (s Services) bind(call *notify.Call, at netip.AddrPort) notify.Answer {
	name, protocol := s.serviceOf(call.PID), protocolOf(s.Root, call)
	switch {
	case name == "":
	case !s.Traits.OwnNetwork && s.isTaken(call, protocol, at):
		s.SetFault(name, fmt.Sprintf("cannot have port %d, which is taken on the host or by another sandbox of this run; "+
			"give it a free port or a Unix socket under $SANDBOX, or run under shadow", at.Port()))
		return notify.Fail(unix.EADDRINUSE)
	case protocol == "tcp":
		s.SetPort(at.Port(), name)
	}
	return notify.Continue
}

// isUnheld reports whether the fence would let the caller reach the host's servers.
func (s Services) isUnheld(call *notify.Call) bool {
	return !s.Traits.HoldsNetwork || s.Open() && !s.Made(call)
}

// objection says why the caller must not reach an address, if it must not. A service may ask for
// any port at any time, so every server on this machine that is not the run's own could be taken for one.
func (s Services) objection(call *notify.Call, to netip.AddrPort) string {
	if !s.isUnheld(call) || !isLocal(to.Addr()) {
		return ""
	}
	switch protocol, service := protocolOf(s.Root, call), s.Port(to.Port()); {
	case protocol == "tcp" && s.Traits.OwnNetwork && service != "":
		return fmt.Sprintf("with network: true a leg is on the host's network, and the service %s is not; reach it by a Unix socket", service)
	case protocol == "tcp" && !slices.Contains(s.Ports, int(to.Port())), protocol == "udp" && to.Port() != dnsPort:
		if s.isTaken(call, protocol, to) {
			return "a server of the host's listens there, which could be mistaken for a service; " +
				"give the service a free port, or if the host's server is meant, use a manifest with no services"
		}
	}
	return ""
}
