package main_test

// processMutants are the guards of linger, the stubs, TMPDIR, and what shadow says of the host's processes and servers.
func processMutants() []mutant {
	const stub, shadow = "legs/internal/stub/", "legs/internal/fence/shadow/"
	own := func(name string) suspect { return scripted("process/" + name) }
	return []mutant{
		{"linger/waits", "legs/internal/proc/run.go", "exit.Duration+cmd.Linger", "exit.Duration", own("linger")},
		{"linger/warns", "gate/internal/judge/processes.go", "p.Killed == 0 || p.TimedOut", "true", own("linger")},
		{"stub/lost-record", stub + "folder.go", "alarms > 0", "alarms < -1", own("stub_full")},
		{"stub/record-follows-no-link", stub + "root.go", "r.OpenFile(r.relative(path), os.O_RDWR", "os.OpenFile(path, os.O_RDWR", scripted("guard/stub_links")},
		{"stub/unmatched", stub + "folder.go", "len(unmatched) > 0", "len(unmatched) < 0", own("stub_rules")},
		{"stub/one-leg-in-place", shadow + "enter_linux.go", "range view.OwnStubs()", "range view.OwnStubs()[:0]", own("stub_rules")},
		{"stub/drains", stub + "inbox.go", "if !in.alone(caller, input.Ino) {", "if true {", own("stub_input")},
		{"stub/leaves-shared-input", stub + "inbox.go", "if !in.alone(caller, input.Ino) {", "if false {", own("other_user")},
		{"stub/drains-what-is-left", stub + "inbox.go", "leg != nil && in.reads(", "false && in.reads(", own("stub_input")},
		{"stub/waits-for-readers", stub + "shared.go", "reader = in.readerOf(pipe)", `reader = ""`, own("stub_input")},
		{"shadow/first-command", shadow + "lookups_linux.go", "found && !stub.Is(file)", "found && false", own("daemon")},
		{"shadow/privileges", shadow + "listen_linux.go", " w.privileges(),", "", scripted("shadow/privileges")},
		{"shadow/lock-changes", shadow + "listen_linux.go", " w.lockChanges(),", "", scripted("shadow/locked_files")},
		{"shadow/locked", shadow + "locks_linux.go", "&^allowed != 0", "&^allowed > 255", scripted("shadow/locked_files")},
		{"stub/kept-is-bounded", stub + "session.go", "maxKept = 256 << 20", "maxKept = 512 << 20", own("stub_endless")},
		{"temp/short", "legs/temp.go", "if !c.ShortTemp {", "if true {", own("short_temp")},
		{"temp/other-users", "legs/temp.go", "widen(c.TempDir, share)", "error(nil)", own("other_user")},
		{"temp/shut-with-no-layer", "legs/temp.go", "widen(c.Scratch.dir, pass)", "widen(c.Scratch.dir, pass), widen(c.Sandbox, pass)", own("other_user")},
		{"shadow/host-signals", shadow + "listen_linux.go", "w.signals(), ", "", own("daemon")},
		{"shadow/own-numbers", shadow + "system_linux.go", "w.numberProcesses()", "", own("daemon")},
		{"shadow/process-lookups", shadow + "listen_linux.go", " w.processLookups(),", "", own("daemon")},
		{"shadow/connections", shadow + "listen_linux.go", "w.connections(), ", "", own("connections")},
	}
}
