package expect

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/reports"
)

type matcher = manifest.Matcher

// outcome renders what Check returns: "" for a pass.
func outcome(result Result, err error) string {
	var text string
	for _, f := range result.Failures {
		text += fmt.Sprintf("%s|%s|%s|%s|%s\n", f.Check, f.Message, f.Expected, f.Actual, f.Diff)
	}
	if err != nil {
		text += "error: " + err.Error()
	}
	return text
}

// wantOutcome checks for a pass if want is "", and otherwise for text that holds want.
func wantOutcome(t *testing.T, got, want string) {
	t.Helper()
	if (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func checkStdout(m matcher, text string, opts Options) (Result, error) {
	return Check(manifest.Expect{Stdout: &m}, Observed{Stdout: strings.NewReader(text)}, opts)
}

func matching(pattern string) matcher {
	return matcher{Matches: []*regexp.Regexp{regexp.MustCompile(pattern)}}
}

func holding(subset string) matcher {
	m := matcher{HasJSON: true}
	decoder := json.NewDecoder(strings.NewReader(subset))
	decoder.UseNumber()
	if err := decoder.Decode(&m.JSON); err != nil {
		panic(err)
	}
	return m
}

func TestExit(t *testing.T) {
	wantOutcome(t, outcome(Check(manifest.Expect{Exit: []int{0, 2}}, Observed{Exit: 2}, Options{})), "")
	for want, got := range map[string]Observed{
		"exit||0 or -1|1|":  {Exit: 1},
		"killed by SIGSEGV": {Exit: -1, Signal: "SIGSEGV"},
		"after 2s":          {TimedOut: true, Timeout: 2e9},
	} {
		wantOutcome(t, outcome(Check(manifest.Expect{Exit: []int{0, -1}}, got, Options{})), want)
	}
}

func TestMatchers(t *testing.T) {
	for _, c := range []struct {
		m          matcher
		text, want string
	}{
		{matcher{Equals: new("hi\n")}, "hi\n", ""},
		{matcher{Equals: new("hi\n")}, "ho\n", "-hi\n+ho\n"},
		{matcher{Equals: new("hi")}, "hi\n", "final newline"},
		{matcher{Equals: new("")}, "x", "+x"},
		{matcher{Contains: []string{"a", "b"}}, "ba", ""},
		{matcher{Contains: []string{"a", "b"}}, "a", "stdout contains|the text is not there|b|a|"},
		{matcher{NotContains: []string{"bad"}}, "good", ""},
		{matcher{NotContains: []string{"bad"}}, "one\na bad line\nthree", "|a bad line|"},
		{matcher{Empty: new(true)}, "", ""},
		{matcher{Empty: new(true)}, "\n", "not empty"},
		{matcher{Empty: new(false)}, "", "is empty"},
		{matching(`\d+ms`), "in 3ms", ""},
		{matching(`^ok$`), "ok\n", "(?m)"},
		{holding(`{"a":{"b":1},"l":[{"id":1e2}]}`), `{"z":0,"l":[{"id":100,"x":1}],"a":{"c":2,"b":1.0}}`, ""},
		{holding(`null`), "\ufeffnull\r\n", ""},
		{holding(`{"l":[{"id":1}]}`), `{"l":[{"id":"1"}]}`, "-l[0].id: 1\n+l[0].id: \"1\"\n"},
		{holding(`{"a":null}`), `{}`, "a is missing"},
		{holding(`{"l":[1]}`), `{"l":[1,2]}`, "l has length 2, not 1"},
		{holding(`{}`), `[]`, "the value differs"},
		{holding(`{"n":9007199254740993}`), `{"n":9007199254740992}`, "n differs"},
		{holding(`{"a":1}`), `{"a":2,"a":1}`, "a differs"},
		{holding(`{"a":1}`), "{\"a\":1}\n x", "line 2, column 2"},
		{holding(`{}`), "", "it is empty"},
	} {
		wantOutcome(t, outcome(checkStdout(c.m, c.text, Options{})), c.want)
	}
}

func TestEveryCheckIsCountedAndHasItsLine(t *testing.T) {
	want := manifest.Expect{
		Stderr: &matcher{Contains: []string{"a", "b"}, Line: 7},
		Calls:  []manifest.CallCheck{{Stub: "rsync", Matcher: &matcher{Equals: new("rsync -a\n")}}},
	}
	got := Observed{Stderr: strings.NewReader("a"), Calls: func(stub string) (output.Content, error) {
		return strings.NewReader(stub + " -a\n"), nil
	}}
	if result, err := Check(want, got, Options{}); err != nil || result.Passed != 3 || len(result.Failures) != 1 || result.Failures[0].Line != 7 {
		t.Errorf("%+v, %v", result, err)
	}
	got.Calls = nil
	wantOutcome(t, outcome(Check(want, got, Options{})), "error: cannot check calls rsync")
}

func TestNoFailureShowsPartOfASecret(t *testing.T) {
	secret := strings.Repeat("Q", 30)
	opts := Options{Masker: output.NewMasker(secret)}
	for pad := 0; pad < 2*shownSize; pad += 23 {
		filler := strings.Repeat("x", pad)
		text := `{"k":"` + filler + secret + "!" + secret + filler + `"}`
		for _, m := range []matcher{
			{Equals: new(filler + secret)}, {Contains: []string{filler + secret + "?" + filler}}, {NotContains: []string{"!", secret}},
			{Empty: new(true)}, matching("y"), holding(`{"k":1}`), {Golden: t.TempDir() + "/none"},
		} {
			if got := outcome(checkStdout(m, text, opts)); got == "" || strings.Contains(got, "QQ") {
				t.Fatalf("got %q", got)
			}
		}
	}
	wantOutcome(t, outcome(checkStdout(matcher{Equals: new("***")}, secret, opts)), "masked secret")
}

func TestStreamingSearchAgreesWithANaiveOne(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	filler := strings.Repeat("-", 2*chunkSize+50)
	for range 200 {
		needle := "needle"[:1+random.IntN(6)]
		at := random.IntN(3)*chunkSize + random.IntN(30)
		text := filler[:at] + needle[:len(needle)-random.IntN(2)] + filler[at:]
		if got, err := index(strings.NewReader(text), needle); err != nil || got != int64(strings.Index(text, needle)) {
			t.Fatalf("%q at %d: got %d, %v", needle, at, got, err)
		}
	}
	filler = filler[:chunkSize]
	for _, text := range []string{"ab1" + filler, filler + "ab1", filler + "\nab é"} {
		for _, expr := range []string{`^ab\d`, `^ab1$`, `ab\d$`, `(?m)^ab`, `ab\b`, `zz`} {
			pattern := regexp.MustCompile(expr)
			if got, err := match(strings.NewReader(text), pattern); err != nil || got != pattern.MatchString(text) {
				t.Errorf("%s: got %v, %v", expr, got, err)
			}
		}
	}
}

// repeated is endless text that takes no memory.
type repeated string

func (r repeated) ReadAt(p []byte, _ int64) (int, error) {
	for n := 0; n < len(p); {
		n += copy(p[n:], r)
	}
	return len(p), nil
}

func TestLongOutputIsNeverHeld(t *testing.T) {
	stdout := io.NewSectionReader(repeated(strings.Repeat("x", 4096)), 0, 200<<20)
	m := matching(`y\d`)
	m.Contains, m.NotContains, m.Equals, m.HasJSON = []string{"y"}, []string{"y"}, new("x"), true
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result, err := Check(manifest.Expect{Stdout: &m}, Observed{Stdout: stdout}, Options{})
	runtime.ReadMemStats(&after)
	if result.Passed != 2 || len(result.Failures) != 3 || !errors.Is(err, errJSONLimit) {
		t.Error(outcome(result, err))
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 8<<20 {
		t.Errorf("allocated %d bytes", allocated)
	}
}

func TestUnreadableOutputIsNoPass(t *testing.T) {
	for _, size := range []int64{9, 2 * chunkSize} {
		m := matching(`^x*$`)
		m.NotContains = []string{"y"}
		result, err := Check(manifest.Expect{Stdout: &m}, Observed{Stdout: io.NewSectionReader(strings.NewReader("x"), 0, size)}, Options{})
		if result.Passed != 1 || !errors.Is(err, output.ErrShrank) {
			t.Errorf("%d bytes: %+v, %v", size, result, err)
		}
	}
}

func TestWrites(t *testing.T) {
	for _, c := range []struct{ globs, writes, want string }{
		{"", "", ""},
		{"", "created:/a/lock", "no writes|created /a/lock"},
		{"/a/*.log", "modified:/a/x.log", ""},
		{"/a/*.log", "created:/a/b/x.log", "/a/b/x.log"},
		{"/a/b", "deleted:/a/b/c/d", ""},
		{"/a/b", "created:/a/bc", "/a/bc"},
		{"/a/b/*.log", "created:/a created:/a/b created:/a/b/x.log", ""},
		{"/a/b/*.log", "created:/a/b", "created /a/b"},
		{"/a/b/*.log", "metadata:/a/b created:/a/b/x.log", "|metadata /a/b|"},
	} {
		got := Observed{Writes: []reports.Change{}}
		for _, write := range strings.Fields(c.writes) {
			kind, path, _ := strings.Cut(write, ":")
			got.Writes = append(got.Writes, reports.Change{Path: path, Change: reports.ChangeKind(kind)})
		}
		wantOutcome(t, outcome(Check(manifest.Expect{Writes: &manifest.Writes{Globs: strings.Fields(c.globs)}}, got, Options{})), c.want)
	}
	wantOutcome(t, outcome(Check(manifest.Expect{Writes: &manifest.Writes{}}, Observed{}, Options{})), "error: cannot check writes")
}

func BenchmarkPassingLeg(b *testing.B) {
	want := manifest.Expect{Stdout: &matcher{Contains: []string{"hi"}}}
	paths := output.NewNormaliser("/tmp/box", "$SANDBOX")
	b.ReportAllocs()
	for b.Loop() {
		stdout := output.NewSpool("")
		fmt.Fprintln(stdout, "hi")
		result, err := Check(want, Observed{Stdout: stdout}, Options{})
		if _, _, errDigest := output.Digest(stdout, paths); result.Passed != 2 || err != nil || errDigest != nil {
			b.Fatal(result, err, errDigest)
		}
	}
}
