package judge_test

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/judge"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
)

func TestLeg(t *testing.T) {
	ran := func(route legs.Route, exit int, stderr string) *judge.Process {
		result := legs.Result{Launch: legs.Launch{Route: route}, Exit: exit, Duration: time.Second}
		return &judge.Process{Result: result, Stdout: strings.NewReader("out"), Stderr: strings.NewReader(stderr)}
	}
	failure, unknown := []reports.Failure{{Check: "exit"}}, []error{nil, errors.New("disk full")}
	for name, c := range map[string]struct {
		seen   judge.Observed
		status reports.Status
		stdout string
		hints  int
	}{
		"a pass keeps no output":          {judge.Observed{Last: ran(legs.Copy, 0, ""), Errors: []error{nil}}, reports.StatusPassed, "", 0},
		"a failed check":                  {judge.Observed{Last: ran(legs.Copy, 1, ""), Failures: failure}, reports.StatusFailed, "out", 0},
		"a check that was not made":       {judge.Observed{Last: ran(legs.Copy, 0, ""), Errors: unknown}, reports.StatusIncomplete, "out", 0},
		"a leg that never started":        {judge.Observed{Errors: unknown}, reports.StatusIncomplete, "", 0},
		"a failure outranks an error":     {judge.Observed{Failures: failure, Errors: unknown}, reports.StatusFailed, "", 0},
		"a failure after a difference":    {judge.Observed{Failures: failure, AfterDifference: true}, reports.StatusIncomplete, "", 0},
		"a pass after a difference":       {judge.Observed{AfterDifference: true}, reports.StatusPassed, "", 0},
		"a refusal outranks a failure":    {judge.Observed{Failures: failure, Refused: true}, reports.StatusRefused, "", 0},
		"the copy lacks a module":         {judge.Observed{Last: ran(legs.Copy, 1, "ModuleNotFoundError"), Failures: failure}, reports.StatusFailed, "out", 1},
		"the original lacks a module too": {judge.Observed{Last: ran(legs.Original, 1, "ModuleNotFoundError"), Failures: failure}, reports.StatusFailed, "out", 0},
	} {
		c.seen.Declared, c.seen.Fence = &manifest.Leg{Name: name}, legs.None
		if got := judge.Leg(c.seen); got.Status != c.status || got.Stdout != c.stdout || len(got.Hints) != c.hints {
			t.Errorf("%s: got %s, output %q and hints %q", name, got.Status, got.Stdout, got.Hints)
		}
	}
}

func TestHintsRestOnEvidence(t *testing.T) {
	for name, c := range map[string]struct {
		fence  legs.Fence
		stderr string
		effect reports.Effect
		want   string
	}{
		"the script's own fault":           {legs.Shadow, "ZeroDivisionError", reports.Effect{}, ""},
		"the same, under landlock":         {legs.Landlock, "ZeroDivisionError", reports.Effect{}, ""},
		"a denied write":                   {legs.Landlock, "sh: cannot create x: Permission denied", reports.Effect{}, "landlock denied"},
		"no name could be looked up":       {legs.Shadow, "curl: (6) Could not resolve host: x", reports.Effect{}, "only loopback"},
		"the same, with the network":       {legs.None, "curl: (6) Could not resolve host: x", reports.Effect{}, ""},
		"a blocked connection, in silence": {legs.Shadow, "", reports.Effect{Kind: reports.EffectConnection, Blocked: true}, "only loopback"},
		"a blocked socket":                 {legs.Shadow, "", reports.Effect{Kind: reports.EffectSocket, Blocked: true}, "under sockets"},
		"a socket that was reached":        {legs.Shadow, "", reports.Effect{Kind: reports.EffectSocket}, ""},
	} {
		got := strings.Join(judge.Leg(judge.Observed{
			Declared: &manifest.Leg{}, Fence: c.fence, Failures: []reports.Failure{{}}, Effects: []reports.Effect{c.effect},
			Last: &judge.Process{Stdout: strings.NewReader(""), Stderr: strings.NewReader(c.stderr)},
		}).Hints, "; ")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: the hints are %q", name, got)
		}
	}
}

func TestADifferenceThatMayHideAWriteIsNoPass(t *testing.T) {
	for _, hides := range []bool{false, true} {
		warnings, err := judge.Differences("leg", []legs.Difference{{Path: "/a", Message: "odd", MayHideWrite: hides}})
		if len(warnings) != 1 || (err != nil) != hides {
			t.Errorf("may hide a write: %t; got warnings %q and error %v", hides, warnings, err)
		}
	}
}

func TestRepeated(t *testing.T) {
	const passed, failed, incomplete = reports.StatusPassed, reports.StatusFailed, reports.StatusIncomplete
	for _, c := range []struct {
		runs  []reports.Status
		kept  int
		flaky bool
	}{
		{[]reports.Status{passed, passed}, 0, false},
		{[]reports.Status{passed, failed, failed}, 1, true},
		{[]reports.Status{failed, passed}, 0, true},
		{[]reports.Status{passed, incomplete}, 1, false},
	} {
		var got reports.Leg
		for i, status := range c.runs {
			got = judge.Repeated(got, reports.Leg{Status: status, Line: i})
		}
		if got.Line != c.kept || got.Flaky != c.flaky || got.Runs != len(c.runs) {
			t.Errorf("%v: kept run %d of %d, flaky %t", c.runs, got.Line, got.Runs, got.Flaky)
		}
	}
}

