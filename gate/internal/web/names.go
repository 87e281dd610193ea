package web

import (
	"net"
	"net/netip"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

// madeUp is where names get their addresses. RFC 2544 sets the range aside for tests.
var madeUp = netip.MustParsePrefix("198.18.0.0/16")

// A directory gives each name an address of its own, by which a connection that
// is not HTTP can still be reported under the name.
type directory struct {
	mu        sync.Mutex
	addresses map[string]netip.Addr
	names     map[netip.Addr]string
	last      netip.Addr
}

func newDirectory() *directory {
	return &directory{addresses: map[string]netip.Addr{}, names: map[netip.Addr]string{}, last: madeUp.Addr()}
}

func (d *directory) address(name string) netip.Addr {
	if name = strings.ToLower(strings.TrimSuffix(name, ".")); isLocalhost(name) {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if address, ok := d.addresses[name]; ok {
		return address
	}
	if !madeUp.Contains(d.last.Next()) {
		return madeUp.Addr() // the names that find no room share this one
	}
	d.last = d.last.Next()
	d.addresses[name], d.names[d.last] = d.last, name
	return d.last
}

// name returns the name that was given this address, or else the address.
func (d *directory) name(address netip.Addr) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if name, ok := d.names[address]; ok {
		return name
	}
	return address.String()
}

// Named puts the name that a client looked up in the place of the address that it was given for it.
// Any other text is returned as it is.
func (s *Server) Named(target string) string {
	to, err := netip.ParseAddrPort(target)
	if err != nil {
		return target
	}
	return endpoint{s.directory.name(to.Addr()), int(to.Port())}.String()
}

func isLocalhost(name string) bool {
	return name == "localhost" || strings.HasSuffix(name, ".localhost")
}

// serve answers DNS queries until the socket is closed. None is ever passed on.
func (d *directory) serve(socket net.PacketConn) {
	query := make([]byte, 1500)
	for {
		n, from, err := socket.ReadFrom(query)
		if err != nil {
			return
		}
		if answer, err := d.answer(query[:n]); err == nil {
			_, _ = socket.WriteTo(answer, from) // the asker may be gone
		}
	}
}

// answer gives every name an IPv4 address, and no other record.
func (d *directory) answer(query []byte) ([]byte, error) {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil {
		return nil, err
	}
	question, err := parser.Question()
	if err != nil {
		return nil, err
	}
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: header.ID, Response: true, RecursionDesired: header.RecursionDesired, RecursionAvailable: true},
		Questions: []dnsmessage.Question{question},
	}
	if question.Type == dnsmessage.TypeA {
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 60},
			Body:   &dnsmessage.AResource{A: d.address(question.Name.String()).As4()},
		}}
	}
	return reply.Pack()
}
