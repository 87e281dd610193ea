package legs

import (
	"os"

	"github.com/legate-ci/legate/legs/internal/fence"
)

// Routing says how a leg reaches the HTTP servers that its caller plays. It takes
// a runner with [Config.Authority].
type Routing struct {
	// Ports are those on which connections to loopback go to the [Runner.Gateway] too.
	Ports []int
	// Env holds NAME=value pairs that the leg cannot override, such as a proxy's.
	Env []string
}

// Gateway hands over the sockets to which a fence with a network of its own diverts
// the legs that have a [Routing]. Each connection starts with a line that holds the
// address and port that it was meant for; DNS queries come to the other sockets.
// Services have a socket of their own, which is nil without [Config.Services].
// Under any other fence, and when called again, it returns nil.
func (r *Runner) Gateway() (legs, services *os.File, queries []*os.File) {
	switch sockets := r.warden.TakeGateway(); {
	case len(sockets) == 0:
		return nil, nil, nil
	case r.config.Services:
		return sockets[0], sockets[1], sockets[2:]
	default:
		return sockets[0], nil, sockets[1:]
	}
}

// routing is what the warden is told before a leg, or a service.
func (leg Leg) routing(service bool) fence.Routing {
	if leg.Routing == nil || leg.Network {
		return fence.Routing{Services: service}
	}
	return fence.Routing{Services: service, Divert: true, Ports: leg.Routing.Ports}
}
