package main_test

func effectsMutants() []mutant {
	const in = "gate/internal/"
	judged := func(test string) suspect { return suspect{"./" + in + "judge", "^" + test + "$"} }
	young := suspect{"./" + in + "tamper", "^TestAYoungStamp"}
	return []mutant{
		{"state/dry-run", in + "judge/writes.go", "result.Route == legs.Original", "false", scripted("effects/state$")},
		{"state/overlap", in + "preflight/overlap.go", "g.Watched.Overlaps(", "g.Protected.Overlaps(", scripted("effects/state_overlap/shadow")},
		{"effects/undeclared", in + "judge/effects.go", "if len(stray) == 0 {", "if true {", scripted("effects/warnings")},
		{"effects/other-path", in + "judge/subject.go", "if len(e.Others) > 0 {", "if false {", scripted("effects/warnings")},
		{"effects/young-stamp", in + "tamper/tree.go", " && !was.young", "", young},
		{"effects/young-copy", in + "tamper/tamper.go", "if settled {", "if settled || true {", young},
		{"difference/no-failure", in + "judge/leg.go", " && !o.AfterDifference:", ":", judged("TestLeg")},
		{"difference/hidden-write", in + "judge/effects.go", "if d.MayHideWrite &&", "if false &&", judged("TestADifferenceThatMayHideAWriteIsNoPass")},
		{"try/lent-paths", in + "try/try.go", "err == nil {\n\t\t\treturn config.Load", "err == nil && false {\n\t\t\treturn config.Load", scripted("effects/try")},
		{"against/fail-on-diff", in + "engine/against.go", "FailOnDiff && len(found) > 0", "FailOnDiff && false", scripted("effects/against")},
		{"against/no-state-in-reports", in + "engine/against.go", "if live[d.What] {", "if live[d.What] && false {", scripted("effects/against")},
		{"state/not-deployed", in + "subject/subject.go", "return covered && state != own", "return covered && state != own && false", scripted("effects/state_not_deployed")},
		{"state/among-logs", in + "config/paths.go", "if g.amongLogs != nil {", "if false {", scripted("effects/logs")},
		{"effects/stand-in", in + "judge/effects.go", "if len(standIns) == 0 {", "if true {", scripted("effects/stand_in_state")},
	}
}
