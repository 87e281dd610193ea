package reports

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

// threeShards splits the passing report, and lets edit change the second shard.
func threeShards(edit func(*Report)) []*Report {
	shards := make([]*Report, 3)
	for n := range shards {
		shards[n] = edited(func(r *Report) {
			r.Selection.Shard = &Shard{n + 1, 3}
			for i, l := range r.Legs {
				if i%3 == n {
					r.Selection.Legs = append(r.Selection.Legs, l.Name)
				} else {
					r.Legs[i] = Leg{Name: l.Name}
				}
			}
			if n == 1 {
				edit(r)
			}
		})
	}
	return shards
}

func TestMergeRebuildsTheWholeRun(t *testing.T) {
	unreached := func(r *Report) {
		r.Reached, r.Constants[0] = false, Constant{Name: "SNAPSHOT_PATH", Live: r.Constants[0].Live}
		r.Warnings = []string{"no leg touched the destination of SNAPSHOT_PATH"}
	}
	s := threeShards(unreached)
	merged, err := Merge(s[2], s[0], s[1])
	must(t, err)
	if diff := cmp.Diff(render(t, edited(func(r *Report) { r.Sandbox = "" }).YAML), render(t, merged.YAML)); diff != "" {
		t.Error(diff)
	}
	if m := Verify(merged, present()); len(m) > 0 {
		t.Error(m)
	}
	if diff := cmp.Diff(threeShards(unreached), s); diff != "" {
		t.Errorf("Merge changed its arguments:\n%s", diff)
	}
}

func TestMergeWithAShardMissing(t *testing.T) {
	s := threeShards(func(*Report) {})
	merged, err := Merge(s[0], s[2])
	must(t, err)
	if merged.ExitCode() != 3 || merged.Complete || merged.Errors[0].Message != "missing shard 2/3" || len(Verify(merged, present())) == 0 {
		t.Errorf("%+v", merged)
	}
	_, err = Merge(merged, s[1])
	wantError(t, err, "itself a merge")
}

func TestMergeKeepsTheWorseNews(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*Report)
		exit int
		also func(*Report) bool
	}{
		"weaker fence":     {func(r *Report) { r.Fence = FenceNone }, 0, func(r *Report) bool { return r.Fence == FenceNone }},
		"trust skipped":    {func(r *Report) { r.Trust = TrustSkipped }, 0, func(r *Report) bool { return r.Trust == TrustSkipped }},
		"unchecked":        {func(r *Report) { r.Unchecked = []string{"x"} }, 0, func(r *Report) bool { return !r.Complete }},
		"update":           {func(r *Report) { r.Selection.Update = true }, 0, func(r *Report) bool { return !r.Complete }},
		"tag":              {func(r *Report) { r.Selection.Tags = []string{"x"} }, 0, func(r *Report) bool { return !r.Complete }},
		"failure":          {fail, 1, func(r *Report) bool { return r.Counts == Counts{Passed: 3, Failed: 1} }},
		"breach":           {breach, 2, func(r *Report) bool { return r.Protected[0].Changed && len(r.Protected) == 2 }},
		"interrupted":      {func(r *Report) { r.Interrupted = "SIGTERM" }, 3, nil},
		"leg in no shard":  {func(r *Report) { r.Legs[1].Status, r.Selection.Legs = "", nil }, 3, nil},
		"manifest unread":  {func(r *Report) { *r = Report{Selection: r.Selection, Errors: []Problem{{Message: "x"}}} }, 3, nil},
		"refused at entry": {func(r *Report) { *r = Report{Selection: r.Selection, Refusals: []Refusal{{Reason: ReasonUntrusted}}} }, 2, nil},
	} {
		merged, err := Merge(threeShards(c.edit)...)
		if err != nil || merged.ExitCode() != c.exit || c.also != nil && !c.also(merged) {
			t.Errorf("%s: %v, %+v", name, err, merged)
		}
	}
}

func TestMergeJudgesTheEvidenceOfAllShards(t *testing.T) {
	mistyped := func(r *Report) { r.Constants[0].Declared, r.Constants[0].Others = false, []string{"/srv/other"} }
	for exit, edit := range map[int]func(*Report){2: mistyped, 3: func(r *Report) { r.Reached = false }} {
		shards := threeShards(edit)
		if merged, err := Merge(shards...); err != nil || merged.ExitCode() != 0 {
			t.Errorf("with evidence in other shards: %v, %+v", err, merged)
		}
		edit(shards[0])
		edit(shards[2])
		if merged, err := Merge(shards...); err != nil || merged.ExitCode() != exit {
			t.Errorf("with none, want exit %d: %v, %+v", exit, err, merged)
		}
	}
}

func TestShardsThatDoNotFit(t *testing.T) {
	for want, edit := range map[string]func(*Report){
		"manifest: differs":    func(r *Report) { r.Manifest.SHA256 = sum("x") },
		"subject fingerprint":  func(r *Report) { r.Subject.Fingerprint = "" },
		"golden file want.txt": func(r *Report) { r.Inputs[0].SHA256 = sum("x") },
		"legs: they are not":   func(r *Report) { r.Legs = r.Legs[:3] },
		"split the gate":       func(r *Report) { r.Selection.Shard.Count = 4 },
		"1/3 is given twice":   func(r *Report) { r.Selection.Shard.Index = 1 },
		"no shard 7/3":         func(r *Report) { r.Selection.Shard.Index = 7 },
		"not of a shard":       func(r *Report) { r.Selection.Shard = nil },
	} {
		_, err := Merge(threeShards(edit)...)
		wantError(t, err, want)
	}
	shards := threeShards(fail)
	shards[1].Verdict = VerdictPass
	_, err := Merge(shards...)
	wantError(t, err, "come to fail")
	_, err = Merge()
	wantError(t, err, "no report")
}
