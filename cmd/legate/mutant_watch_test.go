package main_test

func watchMutants() []mutant {
	const in, files = "gate/internal/", "watch/files/"
	watched := func(test string) suspect { return suspect{"./watch", "^" + test + "$"} }
	copied := func(test string) suspect { return suspect{"./watch/files", "^" + test + "$"} }
	noLayer := scripted("effects/state_no_layer/none")
	return []mutant{
		{"holes/found", files + "holes.go", "all := extents(src, size)\n\tskipZeros := hidesHoles(src, all)", "all, skipZeros := []extent{{0, size, false}}, false", watched("TestHolesAreKept")},
		{"holes/made-again", files + "holes.go", "if e.start < old.Size &&", "if old.Size < 0 &&", watched("TestHolesAreKept")},
		{"coarse/young", files + "stamp.go", "return unit + Tick", "return Tick", copied("TestYoung")},
		{"coarse/wait", "watch/watch.go", "w.last.Outwait()", "", watched("TestOverwriteOnACoarseClockIsSeen")},
		{"coarse/link", in + "capture/changed.go", "target != link.target", `target == ""`, suspect{"./" + in + "capture", "^TestRelinkWithTheSameStamp$"}},
		{"seed/hard-links", files + "copy.go", "s.Links > 1", "false", copied("TestCopyIsFaithful")},
		{"seed/database", files + "copy.go", "case isDatabase(src, s):", "case false:", copied("TestCrashedDatabaseIsRecoveredOnlyInTheCopy")},
		{"seed/access", files + "copy_metadata.go", "ownerErr != nil && c.Live", "false", copied("TestCopyOfAnothersFile")},
		{"seed/link-needs-layer", in + "workspace/seeds.go", "if w.traits.HasLayer {", "if true {", scripted("effects/seed_faithful/none")},
		{"seed/link-not-protected", in + "workspace/seeds.go", "\t\treturn false\n\t}\n\tw.linked", "\t}\n\tw.linked", scripted("effects/seed_faithful/shadow")},
		{"node/too-old", "rewrite/internal/javascript/programs/node-start.cjs", ">= 14", ">= 0", suspect{"./rewrite/internal/javascript", "^TestOldNodeRunsNoCopy$"}},
		{"detect/launcher", "rewrite/detect.go", `python != "" {`, `python == "?" {`, suspect{"./rewrite", "^TestLanguageAndInterpreter$"}},
		{"fault/link-missed", "watch/internal/protect/layout.go", "files.IsFault(err)", "false", scripted("fault/link_unread/readlink")},
		{"fault/state-is-not-absent", in + "workspace/realstate.go", "files.IsFault(there.Err)", "false", scripted("fault/state_unread")},
		{"recover/armed-for-services", in + "engine/guard.go", "check = g.watch.CheckMeanwhile", "check = g.watch.Check", scripted("fault/killed_in_restore")},
		{"state/needs-disposable", in + "preflight/state.go", "!opts.Disposable", "false", noLayer},
		{"state/fresh-for-each-sandbox", in + "engine/state.go", "r.stateUser == w {", "r.stateUser != nil {", noLayer},
		{"state/real-dry-run", in + "judge/state.go", "if route != legs.Original {", "if true {", noLayer},
		{"state/record-stays-open", "watch/watch.go", " || w.state != nil && w.state.dirty", "", watched("TestRecoverPutsStateBack")},
		{"state/seed-spares-protected", "watch/state.go", "w.set.Overlaps(top); ok", "w.set.Overlaps(top); ok && false", watched("TestSeedRemovesNothingThatCannotComeBack")},
	}
}
