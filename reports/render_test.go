package reports

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestGoldenRenderings(t *testing.T) {
	moved := edited(func(r *Report) {
		fail(r)
		r.Subject.Files[1].SHA256, r.Subject.Fingerprint = sum("edit"), "legate-fp:v1:"+sum("edit")
	})
	for name, got := range map[string]string{
		"pass.txt":    text(t, passing(), Style{}),
		"verbose.txt": text(t, passing(), Style{Verbose: true}),
		"quiet.txt":   text(t, edited(onlyFirst), Style{Quiet: true}),
		"effects.txt": text(t, edited(withEffects), Style{}),
		"effects.xml": render(t, edited(withEffects).JUnit),
		"effects.md":  render(t, edited(withEffects).Summary),
		"fail.txt":    text(t, edited(fail), Style{}),
		"breach.txt":  text(t, edited(breach), Style{}),
		"flag.txt":    text(t, edited(refuseFlag), Style{}),
		"breach.xml":  render(t, edited(breach).JUnit),
		"fail.md":     render(t, edited(fail).Summary),
		"fail.github": render(t, func(w io.Writer) error { return edited(fail).Annotations(w, "/ci/app") }),
		"compare.txt": render(t, func(w io.Writer) error { return Compare(passing(), moved).Text(w, Style{}) }),
	} {
		path := filepath.Join("testdata", name)
		if *update {
			must(t, os.WriteFile(path, []byte(got), 0o644))
		}
		want, err := os.ReadFile(path)
		must(t, err)
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

var (
	ownColor      = regexp.MustCompile(`\x1b\[(0|1|2|3[1236]|1;3[123])m`)
	ownAnnotation = regexp.MustCompile(`(?m)^::(error|warning) (file=[^,:\n]+,line=\d+,)?title=legate [^,:\n]*::`)
	hashCommand   = regexp.MustCompile(`##[a-zA-Z]*\[`)
)

// harm names what a terminal, a runner or a script would act on in out.
func harm(out string) string {
	if !utf8.ValidString(out) {
		return "bytes that are not UTF-8"
	}
	for line := range strings.SplitSeq(out, "\n") {
		control := strings.ContainsFunc(line, func(r rune) bool {
			return r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		})
		if control || strings.HasPrefix(strings.TrimSpace(line), "::") || strings.Contains(line, "##") && hashCommand.MatchString(line) ||
			strings.Contains(line, "ALL GATES PASS") || strings.Contains(line, "SELECTED LEGS PASS") {
			return fmt.Sprintf("%q", line)
		}
	}
	return ""
}

func TestNoRenderingLetsTextAct(t *testing.T) {
	for _, raw := range []string{"\x1b[31m", "\r", "\u202e", "\xff", " ::error::x", "a##vso[b]", "ALL GATES PASS"} {
		if harm(raw) == "" {
			t.Fatalf("the check misses %q", raw)
		}
	}
	for seed := range uint64(150) {
		r := hostileReport(t, seed)
		plain := text(t, r, Style{Verbose: true})
		annotations := render(t, func(w io.Writer) error { return r.Annotations(w, "") })
		if len(ownAnnotation.FindAllString(annotations, -1)) != strings.Count(annotations, "\n") {
			t.Fatalf("seed %d: a line is not one annotation:\n%s", seed, annotations)
		}
		for name, out := range map[string]string{
			"text":        plain,
			"colour":      ownColor.ReplaceAllString(text(t, r, Style{Color: true}), ""),
			"yaml":        render(t, r.YAML),
			"junit":       render(t, r.JUnit),
			"summary":     render(t, r.Summary),
			"annotations": ownAnnotation.ReplaceAllString(annotations, "annotation "),
			"comparison":  render(t, func(w io.Writer) error { return Compare(r, hostileReport(t, seed+1)).Text(w, Style{}) }),
			"verify":      fmt.Sprint(Verify(r, Present{})),
		} {
			if found := harm(out); found != "" {
				t.Fatalf("seed %d: %s holds %s", seed, name, found)
			}
		}
	}
}

func TestColourAddsNothingButColour(t *testing.T) {
	r := edited(fail)
	coloured, plain := text(t, r, Style{Color: true}), text(t, r, Style{})
	if coloured == plain || ownColor.ReplaceAllString(coloured, "") != plain {
		t.Errorf("%q", coloured)
	}
}

func TestSanitize(t *testing.T) {
	const honest = "naïve 日本語 🙂\tstd::vector a[0] ## heading\nsecond line\n"
	if got := Sanitize(honest); got != honest {
		t.Errorf("honest text became %q", got)
	}
	if got, want := SanitizeLine("::a\n\x1b##[b]\xff"), `\::a\n\x1b##\[b]\xff`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	rng := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		raw := hostileText(rng)
		if got := Sanitize(raw); harm(got) != "" || Sanitize(got) != got {
			t.Fatalf("%q became %q", raw, got)
		}
	}
}

func TestSummaryKeepsTextOutOfMarkdown(t *testing.T) {
	out := render(t, edited(func(r *Report) {
		fail(r)
		r.Legs[0].Name = "a|b <img src=x> [c](http://d) www.e.com *f* `g`"
		r.Legs[1].Stderr = "````\n<img src=y>\n"
	}).Summary)
	const cell = "| <code>a&#124;b &#60;img src=x&#62; &#91;c&#93;&#40;http&#58;//d&#41; www&#46;e.com &#42;f&#42; &#96;g&#96;</code> |"
	if !strings.Contains(out, cell) || !strings.Contains(out, "\n`````text\n--- FAIL") {
		t.Error(out)
	}
}

func TestGitHubLimits(t *testing.T) {
	r := manyLegs(5000)
	for i := range r.Legs {
		r.Legs[i].Status, r.Legs[i].Stdout = StatusFailed, strings.Repeat("`", 16<<10)
		r.Legs[i].Name += strings.Repeat("<", 300)
	}
	r.Settle()
	if out := render(t, r.Summary); len(out) > 512<<10 || !strings.Contains(out, "The table leaves out") {
		t.Errorf("the summary has %d bytes, and ends %q", len(out), out[len(out)-100:])
	}
	if n := strings.Count(render(t, func(w io.Writer) error { return r.Annotations(w, "") }), "\n"); n != 10 {
		t.Errorf("%d annotations", n)
	}
}

func TestJUnitReadByPython(t *testing.T) {
	type junitCase struct{ Name, Result string }
	named := func(r *Report) {
		for i, name := range []string{"a", "a (2)", "a", `##[x] <&"`} {
			r.Legs[i].Name = name
		}
	}
	empty := new(Report)
	empty.Settle()
	all := []*Report{
		edited(named),
		edited(func(r *Report) { named(r); fail(r); r.Legs[2].Status, r.Legs[3].Status = StatusIncomplete, "" }),
		empty,
		edited(func(r *Report) { r.Legs, r.Refusals = r.Legs[1:2], []Refusal{{Reason: ReasonSubjectChanged}} }),
	}
	want := [][]junitCase{
		{{"a", "passed"}, {"a (2)", "passed"}, {"a (3)", "passed"}, {`##[x] <&"`, "passed"}},
		{{"a", "passed"}, {"a (2)", "failure"}, {"a (3)", "error"}, {`##[x] <&"`, "skipped"}},
		{{"legate run", "error"}},
		{{"writes a snapshot", "passed"}, {"legate run", "error"}},
	}
	for seed := range uint64(100) {
		all = append(all, hostileReport(t, seed))
	}
	dir, paths := t.TempDir(), make([]string, len(all))
	for i, r := range all {
		paths[i] = filepath.Join(dir, fmt.Sprint(i, ".xml"))
		must(t, os.WriteFile(paths[i], []byte(render(t, r.JUnit)), 0o644))
	}
	var got [][]junitCase
	must(t, json.Unmarshal(python(t, "read_junit.py", paths...), &got))
	if diff := cmp.Diff(want, got[:len(want)]); diff != "" {
		t.Error(diff)
	}
	for i, cases := range got {
		names, red := map[string]bool{}, false
		for _, c := range cases {
			names[c.Name], red = true, red || c.Result == "error" || c.Result == "failure"
		}
		if len(names) != len(cases) || red == (all[i].Verdict == VerdictPass) {
			t.Errorf("report %d, %s: %q", i, all[i].Verdict, cases)
		}
	}
}

func BenchmarkWrite10000Legs(b *testing.B) {
	r := manyLegs(10_000)
	folder, err := Clear(b.TempDir())
	must(b, err)
	b.ReportAllocs()
	for b.Loop() {
		must(b, folder.Write(r))
	}
}

func BenchmarkClearAndWriteOneLeg(b *testing.B) {
	r, dir := manyLegs(1), b.TempDir()
	for b.Loop() {
		folder, err := Clear(dir)
		must(b, err)
		must(b, folder.Write(r))
	}
}
