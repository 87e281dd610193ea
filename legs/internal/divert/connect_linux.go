package divert

import (
	"errors"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/notify/reach"
)

// Decide answers a leg's call of connect. Loopback is left to the run's own services,
// but for the routing's ports. With an error the call goes on undiverted, and so fails unseen.
func Decide(call *notify.Call, routing fence.Routing) (notify.Answer, error) {
	addresses, err := reach.Addresses(call)
	if err != nil || len(addresses) == 0 {
		return notify.Continue, unreadable(err)
	}
	to := addresses[0].IP
	if local := to.Addr().IsLoopback() || to.Addr().IsUnspecified(); !to.IsValid() || local && !slices.Contains(routing.Ports, int(to.Port())) {
		return notify.Continue, nil
	}
	socket, err := call.Borrow(call.Args[0])
	if err != nil {
		return notify.Continue, unreadable(err)
	}
	defer unix.Close(socket)
	if kind, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TYPE); kind != unix.SOCK_STREAM {
		return notify.Continue, nil
	}
	port := legsPort
	if routing.Services {
		port = servicesPort
	}
	var errno unix.Errno
	if errors.As(connect(socket, addresses[0].Family, port, to), &errno) {
		return notify.Fail(errno), nil
	}
	return notify.Return(0), nil
}

// unreadable drops the errors that the leg's own call is bound to get too.
func unreadable(err error) error {
	if errors.Is(err, notify.ErrUnreadable) {
		return err
	}
	return nil
}

// connect connects a leg's TCP socket to a port of the gateway, and sends ahead of the leg's
// own bytes a line that says where the leg believes it to lead.
func connect(socket int, family uint16, port int, to netip.AddrPort) error {
	gateway := loopback4
	if to.Addr().Is6() {
		gateway = netip.IPv6Loopback()
	} else if family == unix.AF_INET6 { // an IPv4 address in IPv6's form
		gateway = netip.AddrFrom16(loopback4.As16())
	}
	_, at := sockaddr(gateway, port)
	_ = unix.SetsockoptInt(socket, unix.IPPROTO_TCP, unix.TCP_FASTOPEN_CONNECT, 0) // it would put the connection off
	err := unix.Connect(socket, at)
	if errors.Is(err, unix.EISCONN) {
		return nil // a signal has made the leg repeat its call
	}
	for errors.Is(err, unix.EINPROGRESS) || errors.Is(err, unix.EALREADY) || errors.Is(err, unix.EINTR) {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(socket), Events: unix.POLLOUT}}, -1) // the next call tells
		err = unix.Connect(socket, at)
	}
	if err != nil && !errors.Is(err, unix.EISCONN) {
		return err
	}
	return unix.Send(socket, []byte(to.String()+"\n"), unix.MSG_NOSIGNAL)
}
