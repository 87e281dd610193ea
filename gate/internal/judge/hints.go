package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// hints says what legate itself may have had to do with a leg's failure. Each hint rests on
// evidence from that leg: its effects, or its error text.
func hints(o Observed) (hints []string) {
	p := o.Last
	stderr, _ := output.Excerpt(p.Stderr, nil) // no hint quotes it
	for _, log := range p.Logs {
		stderr += log.Tail
	}
	said := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(strings.ToLower(stderr), strings.ToLower(sign)) })
	}
	blocked := func(kind reports.EffectKind) bool {
		return slices.ContainsFunc(o.Effects, func(e reports.Effect) bool { return e.Blocked && e.Kind == kind })
	}
	if p.Route == legs.Copy && (said("ModuleNotFoundError", "Cannot find module", "Can't locate", "LoadError") || said("No such file") && said(p.Mirror)) {
		hints = append(hints, "the copy has only what subject.include and subject.data list, and a destination starts absent unless it has a seed")
	}
	if o.Fence.Traits().HoldsNetwork && !p.Command.Network && (blocked(reports.EffectConnection) ||
		said("network is unreachable", "ENETUNREACH", "could not resolve", "unable to resolve", "name resolution", "EAI_AGAIN", "name or service not known", "connection refused", "ECONNREFUSED")) {
		hints = append(hints, networkHint(o.Fence, p.Command.Routing != nil))
	}
	if blocked(reports.EffectSocket) {
		hints = append(hints, fmt.Sprintf("under %s a leg reaches only the daemon sockets listed under sockets; a stub for the command is safer", o.Fence))
	}
	return append(hints, o.Fence.Hints(p.Command, stderr)...)
}

// networkHint is for a leg that could not reach a server.
func networkHint(fence legs.Fence, hasRoutes bool) string {
	switch {
	case !hasRoutes:
		return fmt.Sprintf("under %s a leg has only loopback and no daemon sockets; http answers its requests, and network: true and sockets allow more", fence)
	case fence.Traits().OwnNetwork:
		return "routes answer only HTTP and HTTPS; for another protocol, run a service or stub the client"
	}
	return fmt.Sprintf("under %s routes answer only the HTTP clients that honour http_proxy and https_proxy", fence)
}
