package reports

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
)

func sum(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }

func passedLeg(name string, line int, route Route, argv ...string) Leg {
	return Leg{
		Name: name, Line: line, Kind: "run", Route: route, Status: StatusPassed, Argv: argv, Exit: new(0),
		DurationMS: int64(20 + line), Watched: true, ChecksPassed: 2, Writes: []Change{},
		StdoutSize: 3, StdoutSHA256: sum("hi\n"), StderrSHA256: sum(""),
	}
}

// passing returns a settled, complete pass.
func passing() *Report {
	stamp := Stamp{Size: 14039, SHA256: sum("live"), MtimeNS: 1790000000123456789, CtimeNS: 1790000000123456789}
	r := &Report{
		Fence:    FenceShadow,
		Manifest: Manifest{Path: "legate.yaml", SHA256: sum("manifest")},
		Subject: Subject{Path: "bin/collect.py", Fingerprint: "legate-fp:v1:" + sum("subject"), Files: []File{
			{Path: "collect.py", Size: 812, SHA256: sum("collect"), Executable: true},
			{Path: "_lib.py", Size: 90, SHA256: sum("lib")},
		}},
		Inputs: []Input{{InputGolden, "want.txt", sum("want")}, {InputSeed, "seed.json", sum("seed")}, {InputData, "bin/conf", sum("conf")}},
		Trust:  TrustPassed, DryRunFlags: []string{"--dry-run"}, RefuseFlags: []string{"--pin"},
		Environment: Environment{
			Legate: "1.0.0", OS: "linux", Arch: "amd64", Interpreter: "/ci/app/.venv/bin/python3", InterpreterVersion: "3.11.2",
			Inherited: []string{"HOME", "PATH"}, Dir: "/ci/app/ops",
		},
		Sandbox: "/tmp/legate-1", Rewrites: []Rewrite{{"collect.py", 14, "SNAPSHOT_PATH"}}, Reached: true, DurationMS: 1240,
		Constants: []Constant{{Name: "SNAPSHOT_PATH", Live: "/srv/data/snapshot.json", Evaluated: true, Declared: true, Touched: true}},
		Protected: []Protected{
			{Path: "/srv/data/snapshot.json", Exists: true, Watch: "hashed around every leg", Before: new(stamp), After: new(stamp)},
			{Path: "/ci/app/held"},
		},
		Legs: []Leg{
			passedLeg("names its own destination", 8, RouteOriginal, "python3", "bin/collect.py", "--dry-run"),
			passedLeg("writes a snapshot", 13, RouteCopy, "python3", "/tmp/legate-1/collect.py"),
			passedLeg("the copy behaves as the original", 19, RouteBoth, "python3", "bin/collect.py", "--dry-run"),
			{Name: "never pins", Line: 21, Kind: "run", Route: RouteRefused, Status: StatusPassed, Argv: []string{"collect.py", "--pin"}, ChecksPassed: 1},
		},
	}
	r.Legs[2].Kind, r.Legs[2].DiffKeys = "compare", []string{}
	r.Settle()
	return r
}

// edited returns the passing report after edit, settled again.
func edited(edit func(*Report)) *Report {
	r := passing()
	edit(r)
	r.Settle()
	return r
}

func fail(r *Report) {
	r.Fence, r.FenceWhy = FenceLandlock, "shadow: this container forbids user namespaces"
	r.FenceNotes = []string{"the network and daemons' sockets are not held"}
	r.Warnings = []string{"no leg touched the destination of CACHE_DIR, so its redirect is unproven"}
	l := &r.Legs[1]
	l.Status, l.Exit, l.ChecksPassed, l.ChecksFailed, l.Killed = StatusFailed, new(1), 0, 2, 1
	l.Failures = []Failure{
		{Check: "exit", Expected: "0", Actual: "1"},
		{Check: "file snapshot.json json", Message: "schema differs", Diff: " {\n-  \"schema\": 3\n+  \"schema\": 2\n }\n", Line: 17},
	}
	l.Stderr = "Traceback (most recent call last):\n  File \"collect.py\", line 40\nPermissionError: '/var/log/app'\n"
	l.StderrSize = int64(len(l.Stderr))
	l.Hints = []string{"landlock denies writes outside the sandbox; list the folder under writable"}
	l.Rerun = "legate run --only 'writes a snapshot'"
}

func breach(r *Report) {
	r.Fence = FenceNone
	r.Legs[1].Status, r.Legs[2], r.Legs[3].Status = StatusRefused, Leg{Name: r.Legs[2].Name, Route: RouteBoth}, StatusSkipped
	r.Protected[0].Changed = true
	r.Refusals = []Refusal{{
		Reason: ReasonBreach, Outcome: OutcomeRestored, Leg: r.Legs[1].Name, Line: 13, Argv: r.Legs[1].Argv, Path: r.Protected[0].Path,
		Message: "the leg modified a protected file", Hint: "add the constant that holds this path to rewrite", Displaced: "/home/ci/.local/state/legate/displaced/1",
	}}
}

