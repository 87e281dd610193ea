package web

import (
	"net/netip"
	"os"
	"slices"
	"strings"
)

// LoopbackPorts lists the ports of the routes that name this machine. On any other
// port, a connection to loopback is for the run's own services.
func (s *Session) LoopbackPorts() (ports []int) {
	local := localNames()
	for _, r := range s.routes {
		address, _ := netip.ParseAddr(r.host)
		if r.port != 0 && (address.IsLoopback() || address.IsUnspecified() || isLocalhost(r.host) || slices.Contains(local, r.host)) {
			ports = append(ports, r.port)
		}
	}
	return ports
}

// localNames lists the names that /etc/hosts gives to loopback, such as the host's own.
func localNames() (names []string) {
	hosts, _ := os.ReadFile("/etc/hosts") // without one there are none
	for line := range strings.Lines(strings.ToLower(string(hosts))) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 1 {
			if address, _ := netip.ParseAddr(fields[0]); address.IsLoopback() {
				names = append(names, fields[1:]...)
			}
		}
	}
	return names
}
