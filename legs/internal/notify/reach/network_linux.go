package reach

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/watch/files"
)

// Network keeps legs from the servers and sockets that are not the run's own.
// Set its exported fields before its first use.
type Network struct {
	Log      *fence.Log
	Root     string // as in [notify.Listener]
	Services Services
	// Spec says which sockets and ports may be reached, and whether all may.
	Spec fence.Spec

	mu      sync.Mutex
	bound   map[string]bool // the names that legs have given to Unix sockets
	refused map[attempt]int // local ports at which nothing listened
}

// An attempt is a connection that is logged only if no server of the run comes up for it.
type attempt struct {
	to   netip.AddrPort
	log  *fence.Log
	open bool // it was left to the kernel
}

const dnsPort = 53

// Policy returns the policy for the listener of one view.
func (n *Network) Policy(view fence.View) notify.Policy {
	return notify.Policy{
		Calls:  addressCalls(),
		Decide: func(call *notify.Call) notify.Answer { return n.decide(call, view.Network || n.Spec.OpenNetwork) },
	}
}

func (n *Network) decide(call *notify.Call, open bool) notify.Answer {
	addresses, err := Addresses(call)
	if err != nil {
		return notify.Undecoded(err, func() { n.Log.Difference(Unreadable(n.Root, call)) })
	}
	return n.judge(call, addresses, open)
}

// Observer returns a policy that only logs, for a fence that holds the network by other
// means. open says that legs have the host's, and skip picks the addresses that are no effect.
func (n *Network) Observer(open bool, skip func(*notify.Call, Address) bool) notify.Policy {
	calls := append(notify.Named("bind", "connect"), notify.Match{Name: "sendto", Arg: 5, AnyBits: ^uint32(0)})
	return notify.Policy{Calls: calls, Decide: func(call *notify.Call) notify.Answer {
		addresses, err := Addresses(call)
		if errors.Is(err, notify.ErrUnreadable) {
			n.Log.Difference(fence.Difference{Message: "legate could not read where " + proc.Status(n.Root, call.PID)["Name"] + " connected, so that is not listed"})
		}
		if call.Name != "bind" {
			addresses = slices.DeleteFunc(addresses, func(a Address) bool { return skip(call, a) })
		}
		if err == nil {
			n.judge(call, addresses, open)
		}
		return notify.Continue
	}}
}

// judge logs the addresses of a call that are not the run's own, and answers it.
func (n *Network) judge(call *notify.Call, addresses []Address, open bool) notify.Answer {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.bound == nil {
		n.bound, n.refused = map[string]bool{}, map[attempt]int{}
	}
	for _, a := range addresses {
		var errno unix.Errno
		switch {
		case call.Name == "bind":
			n.noteBind(call, a)
		case a.IP.IsValid():
			errno = n.judgeIP(call, a.IP, open)
		case a.File.Name != "":
			errno = n.judgeFile(call, a.File)
		case a.Abstract != "" && !n.bound[a.Abstract]:
			errno = n.log(call, fence.Socket, strings.TrimRight(a.Abstract, "\x00"), open, unix.ECONNREFUSED)
		case !slices.Contains([]uint16{unix.AF_UNSPEC, unix.AF_UNIX, unix.AF_NETLINK}, a.Family):
			errno = n.log(call, fence.Connection, fmt.Sprint("address family ", a.Family), open, unix.ENETUNREACH)
		}
		if errno != 0 {
			return notify.Fail(errno)
		}
	}
	return notify.Continue
}

// log notes an effect, and returns the error for it if it is not allowed.
func (n *Network) log(call *notify.Call, kind, target string, allowed bool, errno unix.Errno) unix.Errno {
	if n.Services.LogOf(call, n.Log).Effect(kind, target, !allowed); allowed {
		return 0
	}
	return errno
}

// noteBind remembers the name of a Unix socket as the run's own, unless someone has it already.
func (n *Network) noteBind(call *notify.Call, a Address) {
	if a.File.Name != "" && !a.File.Exists() {
		n.bound[a.File.Name] = true
	} else if a.Abstract != "" && !AbstractNameTaken(fmt.Sprint(n.Root, "/proc/", call.PID), a.Abstract) {
		n.bound[a.Abstract] = true
	}
}

func (n *Network) judgeFile(call *notify.Call, socket notify.Path) unix.Errno {
	switch {
	case !socket.Exists():
		return unix.ENOENT
	case socket.Kind() != unix.S_IFSOCK:
		return unix.ECONNREFUSED
	case n.bound[socket.Name] || files.Within(socket.Name, n.Spec.Home):
		return 0
	}
	return n.log(call, fence.Socket, socket.Name, n.Spec.OpenNetwork || slices.Contains(n.Spec.Sockets, socket.Name), unix.ECONNREFUSED)
}

func (n *Network) judgeIP(call *notify.Call, to netip.AddrPort, open bool) unix.Errno {
	if !isLocal(to.Addr()) {
		return n.log(call, fence.Connection, to.String(), open, unix.ENETUNREACH)
	}
	protocol := protocolOf(n.Root, call)
	if protocol == "tcp" && to.Addr().IsLoopback() && slices.Contains(n.Spec.Ports, int(to.Port())) {
		return 0
	}
	// A firewall rule can lead a port at which nothing listens to a server elsewhere.
	// Docker's name server is reached so, and so are some published ports.
	switch servers := serversAt(n.Root, call.PID, protocol, to); {
	case len(servers) > 0 && !allOwn(n.Root, servers):
		return n.log(call, fence.Connection, to.String(), open, unix.ECONNREFUSED)
	case len(servers) == 0 && to.Port() == dnsPort:
		return n.log(call, fence.Connection, to.String(), open, unix.ECONNREFUSED)
	case len(servers) == 0 && protocol == "tcp":
		n.refused[attempt{to, n.Services.LogOf(call, n.Log), open}]++
		if open {
			return 0
		}
		return unix.ECONNREFUSED
	}
	// A leg that waited for its own server to come up has not reached for the host's.
	for tried := range n.refused {
		if tried.to.Port() == to.Port() {
			delete(n.refused, tried)
		}
	}
	return 0
}

// Flush logs the local ports that a leg tried and at which no server of the run came up.
// Call it when the leg has ended.
func (n *Network) Flush() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, tried := range slices.SortedFunc(maps.Keys(n.refused), func(a, b attempt) int { return a.to.Compare(b.to) }) {
		for range n.refused[tried] {
			tried.log.Effect(fence.Connection, tried.to.String(), !tried.open)
		}
	}
	clear(n.refused)
}