func TestWrites(t *testing.T) {
	protected, err := watch.NewSet([]watch.Path{{Path: "/no/app/db"}, {Path: "/no/spool", Except: []string{"*.tmp"}}})
	if err != nil {
		t.Fatal(err)
	}
	state, _ := watch.NewSet([]watch.Path{{Path: "/no/state"}})
	logs, _ := watch.NewSet([]watch.Path{{Path: "/no/state/logs/app"}})
	disk := fstest.MapFS{"no/app/db": {}}
	scene := judge.Scene{
		Gate: &config.Gate{Manifest: &manifest.Manifest{}, Protected: protected, Watched: protected, State: state, Logs: logs}, Host: disk, Left: disk,
		InSubject: func(path string) bool { return path == "/no/job.sh" },
	}
	dry := func(writes ...legs.Write) legs.Result {
		return legs.Result{Launch: legs.Launch{Route: legs.Original}, Writes: writes}
	}
	wrote := func(writes ...legs.Write) legs.Result { return legs.Result{Writes: writes} }
	for name, c := range map[string]struct {
		result  legs.Result
		listed  int
		refused string
	}{
		"nothing":                           {wrote(), 0, ""},
		"an unprotected file":               {wrote(legs.Write{Path: "/no/other", Change: "created"}), 1, ""},
		"an unprotected file, only opened":  {wrote(legs.Write{Path: "/no/other", Change: legs.Touched}), 0, ""},
		"a protected file, only opened":     {wrote(legs.Write{Path: "/no/app/db", Change: legs.Touched}), 1, "breach"},
		"two files of one protected folder": {wrote(legs.Write{Path: "/no/spool/a", Change: "created"}, legs.Write{Path: "/no/spool/b", Change: "created"}), 2, "breach"},
		"an exception":                      {wrote(legs.Write{Path: "/no/spool/a.tmp", Change: "created"}), 1, ""},
		"an exception that came and went":   {wrote(legs.Write{Path: "/no/spool", Change: legs.Touched, Dir: true}), 0, ""},
		"a link to a folder, above":         {wrote(legs.Write{Path: "/no/app", Change: "created"}), 1, "breach"},
		"state":                             {wrote(legs.Write{Path: "/no/state/a", Change: "created"}), 1, ""},
		"state, in a dry run":               {dry(legs.Write{Path: "/no/state/a", Change: "created"}), 1, "breach"},
		"a new log, in a dry run":           {dry(legs.Write{Path: "/no/state/logs", Change: "created", Dir: true}, legs.Write{Path: "/no/state/logs/app", Change: "created"}), 2, ""},
		"the subject":                       {wrote(legs.Write{Path: "/no/job.sh", Change: "modified"}), 1, "subject_changed"},
		"a rename onto a protected file":    {legs.Result{Moves: []legs.Move{{Path: "/no/app/db"}}}, 0, "breach"},
		"a rename of its folder":            {legs.Result{Moves: []legs.Move{{Path: "/no/app", Away: true}}}, 0, "breach"},
		"a rename elsewhere":                {legs.Result{Moves: []legs.Move{{Path: "/no/other", Away: true}}}, 0, ""},
	} {
		if changes, refusals := judge.Writes(scene, c.result); changes == nil || len(changes) != c.listed || reasons(refusals) != c.refused {
			t.Errorf("%s: listed %v, and refused for %q", name, changes, reasons(refusals))
		}
	}
}

func TestWatchedChanges(t *testing.T) {
	protected := []watch.Path{{Path: "/p"}}
	for name, c := range map[string]struct {
		change  watch.Change
		restore error
		want    string
	}{
		"a leg's, restored":     {watch.Change{Breach: true}, nil, "breach restored"},
		"a leg's, not restored": {watch.Change{Breach: true}, errors.New("disk full"), "breach unrestored"},
		"someone else's":        {watch.Change{}, nil, "outside_change"},
		"a busy path's":         {watch.Change{Busy: true}, nil, ""},
	} {
		c.change.Protected, c.change.Path = "/p", "/p"
		changes := []watch.Change{c.change}
		refusals := append(judge.Breaches(protected, legs.None, changes, watch.Restoration{Err: c.restore}), judge.OutsideChanges(protected, changes)...)
		got := reasons(refusals)
		if c.change.Breach && len(refusals) > 0 {
			got += " " + string(refusals[0].Outcome)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func reasons(refusals []reports.Refusal) string {
	var words []string
	for _, refusal := range refusals {
		words = append(words, string(refusal.Reason))
	}
	return strings.Join(words, " ")
}