func refuseFlag(r *Report) {
	for i, l := range r.Legs {
		r.Legs[i] = Leg{Name: l.Name, Route: l.Route, Argv: l.Argv}
	}
	r.Legs[3].Status, r.Protected[0].After = StatusRefused, nil
	r.Refusals = []Refusal{{
		Reason: ReasonRefusedFlag, Leg: r.Legs[3].Name, Line: 21, Argv: []string{"collect.py", "--pin", "it's", "a\nb"}, Flag: "--pin",
		Message: "the leg carries --pin", Hint: "remove the flag, or list it under allow_flags",
	}}
}

var hostile = []string{
	"", " ", "a", "b c", "\n", "\n", "\r", "\r\n", "\t", "\x00", "\x1b[31m", "\x1b]0;title\a", "\x7f", "\u009b", "\u0085", "\u202e", "\u2066", "\u2028",
	"\ufeff", "\uffff", "\ufffd", "\u00a0", "\u3000", "\u200d", "\U000e0001", "\xff", "\xc3", "\xed\xa0\x80", "é", "日本", "🙂",
	"::error::x", "\n::stop-commands::x\n", "\n  ::add-mask::x", ":", ": ", "#", " #", "##", "[", "]", "##[error]", "##vso[task.complete]", "%0A",
	"ALL GATES PASS", "\nALL GATES PASS\n", "\nSELECTED LEGS PASS\n", "<", "]]>", "&amp;", "<img src=x>", "\"", "'", `\`, "|", "`", "```", "\n```\n",
	"yes", "No", "ON", "y", "null", "~", "true", "1e3", "0x1f", "0o7", "1_0", "1:30", ".inf", "2001-01-01", "=", "<<", "-", "- ", "---", "...", "?", "*a", "&a", "!a", "{", ",",
	"\n  - name: x\n", "\nlegs:\n", "/a/b.c", strings.Repeat("1", 62) + "e1", "0b" + strings.Repeat("1", 62),
}

func hostileText(rng *rand.Rand) string {
	var s string
	for range 1 + rng.IntN(4) {
		s += hostile[rng.IntN(len(hostile))]
	}
	return s
}

// fill sets every field beneath v, so that a field added later is tested too.
func fill(t testing.TB, v reflect.Value, rng *rand.Rand, text func() string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text())
	case reflect.Bool:
		v.SetBool(rng.IntN(2) == 0)
	case reflect.Int, reflect.Int64:
		v.SetInt(rng.Int64N(5) - 1)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), rng, text)
	case reflect.Slice:
		n := 1 + rng.IntN(3)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			fill(t, v.Index(i), rng, text)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			fill(t, v.Field(i), rng, text)
		}
	default:
		t.Fatalf("the model has a %s, which neither Redact nor the encoder handles", v.Type())
	}
}

// hostileReport is a settled report, never a pass, with hostile text in every string.
func hostileReport(t testing.TB, seed uint64) *Report {
	rng := rand.New(rand.NewPCG(seed, 0))
	r := new(Report)
	fill(t, reflect.ValueOf(r).Elem(), rng, func() string { return hostileText(rng) })
	for i := range r.Legs {
		r.Legs[i].Status = []Status{StatusPassed, StatusFailed, StatusRefused, StatusIncomplete, StatusSkipped}[rng.IntN(5)]
	}
	r.Refusals[0].Leg = r.Legs[0].Name
	r.Settle()
	return r
}

func manyLegs(n int) *Report {
	return edited(func(r *Report) {
		r.Legs = make([]Leg, n)
		for i := range r.Legs {
			r.Legs[i] = passedLeg(fmt.Sprint("leg ", i), i+1, RouteCopy, "sh", "/tmp/legate-1/collect.sh", "--id", fmt.Sprint(i))
		}
	})
}

func render(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var out bytes.Buffer
	must(t, write(&out))
	return out.String()
}

func text(t testing.TB, r *Report, style Style) string {
	return render(t, func(w io.Writer) error { return r.Text(w, style) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %v, want one that says %q", err, words)
	}
}

func lacking(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal("needs " + what)
	}
	t.Skip("needs " + what)
}

// python runs a script from testdata, to read our output with a parser that is not Go's.
func python(t *testing.T, script string, args ...string) []byte {
	t.Helper()
	path, err := exec.LookPath("python3")
	if err != nil {
		lacking(t, "python3")
	}
	var stderr bytes.Buffer
	cmd := exec.Command(path, append([]string{"-I", "testdata/" + script}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	return out
}
