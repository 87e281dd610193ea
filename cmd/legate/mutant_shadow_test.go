package main_test

func shadowMutants() []mutant {
	const in = "legs/internal/fence/shadow/"
	idioms := suspect{"./cmd/legate", "^TestDifferential$/^idioms-"}
	return []mutant{
		{"shadow/failed-write-is-listed", in + "changes_linux.go", "w.addAttempts(w.dropSidecars(writes))", "w.dropSidecars(writes)", scripted("shadow/failed_copy")},
		{"shadow/come-and-gone", in + "attempts_linux.go", "put(&w.tried, name, true)", "_ = name", scripted("shadow/came_and_went")},
		{"shadow/failed-write-differs", in + "attempts_linux.go", "w.differ(why, write.Path)", "_ = why", scripted("shadow/failed_copy")},
		{"shadow/full-layer", in + "attempts_linux.go", "if !l.wasFull && l.isFull() {", "if false {", scripted("shadow/full_layer")},
		{"shadow/beside-protected", in + "differences_linux.go", "why.stops() && w.nearProtected(name)", "false", scripted("shadow/failed_copy")},
		{"shadow/unheard", in + "changes_linux.go", "w.admitBlindSpots()", "", scripted("shadow/failed_copy")},
		{"shadow/appeared", in + "listen_linux.go", "if w.catchUp(call, c) {", "if false {", scripted("shadow/appeared")},
		{"shadow/young-stamps", in + "entry_linux.go", "young: s.Young(at)}", "young: false}", scripted("shadow/coarse_clock")},
		{"shadow/refused-anyway", in + "listen_linux.go", "} else if errno != 0 {", "} else if false {", scripted("shadow/refused_anyway")},
		{"shadow/callers-rights", in + "caller_linux.go", "if !c.lowered {", "if true {", scripted("shadow/refused_anyway")},
		{"shadow/stand-in-owner", in + "host_linux.go", " && !w.standIns[name]", "", scripted("shadow/limits")},
		{"shadow/host-mounts", in + "hostmounts_linux.go", "return w.hostMount(from) != w.hostMount(to)", "return false", scripted("shadow/host_mounts")},
		{"shadow/host-space", in + "hostmounts_linux.go", "!c.Path.Exists() || c.Path.Handle != \"\" {", "true {", scripted("shadow/host_mounts")},
		{"shadow/copy-differs", in + "changes_linux.go", "w.judgeCopies(0)", "", scripted("shadow/host_mounts")},
		{"shadow/left-behind", in + "moves_linux.go", "if s.IsDir() && m.anyoneIn(s.Name) {", "if false {", scripted("shadow/limits")},
		{"shadow/redirects", in + "changes_linux.go", "			walk(fresh)", "", scripted("shadow/moved_parent/into-place")},
		{"shadow/hard-links", in + "hardlinks_linux.go", "all = w.relink(s, l.absolute(other)) && all", "_ = other", idioms},
		{"shadow/parted-links", in + "hardlinks_linux.go", "w.differ(linksParted, s.Name)", "", scripted("shadow/limits")},
		{"shadow/sqlite-log-kept", in + "sqlite_linux.go", "if s.spoiled || changed ||", "if s.spoiled || changed && false ||", scripted("shadow/sqlite_reader")},
		{"shadow/sqlite-reader-only", in + "sqlite_linux.go", " || !w.hasOpenToRead(r.call.PID, database)", "", scripted("shadow/sqlite_reader")},
		{"shadow/forget-follows-no-link", "watch/files/sys_linux.go", ", Resolve: unix.RESOLVE_NO_SYMLINKS}", "}", scripted("shadow/sqlite_reader")},
		{"shadow/keyrings", in + "listen_linux.go", "w.keyrings(),", "", scripted("shadow/beyond_root")},
		{"shadow/other-names-reread", in + "reading_linux.go", "if l.isReadWhole() || r.linked {", "if l.isReadWhole() {", scripted("shadow/large_layer")},
	}
}
