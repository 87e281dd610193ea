package reports

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func onlyFirst(r *Report) {
	r.Selection = Selection{Only: []string{"names*"}, Legs: []string{r.Legs[0].Name}}
	for i := range r.Legs[1:] {
		r.Legs[1+i] = Leg{Name: r.Legs[1+i].Name}
	}
}

func TestVerdict(t *testing.T) {
	for name, c := range map[string]struct {
		edit    func(*Report)
		exit    int
		partial bool
	}{
		"pass":                      {func(*Report) {}, 0, false},
		"fail":                      {fail, 1, false},
		"refusal outranks failure":  {func(r *Report) { breach(r); r.Legs[0].Status = StatusFailed }, 2, false},
		"refusal without a leg":     {func(r *Report) { r.Refusals = []Refusal{{Reason: ReasonUntrusted}} }, 2, false},
		"refused leg alone":         {func(r *Report) { r.Legs[0].Status = StatusRefused }, 2, false},
		"failure outranks error":    {func(r *Report) { fail(r); r.Errors = []Problem{{Message: "x"}} }, 1, false},
		"error":                     {func(r *Report) { r.Errors = []Problem{{Message: "x"}} }, 3, false},
		"leg could not start":       {func(r *Report) { r.Legs[0].Status = StatusIncomplete }, 3, false},
		"unknown status":            {func(r *Report) { r.Legs[0].Status = "fine" }, 3, false},
		"flake":                     {func(r *Report) { r.Legs[0].Flaky = true }, 1, false},
		"passed, but timed out":     {func(r *Report) { r.Legs[0].TimedOut = true }, 1, false},
		"passed, but has a failure": {func(r *Report) { r.Legs[0].Failures = []Failure{{}} }, 1, false},
		"no legs":                   {func(r *Report) { r.Legs = nil }, 3, false},
		"leg never ran":             {func(r *Report) { r.Legs[1].Status = "" }, 3, false},
		"subject not reached":       {func(r *Report) { r.Reached = false }, 3, false},
		"unexplained change":        {func(r *Report) { r.Protected[0].Changed = true }, 3, false},
		"digests disagree":          {func(r *Report) { r.Protected[0].After.SHA256 = sum("x") }, 3, false},
		"busy change":               {func(r *Report) { r.Protected[0].Changed, r.Protected[0].Busy = true, true }, 0, false},
		"digest never compared":     {func(r *Report) { r.Digest = DigestNotReached }, 3, false},
		"selection":                 {func(r *Report) { onlyFirst(r); r.Reached = false }, 0, true},
		"selected leg never ran":    {func(r *Report) { onlyFirst(r); r.Selection.Legs = r.legNames() }, 3, true},
		"empty selection":           {func(r *Report) { onlyFirst(r); r.Selection.Legs, r.Legs[0].Status = nil, "" }, 3, true},
		"update":                    {func(r *Report) { r.Selection.Update = true }, 0, true},
		"update, not reached":       {func(r *Report) { r.Selection.Update, r.Reached = true, false }, 3, true},
		"unchecked":                 {func(r *Report) { r.Unchecked = []string{"expect.writes"} }, 0, true},
		"SIGINT":                    {func(r *Report) { r.Interrupted = "SIGINT" }, 130, false},
		"SIGTERM":                   {func(r *Report) { r.Interrupted = "SIGTERM" }, 143, false},
		"SIGHUP":                    {func(r *Report) { r.Interrupted = "SIGHUP" }, 3, false},
		"breach, then SIGINT":       {func(r *Report) { breach(r); r.Interrupted = "SIGINT" }, 2, false},
		"failure, then SIGINT":      {func(r *Report) { fail(r); r.Interrupted = "SIGINT" }, 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := edited(c.edit)
			if r.ExitCode() != c.exit || r.Complete == c.partial {
				t.Errorf("exit %d (%s), complete %v; want exit %d, complete %v", r.ExitCode(), r.Verdict, r.Complete, c.exit, !c.partial)
			}
			out, last := text(t, r, Style{}), "\nALL GATES PASS\n"
			if c.partial {
				last = "\nSELECTED LEGS PASS\n"
			}
			if strings.HasSuffix(out, last) != (c.exit == 0) || c.exit != 0 && strings.Contains(out, "PASS") {
				t.Errorf("the text disagrees with exit %d:\n%s", c.exit, out)
			}
			once := render(t, r.YAML)
			if r.Settle(); render(t, r.YAML) != once {
				t.Error("a second Settle changed the report")
			}
		})
	}
	if code := new(Report).ExitCode(); code != 3 {
		t.Errorf("an unsettled report exits %d", code)
	}
}

func TestPassingLegsKeepNoOutput(t *testing.T) {
	r := edited(func(r *Report) { r.Legs[0].Stdout, r.Legs[0].Stderr = "live data", "live data" })
	if strings.Contains(render(t, r.YAML), "live data") {
		t.Error("a passing leg's output is in the report")
	}
}

func TestRedactReachesEveryString(t *testing.T) {
	filled := func() *Report {
		r := new(Report)
		fill(t, reflect.ValueOf(r).Elem(), rand.New(rand.NewPCG(1, 1)), func() string { return "a hunter2 b" })
		return r
	}
	original := filled()
	masked := *original
	masked.Redact(func(s string) string { return strings.ReplaceAll(s, "hunter2", "***") })
	if diff := cmp.Diff(filled(), original); diff != "" {
		t.Errorf("Redact wrote to memory that it shared:\n%s", diff)
	}

	left := map[string]bool{}
	eachString(reflect.ValueOf(&masked), reflect.StructField{}, func(field reflect.StructField, v reflect.Value) {
		if strings.Contains(v.String(), "hunter2") {
			left[field.Name] = true
		}
	})
	want := map[string]bool{}
	for name := range strings.FieldsSeq("SHA256 StdoutSHA256 StderrSHA256 Fingerprint Verdict Fence Trust Digest Kind Reason Outcome Change Route Status") {
		want[name] = true
	}
	if diff := cmp.Diff(want, left); diff != "" {
		t.Errorf("only digests and fixed words may go unmasked:\n%s", diff)
	}
}

func eachString(v reflect.Value, field reflect.StructField, visit func(reflect.StructField, reflect.Value)) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.String:
		visit(field, v)
	case reflect.Slice:
		for i := range v.Len() {
			eachString(v.Index(i), field, visit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			eachString(v.Field(i), v.Type().Field(i), visit)
		}
	}
}
