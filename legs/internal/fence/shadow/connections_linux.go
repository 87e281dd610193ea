package shadow

import (
	"net/netip"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/notify/reach"
	"github.com/legate-ci/legate/watch/files"
)

// nameServices are the sockets that the C library tries whenever it looks a user up.
// It does without them, so they are no doing of the script's.
var nameServices = []string{"/run/nscd", "/var/run/nscd", "/run/systemd/userdb"}

// connections is the policy that lists what legs of the calling thread connect to.
// The namespaces and the layers do the blocking.
func (w *World) connections() notify.Policy {
	open := true
	if w.net.namespace != nil {
		closed, _ := w.net.namespace.Stat()
		own, _ := os.Stat("/proc/thread-self/ns/net")
		open = !os.SameFile(own, closed)
	}
	return w.reach.Observer(open, func(call *notify.Call, a reach.Address) bool {
		switch {
		case a.IP.IsValid():
			return w.isHostLookup(call, a.IP, open)
		case a.Abstract != "":
			return !reach.AbstractNameTaken("/proc/self", a.Abstract) // on the host
		case a.File.Name == "":
			return false
		}
		onHost, _ := files.Lstat(a.File.Name)
		if onHost.Kind() != unix.S_IFSOCK || slices.ContainsFunc(nameServices, func(dir string) bool { return files.Within(a.File.Name, dir) }) {
			return true
		}
		if a.File.Kind() == unix.S_IFCHR { // it lies where no layer does, and is covered by /dev/null
			w.reach.Services.LogOf(call, &w.log).Effect(fence.Socket, a.File.Name, true)
		}
		return false
	})
}

// isHostLookup reports whether a leg names an address only to look a host up, and gets its answer.
// The C library sorts a name's addresses by connecting to each, which sends nothing.
func (w *World) isHostLookup(call *notify.Call, to netip.AddrPort, open bool) bool {
	const dns = 53
	standIns := netip.MustParsePrefix("198.18.0.0/15") // what the gateway gives for names
	return to.Port() == 0 || to.Port() == dns && (open || w.plan.Gateway) || standIns.Contains(to.Addr()) && w.routingOf(call).Divert
}
