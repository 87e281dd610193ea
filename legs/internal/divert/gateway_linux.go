package divert

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// The gateway's ports are two that IANA has left unassigned.
const legsPort, servicesPort = 4, 6

// ownAddress makes the namespace look connected. With none but 127.0.0.1, glibc
// resolves no name for a client that sets AI_ADDRCONFIG.
var ownAddress = netip.AddrFrom4([4]byte{198, 19, 0, 1})

// Open makes the gateway in the calling thread's network namespace. It returns a
// listening TCP socket for legs, another for services if there are any, and then a UDP socket
// in the place of each of the host's name servers, so that resolv.conf need not change.
func Open(services bool) (sockets []int, err error) {
	if err := addAddress(ownAddress); err != nil {
		return nil, fmt.Errorf("cannot give the legs' network an address: %w", err)
	}
	ports := []int{legsPort}
	if services {
		ports = append(ports, servicesPort)
	}
	for _, port := range ports {
		tcp, err := bound(unix.SOCK_STREAM, netip.IPv6Unspecified(), port)
		if err != nil { // the kernel may have no IPv6
			tcp, err = bound(unix.SOCK_STREAM, netip.IPv4Unspecified(), port)
		}
		if err = cmp.Or(err, unix.Listen(tcp, unix.SOMAXCONN)); err != nil {
			return nil, fmt.Errorf("cannot listen in the legs' network: %w", err)
		}
		sockets = append(sockets, tcp)
	}
	for _, server := range nameServers() {
		if !server.IsLoopback() {
			_ = addAddress(server) // a failure shows in the binding
		}
		var udp int
		if udp, err = bound(unix.SOCK_DGRAM, server, 53); err == nil {
			sockets = append(sockets, udp)
		}
	}
	if len(sockets) == len(ports) { // a client passes over a server that it cannot reach
		return nil, fmt.Errorf("cannot stand in for any name server in /etc/resolv.conf: %w", err)
	}
	return sockets, nil
}

func nameServers() (servers []netip.Addr) {
	conf, _ := os.ReadFile("/etc/resolv.conf") // without one, clients ask 127.0.0.1
	for line := range strings.Lines(string(conf)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "nameserver" {
			if server, err := netip.ParseAddr(fields[1]); err == nil && !slices.Contains(servers, server) {
				servers = append(servers, server)
			}
		}
	}
	if servers == nil {
		return []netip.Addr{loopback4}
	}
	return servers
}

var loopback4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})

func sockaddr(address netip.Addr, port int) (family int, _ unix.Sockaddr) {
	if address.Is4() {
		return unix.AF_INET, &unix.SockaddrInet4{Addr: address.As4(), Port: port}
	}
	return unix.AF_INET6, &unix.SockaddrInet6{Addr: address.As16(), Port: port}
}

func bound(kind int, address netip.Addr, port int) (int, error) {
	family, at := sockaddr(address, port)
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return -1, err
	}
	if err := unix.Bind(fd, at); err != nil {
		return -1, errors.Join(err, unix.Close(fd))
	}
	return fd, nil
}

// addAddress gives loopback one more address.
func addAddress(address netip.Addr) error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	const loopbackIndex = 1 // in every namespace
	family, _ := sockaddr(address, 0)
	value := address.AsSlice()
	head := struct {
		unix.NlMsghdr
		unix.IfAddrmsg
		unix.RtAttr
	}{
		unix.NlMsghdr{Type: unix.RTM_NEWADDR, Flags: unix.NLM_F_REQUEST | unix.NLM_F_CREATE | unix.NLM_F_ACK},
		unix.IfAddrmsg{Family: uint8(family), Prefixlen: uint8(address.BitLen()), Flags: unix.IFA_F_NODAD, Index: loopbackIndex},
		unix.RtAttr{Type: unix.IFA_LOCAL, Len: uint16(unix.SizeofRtAttr + len(value))},
	}
	head.NlMsghdr.Len = uint32(binary.Size(head) + len(value))
	request, _ := binary.Append(nil, binary.NativeEndian, head) // its size is fixed
	if _, err := unix.Write(fd, append(request, value...)); err != nil {
		return err
	}
	ack := make([]byte, 256)
	if _, err := unix.Read(fd, ack); err != nil {
		return err
	}
	if code := int32(binary.NativeEndian.Uint32(ack[unix.SizeofNlMsghdr:])); code != 0 {
		return unix.Errno(-code)
	}
	return nil
}
