package reach

import (
	"encoding/binary"
	"net/netip"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/notify"
)

// An Address is a decoded struct sockaddr.
type Address struct {
	Family   uint16
	IP       netip.AddrPort // for AF_INET and AF_INET6
	File     notify.Path    // for AF_UNIX with a path
	Abstract string         // for AF_UNIX without one; it starts with @
}

// addressCalls matches the calls that may name an address.
func addressCalls() []notify.Match {
	return []notify.Match{{Name: "bind"}, {Name: "connect"}, {Name: "sendmsg"}, {Name: "sendmmsg"}, {Name: "sendto", Arg: 5, AnyBits: ^uint32(0)}}
}

// Addresses decodes those that a call to bind, connect, sendto, sendmsg or sendmmsg names.
func Addresses(call *notify.Call) (addresses []Address, err error) {
	err = call.Decode(func() error {
		addresses = nil
		places, err := addressPlaces(call)
		for _, place := range places {
			if place.at == 0 || place.size == 0 || err != nil {
				continue // the socket is connected already
			}
			var a Address
			a, err = readAddress(call, place)
			addresses = append(addresses, a)
		}
		return err
	})
	return addresses, err
}

// A place is where an address lies in the caller's memory.
type place struct {
	at   uint64
	size uint32
}

func addressPlaces(call *notify.Call) ([]place, error) {
	messages := uint32(1)
	switch call.Name {
	case "bind", "connect":
		return []place{{call.Args[1], uint32(call.Args[2])}}, nil
	case "sendto":
		return []place{{call.Args[4], uint32(call.Args[5])}}, nil
	case "sendmmsg":
		const mostAtOnce = 1024 // the kernel's own limit
		messages = min(uint32(call.Args[2]), mostAtOnce)
	}
	const stride = unix.SizeofMsghdr + unix.SizeofPtr // a struct mmsghdr
	places := make([]place, messages)
	for i := range places {
		var header struct {
			name uintptr
			size uint32
		}
		if _, err := call.Read(call.Args[1]+uint64(i)*stride, unsafe.Slice((*byte)(unsafe.Pointer(&header)), unsafe.Sizeof(header))); err != nil {
			return nil, err
		}
		places[i] = place{uint64(header.name), header.size}
	}
	return places, nil
}

func readAddress(call *notify.Call, p place) (a Address, err error) {
	var raw [unix.SizeofSockaddrAny]byte
	n, err := call.Read(p.at, raw[:min(int(p.size), len(raw))])
	if err != nil {
		return a, err
	}
	a.Family = binary.NativeEndian.Uint16(raw[:])
	if a.Family == unix.AF_UNSPEC && strings.HasPrefix(call.Name, "send") {
		a.Family = unix.AF_INET // as the kernel takes it
	}
	switch port := binary.BigEndian.Uint16(raw[2:]); {
	case a.Family == unix.AF_INET:
		a.IP = netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port)
	case a.Family == unix.AF_INET6:
		a.IP = netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])).Unmap(), port)
	case a.Family != unix.AF_UNIX || n <= 2:
	case raw[2] == 0:
		a.Abstract = "@" + string(raw[3:n])
	default:
		a.File, err = call.Resolve(unix.AT_FDCWD, unix.ByteSliceToString(raw[2:n]), call.Name != "bind")
	}
	return a, err
}
