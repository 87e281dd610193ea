package main_test

func manifestMutants() []mutant {
	const manifest, expect = "gate/internal/manifest/", "gate/internal/expect/"
	return []mutant{
		{"manifest/slip-in-a-path", manifest + "slips.go", "return !s.certain", "d.problems = nil; return true", scripted("manifest/slips")},
		{"manifest/folded-text", "gate/internal/engine/admit.go", "r.Warn(r.Manifest.Warnings...)", "", scripted("manifest/folded")},
		{"manifest/continued-line", manifest + "folds.go", "backslashes%2 == 1", "backslashes < 0", scripted("manifest/folded")},
		{"manifest/check-needs-its-stub", manifest + "decode_leg.go", "d.checkNames(&leg)", "", suspect{"./" + manifest, "^TestEachMistakeIsOneProblem$"}},
		{"expect/unrecorded-is-no-pass", expect + "expect.go", `c.unchecked(label, m.Line, errors.New(key+" were not recorded"))`, "", suspect{"./" + expect, "^TestWhatWasNotRecordedIsNoPass$"}},
	}
}
