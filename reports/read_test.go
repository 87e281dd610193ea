package reports

import (
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gopkg.in/yaml.v3"

	"github.com/legate-ci/legate/reports/internal/inert"
)

func readText(t *testing.T, content string) (*Report, error) {
	path := filepath.Join(t.TempDir(), "report.yaml")
	must(t, os.WriteFile(path, []byte(content), 0o644))
	return Read(path)
}

func TestYAMLRoundTrip(t *testing.T) {
	for seed := range uint64(400) {
		r := hostileReport(t, seed)
		out := render(t, r.YAML)
		got, err := decode([]byte(out))
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, out)
		}
		eachString(reflect.ValueOf(r), reflect.StructField{}, func(field reflect.StructField, v reflect.Value) {
			if field.Tag.Get("prose") != "" {
				v.SetString(inert.UTF8(v.String()))
			}
		})
		if len(r.Errors) == 0 {
			r.Errors = nil
		}
		if !reflect.DeepEqual(r, got) {
			t.Fatalf("seed %d:\n%s", seed, cmp.Diff(r, got))
		}
	}
}

// Read into untyped values, the two encoders must agree on every key, type and omission.
func TestYAMLAgreesWithTheLibrary(t *testing.T) {
	// The library cannot read back its own block for text that starts with white space.
	failed := edited(func(r *Report) { fail(r); r.Legs[1].Failures[1].Diff = "-a\n+b\n" })
	all := []*Report{{}, passing(), failed, edited(breach), edited(onlyFirst), edited(func(r *Report) { r.Selection.Only = []string{"x"} })}
	for _, s := range hostile {
		if !strings.Contains(s, "\n") {
			all = append(all, &Report{Sandbox: s, DryRunFlags: []string{s}, Manifest: Manifest{Path: s}})
		}
	}
	for _, r := range all {
		theirs, err := yaml.Marshal(r)
		must(t, err)
		var want, got any
		must(t, yaml.Unmarshal(theirs, &want))
		must(t, yaml.Unmarshal([]byte(render(t, r.YAML)), &got))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestYAMLQuotesWhatOlderReadersWouldConvert(t *testing.T) {
	for _, s := range []string{"yes", "No", "ON", "off", "y", "null", "~", "1e3", "1_0", "1:30", "0644", ".inf", "2001-01-01", "=", "<<", strings.Repeat("1", 64)} {
		if out := render(t, (&Report{Sandbox: s}).YAML); !strings.Contains(out, `sandbox: "`+s+`"`) {
			t.Errorf("%s is not quoted", s)
		}
	}
}

func TestEmptyAndAbsentLists(t *testing.T) {
	out := render(t, passing().YAML)
	for words, want := range map[string]int{"refusals: []": 1, "failures: []": 4, "writes: []": 3, "diff_keys: []": 1, "exit: 0": 3} {
		if got := strings.Count(out, words); got != want {
			t.Errorf("%q appears %d times, want %d", words, got, want)
		}
	}
	r, err := readText(t, out)
	must(t, err)
	if again := render(t, r.YAML); again != out {
		t.Error(cmp.Diff(out, again))
	}
}

// The sample is never regenerated: it stands for the reports that users have kept.
func TestVersion1Opens(t *testing.T) {
	r, err := Read("testdata/version1")
	must(t, err)
	must(t, r.checkSettled())
	l := r.Legs[1]
	if r.Verdict != VerdictFail || r.Fence != FenceLandlock || len(r.Subject.Files) != 2 || *l.Exit != 1 || l.Failures[1].Line != 17 ||
		r.Protected[0].Before.CtimeNS != 1790000000123456789 || !strings.HasPrefix(l.Stderr, "Traceback") {
		t.Errorf("%+v", r)
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	whole := strings.TrimSuffix(render(t, edited(fail).YAML), "\n")
	for n := range len(whole) {
		if n%7 != 0 && whole[n] != '\n' && n < len(whole)-100 {
			continue
		}
		if _, err := decode([]byte(whole[:n])); err == nil {
			t.Fatalf("a report cut after %q opens", whole[max(0, n-40):n])
		}
	}
}

func TestReadRefuses(t *testing.T) {
	good := render(t, passing().YAML)
	bomb := "a: &a [x, x, x, x, x, x, x, x, x]\n"
	for c := 'b'; c < 'm'; c++ {
		bomb += string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+", ", 9) + "]\n"
	}
	for _, c := range []struct{ content, want string }{
		{"", "empty"},
		{"---\n", "not a legate report"},
		{"\x00\x01", "not a legate report"},
		{text(t, passing(), Style{}), "not a legate report"},
		{"version: 1\nsubject: a.py\nlegs: []\n", "not a legate report"},
		{strings.Replace(good, "version: 1\n", "version: 2\n", 1), `version is "2"`},
		{strings.Replace(good, "verdict: pass", "verdict: fine", 1), "not a verdict"},
		{strings.Replace(good, "exit: 0", "exit: none", 1), "damaged"},
		{good + "verdict: fail\n", "already defined"},
		{good + "---\n" + good, "more than one"},
		{good + bomb, "aliases"},
		{good + "a: &a [*a]\n", "nested"},
		{good + "a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), "nested"},
		{good + strings.Repeat("a: 1\n", 2000), "keys"},
		{good + "#" + strings.Repeat(" ", maxSize), "16 MiB"},
		{"version: 1\nverdict: pass\ncounts: {}\nlegs: [" + strings.Repeat("{},", maxLegs+1) + "]", "50,000 legs"},
		{strings.Replace(good, "\nlegs:\n", "\nlegs:\n"+strings.Repeat("  - {}\n", maxLegs), 1), "50,000 legs"},
	} {
		_, err := readText(t, c.content)
		wantError(t, err, c.want)
	}
	fifo := filepath.Join(t.TempDir(), "fifo")
	must(t, syscall.Mkfifo(fifo, 0o644))
	_, err := Read(fifo)
	wantError(t, err, "not a regular file")
	_, err = Read(t.TempDir())
	wantError(t, err, "report.yaml: no such file")
}

func TestReadToleratesUnknownFieldsAndAliases(t *testing.T) {
	r, err := readText(t, "later: &a {b: 1}\nagain: *a\n"+strings.ReplaceAll(render(t, passing().YAML), "    status:", "    mood: fine\n    status:"))
	must(t, err)
	if diff := cmp.Diff(render(t, passing().YAML), render(t, r.YAML)); diff != "" {
		t.Error(diff)
	}
}

func TestALargeReportOfOurOwnOpens(t *testing.T) {
	r := manyLegs(1100)
	for i := range r.Legs {
		r.Legs[i].Status, r.Legs[i].Stdout = StatusFailed, strings.Repeat("x", 16<<10)+"\n  - name: x\nlegs:\n"
	}
	r.Settle()
	out := render(t, r.YAML)
	got, err := readText(t, out)
	must(t, err)
	if len(out) <= maxSize || render(t, got.YAML) != out {
		t.Errorf("a report of %d bytes did not read back", len(out))
	}
	wantError(t, (&Report{Legs: make([]Leg, maxLegs+1)}).YAML(io.Discard), "50,000 legs")
}

func TestExcerptsBeyondTheBudgetAreLeftOutAloud(t *testing.T) {
	r := edited(fail)
	lean := r.withExcerptsWithin(10)
	if lean.Legs[1].excerptSize() != 0 || len(lean.Legs[1].Failures) != 2 || len(lean.Warnings) != len(r.Warnings)+1 {
		t.Errorf("%+v", lean)
	}
	if diff := cmp.Diff(edited(fail), r); diff != "" {
		t.Error(diff)
	}
}

func BenchmarkYAML1000Legs(b *testing.B) {
	r := manyLegs(1000)
	b.Run("ours", func(b *testing.B) {
		for b.Loop() {
			must(b, r.YAML(io.Discard))
		}
	})
	b.Run("yaml.v3", func(b *testing.B) {
		for b.Loop() {
			must(b, yaml.NewEncoder(io.Discard).Encode(r))
		}
	})
}

func TestReadPointsFromTheOtherFilesToTheYAML(t *testing.T) {
	for _, name := range []string{textName, junitName} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(textMark+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), "only report.yaml") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
