package reports

import (
	"fmt"
	"strings"
	"testing"
)

func present() Present {
	r := passing()
	return Present{ManifestSHA256: r.Manifest.SHA256, Fingerprint: r.Subject.Fingerprint, Files: r.Subject.Files, Inputs: r.Inputs, Legs: r.legNames()}
}

// wantMismatch expects one that says want, or none at all if want is empty.
func wantMismatch(t *testing.T, got []Mismatch, want string) {
	t.Helper()
	if (want == "") != (len(got) == 0) || !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %v, want %q", got, want)
	}
}

func TestVerify(t *testing.T) {
	for want, edit := range map[string]func(*Report, *Present){
		"":                                    func(_ *Report, p *Present) { p.Inputs[2].SHA256, p.WeakestFence = sum("data"), FenceShadow },
		"verdict is fail":                     func(r *Report, _ *Present) { *r = *edited(fail) },
		"come to fail":                        func(r *Report, _ *Present) { r.Legs[0].Failures = []Failure{{}} },
		"come to refused":                     func(r *Report, _ *Present) { r.Refusals = []Refusal{{}} },
		"come to incomplete":                  func(r *Report, _ *Present) { r.Legs[0].Status = StatusSkipped },
		"counts 9 passed":                     func(r *Report, _ *Present) { r.Counts.Passed = 9 },
		"not complete: --only names*":         func(r *Report, _ *Present) { *r = *edited(onlyFirst); r.Complete = true },
		"partial run":                         func(r *Report, _ *Present) { r.Complete = false },
		"report's 3 are not the manifest's 4": func(r *Report, _ *Present) { r.Legs = r.Legs[:3]; r.Settle() },
		"none, which is weaker than landlock": func(r *Report, p *Present) { r.Fence, p.WeakestFence = FenceNone, FenceLandlock },
		"names no fence":                      func(r *Report, _ *Present) { r.Fence = "" },
		`"shadw" is not a fence`:              func(_ *Report, p *Present) { p.WeakestFence = "shadw" },
		"manifest: differs":                   func(_ *Report, p *Present) { p.ManifestSHA256 = sum("x") },
		"subject fingerprint":                 func(_ *Report, p *Present) { p.Fingerprint = "x" },
		"no fingerprint":                      func(r *Report, p *Present) { r.Subject.Fingerprint, p.Fingerprint = "", "" },
		"subject file _lib.py: differs":       func(_ *Report, p *Present) { p.Files[1].SHA256 = sum("x") },
		"subject file _lib.py: is gone":       func(_ *Report, p *Present) { p.Files = p.Files[:1] },
		"subject file new.py: is new":         func(_ *Report, p *Present) { p.Files = append(p.Files, File{Path: "new.py"}) },
		"collect.py: is no longer executable": func(_ *Report, p *Present) { p.Files[0].Executable = false },
		"golden file want.txt: differs":       func(_ *Report, p *Present) { p.Inputs[0].SHA256 = sum("x") },
		"seed file seed.json: differs":        func(_ *Report, p *Present) { p.Inputs[1].SHA256 = "" },
	} {
		r, now := passing(), present()
		edit(r, &now)
		wantMismatch(t, Verify(r, now), want)
	}
}

func TestCompare(t *testing.T) {
	moved := func(r *Report) {
		r.Environment.Dir, r.Environment.Interpreter = "/home/me/src/ops", "/home/me/src/.venv/bin/python3"
		r.Protected[1].Path, r.Manifest.Path, r.Subject.Path = "/home/me/src/held", "ops/legate.yaml", "ops/bin/collect.py"
		r.Sandbox, r.Legs[0].DurationMS, r.Legs[0].StdoutSHA256, r.Protected[0].Before.MtimeNS = "/tmp/legate-2", 999, sum("clock"), 1
	}
	for _, c := range []struct {
		edit           func(*Report)
		input, endings string
	}{
		{func(*Report) {}, "", ""},
		{func(r *Report) { r.Protected[1].Path = "/ci/app/held" }, "", ""},
		{func(r *Report) { r.Subject.Files[0].SHA256 = sum("x") }, "subject file collect.py", ""},
		{func(r *Report) { r.Inputs[2].SHA256 = sum("x") }, "data file bin/conf", ""},
		{func(r *Report) { r.Environment.Interpreter = "/usr/bin/python3" }, "interpreter: was", ""},
		{func(r *Report) { r.Environment.Inherited = []string{"PATH", "HOME", "TZ"} }, "only now: TZ", ""},
		{func(r *Report) { r.Protected[0].Before.SHA256, r.Protected[0].After.SHA256 = sum("x"), sum("x") }, "protected path /srv/data/snapshot.json", ""},
		{fail, "fence: was shadow", "leg writes a snapshot: was passed (exit 0), is now failed (exit 1;"},
		{func(r *Report) { r.Legs = r.Legs[:3] }, "", "leg never pins: was passed, is now absent"},
		{func(r *Report) { r.Refusals = []Refusal{{Reason: ReasonSubjectChanged}} }, "", "is now refused for subject_changed"},
	} {
		got := Compare(passing(), edited(func(r *Report) { moved(r); c.edit(r) }))
		wantMismatch(t, got.Inputs, c.input)
		wantMismatch(t, got.Endings, c.endings)
		if got.Reproduced() != (c.endings == "") {
			t.Errorf("reproduced is %v with %v", got.Reproduced(), got.Endings)
		}
	}
	failsIn := func(sandbox string) *Report {
		return edited(func(r *Report) { fail(r); r.Legs[1].Failures[1].Check = "file " + sandbox + "/snapshot.json json" })
	}
	wantMismatch(t, Compare(failsIn("/tmp/a"), failsIn("/tmp/b")).Endings, "")
}
