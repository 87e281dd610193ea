package main_test

// seccompMutants are the guards of the seccomp fence, and of the listener's shared policies.
func seccompMutants() []mutant {
	const fence, notify = "legs/internal/fence/seccomp/", "legs/internal/notify/"
	own := func(name string) suspect { return scripted("^seccomp$/" + name) }
	way := func(how string) suspect { return scripted("fence/ways_to_write/^" + how + "$/seccomp") }
	return []mutant{
		{"seccomp/protected", fence + "files_linux.go", "|| e.breaches(c) {", "|| false {", own("elsewhere")},
		{"seccomp/parent-moved", fence + "protected_linux.go", "eachMoved(c, check)", "_ = check", way("rename-parent")},
		{"seccomp/linked-parent", fence + "protected_linux.go", "move(root, false)", "_ = root", way("link-parent")},
		{"seccomp/hard-link", fence + "protected_linux.go", "[]notify.Path{c.Path, c.From}", "[]notify.Path{c.Path}", way("new-hard-link")},
		{"seccomp/beside", fence + "files_linux.go", "MayHideWrite: e.besideProtected(c, p)", "MayHideWrite: false", own("elsewhere")},
		{"seccomp/no-attempt", fence + "files_linux.go", "errno != 0 && slices.ContainsFunc(ends, held)", "false && slices.ContainsFunc(ends, held)", own("elsewhere")},
		{"seccomp/fifo", fence + "files_linux.go", "case opensFIFO && !e.made[p.Name]", "case opensFIFO && false", scripted("fence/fifos/seccomp")},
		{"landlock/state-extent", "gate/internal/workspace/realstate.go", "if w.isPutBack(root) &&", "if", scripted("effects/state_links/landlock")},
		{"seccomp/state-widened", "gate/internal/workspace/realstate.go", "return w.isPutBack(path) ||", "return w.base.InState(path) ||", scripted("effects/state_widened")},
		{"seed/excepted-owner", "gate/internal/workspace/user.go", " || !made(path)", "", scripted("effects/seed_excepted_owner/seccomp")},
		{"seed/into-writable", "gate/internal/workspace/state.go", "files.Within(path, real) || files.Within(real, path)", `real == ""`, scripted("effects/seed_nested/shadow")},
		{"seccomp/new-way", fence + "files_linux.go", "e.noteNewWay(c)", "", own("linked_glob")},
		{"seccomp/awaited-way", fence + "protected_linux.go", "e.protected.Awaits(c.Path.Name)", "false", own("dangling_glob")},
		{"seccomp/long-path", notify + "handles_linux.go", " && len(c.root)+len(name) < unix.PathMax", "", own("long_path")},
		{"seccomp/flags", fence + "enforcer_linux.go", "e.flagsPolicy(), ", "", own("hidden/flags")},
		{"seccomp/socket-file", fence + "enforcer_linux.go", "e.bindPolicy(), ", "", own("hidden/socket")},
		{"seccomp/stubs", fence + "enforcer_linux.go", "e.commandPolicy(append(view.OwnStubs(), e.spec.Stubs...)), ", "", own("stubs")},
		{"seccomp/stub-as-script", fence + "commands_linux.go", "[]string{script, shebang}", "[]string{script[:0], shebang}", own("stubs")},
		{"seccomp/stub-as-interpreter", fence + "commands_linux.go", "[]string{script, shebang}", "[]string{script, shebang[:0]}", own("stubs")},
		{"seccomp/stub-as-first-script", "legs/stubs.go", `|| stubOf(exec.Script()) != ""`, "", own("stubs")},
		{"seccomp/stub-by-argv0", "legs/internal/stub/indirect.go", "[]string{called, ", "[]string{called[:0], ", own("multicall")},
		{"seccomp/stub-as-applet", "legs/internal/stub/indirect.go", "if !isMultiCall(e.Real) {", "if true {", own("multicall")},
		{"seccomp/sqlite", fence + "files_linux.go", "e.sqliteReads(call, c) ||", "false ||", own("honest")},
		{"seccomp/unreadable", notify + "caller_linux.go", "\tunreadable()\n", "", own("hidden/unreadable")},
		{"seccomp/dumpable", fence + "enforcer_linux.go", " e.readablePolicy(),", "", own("harmless")},
		{"seccomp/link-in-folder", fence + "protected_linux.go", "if isLink(from) {", "if false {", own("elsewhere")},
		{"seccomp/name-server", notify + "reach/network_linux.go", "&& to.Port() == dnsPort:", "&& false:", own("remote")},
		{"seccomp/other-user", notify + "caller_linux.go", "if errors.Is(err, ErrUnreadable) {", "if false {", own("other_user")},
		{"seccomp/landlock", fence + "enforcer_linux.go", "rules.Apply(e.abi)", "error(nil)", suspect{"./" + fence, "^TestLandlockHolds"}},
		{"seccomp/new-calls", fence + "enforcer_linux.go", "Foreign: e.denyForeign,", "", suspect{"./" + fence, "^TestCallsThatAreNot"}},
		{"seccomp/io-uring", fence + "enforcer_linux.go", "e.systemPolicy(), ", "", suspect{"./" + fence, "^TestCallsThatAreNot"}},
		{"seccomp/ipc", fence + "enforcer_linux.go", " e.ipcPolicy(),", "", own("machine")},
		{"seccomp/hosts", notify + "reach/network_linux.go", "open, unix.ENETUNREACH)\n\t}\n\tprotocol", "true, 0)\n\t}\n\tprotocol", own("remote")},
		{"seccomp/signals", fence + "enforcer_linux.go", "signals.Policy(), ", "notify.Policy{Decide: signals.Policy().Decide}, ", own("signals")},
		{"seccomp/ports", notify + "reach/network_linux.go", "&& !allOwn(n.Root, servers):", "&& false:", own("connections")},
		{"seccomp/sockets", notify + "reach/network_linux.go", "case n.bound[socket.Name] ||", "case true ||", own("connections")},
		{"seccomp/open-network", "gate/internal/engine/nolayer.go", "&& len(m.Sockets) == 0", "", own("connections")},
	}
}
