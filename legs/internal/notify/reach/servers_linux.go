package reach

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/proc"
)

// isLocal reports whether an address is this machine's own.
func isLocal(ip netip.Addr) bool {
	return ip.IsLoopback() || ip.IsUnspecified() || isSource(ip) || isAssigned(ip)
}

// isAssigned reports whether an interface has an address. [isSource] misses a secondary or a link-local one.
func isAssigned(ip netip.Addr) bool {
	assigned, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(assigned, func(a net.Addr) bool {
		subnet, ok := a.(*net.IPNet)
		return ok && subnet.IP.Equal(ip.AsSlice())
	})
}

// isSource reports whether the kernel would send to an address from that same one, as it does
// for a whole range that is routed to this machine. Connecting a datagram socket sends nothing.
func isSource(ip netip.Addr) bool {
	family, to := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: ip.As16(), Port: 9})
	if ip.Is4() {
		family, to = unix.AF_INET, &unix.SockaddrInet4{Addr: ip.As4(), Port: 9}
	}
	fd, err := unix.Socket(family, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	if unix.Connect(fd, to) != nil {
		return false
	}
	switch from, _ := unix.Getsockname(fd); from := from.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrFrom4(from.Addr) == ip
	case *unix.SockaddrInet6:
		return netip.AddrFrom16(from.Addr) == ip
	}
	return false
}

// protocolOf names the protocol of the socket that is a call's first argument, as the
// tables under /proc/net do. One that cannot be learned is taken for TCP, which is held most strictly.
func protocolOf(root string, call *notify.Call) string {
	var name [32]byte
	notify.RetryAsOwner(root, call.PID, func() bool {
		_, err := unix.Getxattr(fmt.Sprintf("%s/proc/%d/fd/%d", root, call.PID, int32(call.Args[0])), "system.sockprotoname", name[:])
		return err == nil
	})
	switch protocol := strings.TrimSuffix(unix.ByteSliceToString(name[:]), "v6"); protocol {
	case "UDP", "PING", "RAW":
		return strings.ToLower(protocol)
	}
	return "tcp"
}

// serversAt lists the sockets that would receive what is sent to a local address, as
// the links under /proc/PID/fd name them.
func serversAt(root string, pid int, protocol string, to netip.AddrPort) map[string]bool {
	const local, state, inode, listening = 1, 3, 9, "0A" // columns of the table, and a state
	servers := map[string]bool{}
	for _, table := range []string{protocol, protocol + "6"} {
		text, _ := os.ReadFile(fmt.Sprintf("%s/proc/%d/net/%s", root, pid, table))
		for line := range strings.Lines(string(text)) {
			row := strings.Fields(line)
			if len(row) <= inode || protocol == "tcp" && row[state] != listening {
				continue
			}
			at := parseEndpoint(row[local])
			if at.Port() == to.Port() && (at.Addr() == to.Addr() || at.Addr().IsUnspecified() || to.Addr().IsUnspecified()) {
				servers["socket:["+row[inode]+"]"] = true
			}
		}
	}
	return servers
}

// parseEndpoint reads an address and a port such as 0100007F:0050. The address is in
// words of the machine's own byte order.
func parseEndpoint(text string) netip.AddrPort {
	address, port, _ := strings.Cut(text, ":")
	raw, _ := hex.DecodeString(address)
	for word := raw; len(word) >= 4; word = word[4:] {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	ip, _ := netip.AddrFromSlice(raw)
	number, _ := strconv.ParseUint(port, 16, 16)
	return netip.AddrPortFrom(ip.Unmap(), uint16(number))
}

// allOwn reports whether the run's own processes hold all of these sockets.
func allOwn(root string, sockets map[string]bool) bool {
	missing := maps.Clone(sockets)
	for _, pid := range slices.Backward(proc.PIDs(root)) {
		if !Owns(root, pid) {
			continue
		}
		notify.RetryAsOwner(root, pid, func() (readable bool) {
			for _, link := range proc.Descriptors(root, pid) {
				target, err := os.Readlink(link)
				delete(missing, target)
				readable = readable || err == nil
			}
			return readable
		})
		if len(missing) == 0 {
			return true
		}
	}
	return false
}

// AbstractNameTaken reports whether some Unix socket has this abstract name, in the network of
// the process whose folder under /proc is given.
func AbstractNameTaken(process, name string) bool {
	table, _ := os.ReadFile(process + "/net/unix")
	return strings.Contains(string(table), " "+strings.ReplaceAll(name, "\x00", "@")+"\n")
}
