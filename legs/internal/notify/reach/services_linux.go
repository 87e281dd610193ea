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
	return notify.Policy{Calls: append(notify.FileCalls(notify.Changes...), notify.Named("bind", "connect")...), Decide: s.decide}
}

func (s Services) decide(call *notify.Call) notify.Answer {
	if call.Name != "bind" && call.Name != "connect" {
		var c notify.FileCall
		if call.Decode(func() (err error) { c, err = call.File(); return err }) == nil && !isIdle(c) {
			s.noteWrites(call, c.Path.Name, c.From.Name)
		}
		return notify.Continue
	}
	addresses, err := Addresses(call)
	if err != nil && !s.Traits.HoldsNetwork { // the other fences have their own answer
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
			return s.connect(call, a.IP)
		}
	}
	return notify.Continue
}

// isIdle reports whether a call is one of the many that mkdir -p makes in vain.
func isIdle(c notify.FileCall) bool { return c.Op == notify.Mkdir && c.Path.Exists() }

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

func (s Services) isTaken(call *notify.Call, protocol string, at netip.AddrPort) bool {
	servers := serversAt(s.Root, call.PID, protocol, at)
	return len(servers) > 0 && !allOwn(s.Root, servers)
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

// connect denies what would lead to the host's server in place of a service, and what no fence denies already.
func (s Services) connect(call *notify.Call, to netip.AddrPort) notify.Answer {
	// Only a leg with the host's network leaves a fence's own; and one that holds the network judges all others.
	misses := s.Traits.OwnNetwork && s.Open() && s.Port(to.Port()) != "" && s.serviceOf(call.PID) == ""
	unheld := !s.Traits.HoldsNetwork && !s.Open() && !slices.Contains(s.Ports, int(to.Port()))
	if !misses && !unheld || !isLocal(to.Addr()) || protocolOf(s.Root, call) != "tcp" || unheld && !s.isTaken(call, "tcp", to) {
		return notify.Continue
	}
	why := "a server of the host's listens there, which could be mistaken for a service; network: true allows it"
	if misses {
		why = fmt.Sprintf("with network: true a leg is on the host's network, and the service %s is not; reach it by a Unix socket", s.Port(to.Port()))
	}
	s.Log.Effect(fence.Connection, to.String(), true)
	s.Log.Difference(fence.Difference{Message: fmt.Sprintf("a connection to %s was denied: %s", to, why)})
	return notify.Fail(unix.ECONNREFUSED)
}
