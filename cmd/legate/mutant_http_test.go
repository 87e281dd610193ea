package main_test

func httpMutants() []mutant {
	const web = "gate/internal/web/"
	unit := func(name string) suspect { return suspect{"./" + web, "^" + name + "$"} }
	realRoute := unit("TestARealRouteLetsNothingElseThrough")
	return []mutant{
		{"http/unrouted-fails", "gate/internal/engine/requests.go", "if p.step.HTTP {", "if false {", scripted("http/unrouted")},
		{"http/bare-host", web + "record.go", "u.Scheme, short(u.Host)}", "u.Scheme, short(u.Host + u.Path)}", scripted("http/unrouted")},
		{"http/unchecked", "gate/internal/preflight/settings.go", "if leg.HTTP && !fence.HoldsNetwork {", "if false {", scripted("http/unchecked")},
		{"http/no-network", "gate/internal/manifest/decode_http.go", "if leg.HTTP && leg.Network != nil", "if false && leg.Network != nil", scripted("http/unchecked")},
		{"http/loopback-is-own", "legs/internal/divert/connect_linux.go", "local && !slices.Contains", "local && false && !slices.Contains", scripted("http/addresses")},
		{"http/last-requests", web + "server.go", "for _, l := range s.listeners {", "for _, l := range s.listeners[:0] {", unit("TestAWaitingConnectionIsTheLegs")},
		{"http/proxy-password", web + "reply.go", `if c.to.host == "" && !s.admits(w, r) {`, "if false {", unit("TestTheProxyServesLegsAlone")},
		{"http/input-limit", web + "input.go", "in.received > output.Limit {", "false {", unit("TestABodyPastTheLimitIsDrainedAndNotChecked")},
		{"http/real-path", web + "session.go", "if reply.Real && climbs(u) {", "if false {", realRoute},
		{"http/real-verified", web + "real.go", "\treturn transport\n", "\ttransport.TLSClientConfig.InsecureSkipVerify = true\n\treturn transport\n", realRoute},
	}
}
