package manifest

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const (
	head   = "subject: s.sh\nrewrite: {STATE: /live/state}\n"
	oneLeg = "legs: [{run: x}]\n"
)

func testEnv(name string) (string, bool) {
	value, ok := map[string]string{
		"HOME": "/home/u", "APP_HOME": "/srv/app", "EMPTY": "", "SPACED": "a b", "WILD": "/srv/[x]*", "TILDE": "~/x",
	}[name]
	return value, ok
}

func parseText(text string) (*Manifest, error) {
	return parse("legate.yaml", "/proj", []byte(text), testEnv)
}

func mustParse(t *testing.T, text string) *Manifest {
	t.Helper()
	m, err := parseText(text)
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return m
}

func testVars(m *Manifest) *Vars {
	destinations := map[string]string{}
	for _, r := range m.Rewrite {
		destinations[r.Name] = "/box" + r.Live
	}
	return m.Vars("/box/subject", "/box", destinations)
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, want, got any, more ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(more,
		cmpopts.IgnoreUnexported(Manifest{}, Matcher{}),
		cmpopts.EquateEmpty(),
		cmp.Transformer("source", (*regexp.Regexp).String))...); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

var ignoreLines = cmp.FilterPath(func(p cmp.Path) bool { return strings.HasSuffix(p.Last().String(), "Line") }, cmp.Ignore())

func TestEveryKey(t *testing.T) {
	text := readFile(t, "testdata/full.yaml")
	m := mustParse(t, text)
	world := World{Stubs: []Stub{
		{Name: "systemctl", Rules: []StubRule{{Exit: 3, Stdout: "inactive", Line: 30}}, Line: 30},
		{Name: "rsync", Rules: []StubRule{{Line: 31}}, Line: 31},
	}}
	same(t, &Manifest{
		Path: "legate.yaml", Dir: "/proj", SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(text))),
		Subject: Subject{
			Path: "/proj/bin/collect.py", Root: "/proj", RootGiven: true, Include: []string{"_*.py", "lib/**"}, Data: []string{"conf/**"},
			Module: "collect", Interpreter: []string{"python3", "-u"}, Language: "python", Line: 5,
		},
		Rewrite: []Rewrite{
			{Name: "SNAPSHOT_PATH", Live: "/srv/app/data/snapshot.json", Line: 14},
			{Name: "CACHE_DIR", Live: "/srv/app/cache", SeedLive: true, Busy: true, Line: 15},
			{Name: "REGIONS", Live: "/home/u/régions du nord.csv", SeedPath: "/proj/seeds/regions.csv", Line: 16},
		},
		Protect: []Protect{
			{Path: "/srv/app/data/held", Line: 20},
			{Path: "/srv/app/data/snapshot.json.*", Glob: true, Line: 21},
			{Path: "/srv/app/archive", Except: []string{"*.log"}, StampsOnly: true, Line: 22},
		},
		DryRunFlags: []string{"--dry-run", "-n"}, RefuseFlags: []string{"--pin", "--force"},
		Fence: "shadow", Writable: []string{"/proj/build"}, Sockets: []string{"/proj/run/db.sock"},
		World:   world,
		Env:     []Var{{"APP_HOME", "${APP_HOME}"}, {"SCRATCH", "$SANDBOX/scratch"}},
		PassEnv: []string{"AWS_PROFILE"}, Secrets: []string{"API_TOKEN"},
		Scrub:    Scrub{Keys: []string{"generated_at"}, Patterns: []*regexp.Regexp{regexp.MustCompile(`\d+ms`)}},
		OuterEnv: []string{"APP_HOME", "HOME"},
	}, m, cmpopts.IgnoreFields(Manifest{}, "Legs"))
	same(t, []string{"/proj/golden/dry.txt"}, m.Goldens())
	same(t, []string{"/proj/seeds/regions.csv"}, m.Seeds())

	const snapshot = "/box/srv/app/data/snapshot.json"
	first := m.Legs[0].Expand(testVars(m))
	same(t, Leg{
		Name: "writes a snapshot", Line: 42, Kind: Run, Linger: time.Second, World: world,
		Argv: []string{"python3", "/box/subject", "--retries", "010", "--force-colour", "yes"},
		Env:  []Var{{"APP_HOME", "/srv/app"}, {"SCRATCH", "/box/scratch"}, {"LEVEL", "debug"}},
		Dir:  "/box/scratch", Stdin: "$5 for debug\n", Timeout: 90 * time.Second, Tags: []string{"smoke"}, Network: new(false), Isolated: true,
		Expect: Expect{
			Exit: []int{0, 2}, ExitLine: 53,
			Stdout: &Matcher{
				Contains: []string{snapshot}, NotContains: []string{"Traceback", "1.10"},
				Matches: []*regexp.Regexp{regexp.MustCompile(`^wrote \d+`)}, Line: 54,
			},
			Stderr: &Matcher{Empty: new(true), Line: 4},
			Files: []FileCheck{
				{Path: snapshot, Line: 59, Matcher: &Matcher{
					JSON:    map[string]any{"schema": json.Number("3"), "id": json.Number("9007199254740993")},
					HasJSON: true, Mode: new(uint32(0o644)), Line: 59,
				}},
				{Path: "/box/srv/app/cache/*.tmp", Glob: true, Line: 60, Matcher: &Matcher{Exists: new(false), Line: 60}},
			},
			Calls:  []CallCheck{{"systemctl", &Matcher{Equals: new("reload app\n"), Line: 62}, 62}},
			Writes: &Writes{Line: 63},
		},
	}, first)
	same(t, 56, first.Expect.Stdout.LineOf("not_contains"))

	var rest []string
	for _, leg := range m.Legs[1:] {
		rest = append(rest, fmt.Sprintf("%s|%s|%s|%s|%v", leg.Kind, leg.Name, leg.Import, leg.Expect.Refused, leg.Timeout))
	}
	same(t, []string{
		`shell|python3 "$SUBJECT" test -s "$SNAPSHOT_PATH"|||30s`,
		"import|import|||30s",
		"compare|python3 $SUBJECT --dry-run|||30s",
		"run|python3 $SUBJECT --pin||refused_flag|30s",
	}, rest)
}

func TestSmallestManifest(t *testing.T) {
	m := mustParse(t, "subject: bin/s.sh\nprotect: /live\nlegs: [{run: [echo, a b]}]")
	same(t, Subject{Path: "/proj/bin/s.sh", Root: "/proj/bin", Line: 1}, m.Subject)
	same(t, [][]string{{"auto"}, {"--dry-run"}, {"--pin"}}, [][]string{{m.Fence}, m.DryRunFlags, m.RefuseFlags})
	same(t, Leg{
		Name: "echo 'a b'", Line: 3, Kind: Run, Argv: []string{"echo", "a b"}, Dir: "/proj", Timeout: 2 * time.Minute, Linger: time.Second,
		Expect: Expect{Exit: []int{0}, ExitLine: 3},
	}, m.Legs[0].Expand(testVars(m)))
}

func TestSpellings(t *testing.T) {
	m := mustParse(t, `
subject: {path: s.pl, language: node, interpreter: .venv/bin/python}
rewrite: {$state: /live}
allow_flags: [--pin]
dry_run_flags: []
legs:
  - run: [x, yes, 010, 1.10, ~, null, 1e3, 0x1F, 2024-01-01, ""]
    timeout: 0.5
    expect:
      files: {a: {mode: 644}, b: {mode: "0644"}, c: {mode: 0o644}, d: {mode: 0644}}
      stdout: {json: [null, true, yes, "1", 1.10, 1e999, 2024-01-01]}
      stderr: {json: null}`)
	same(t, "javascript", m.Subject.Language)
	same(t, []string{"/proj/.venv/bin/python"}, m.Subject.Interpreter)
	same(t, "state", m.Rewrite[0].Name)
	same(t, 0, len(m.RefuseFlags)+len(m.DryRunFlags))
	leg := m.Legs[0].Expand(testVars(m))
	same(t, []string{"x", "yes", "010", "1.10", "~", "null", "1e3", "0x1F", "2024-01-01", ""}, leg.Argv)
	same(t, 500*time.Millisecond, leg.Timeout)
	for _, file := range leg.Expect.Files {
		same(t, uint32(0o644), *file.Matcher.Mode)
	}
	same(t, []any{nil, true, "yes", "1", json.Number("1.10"), json.Number("1e999"), "2024-01-01"}, leg.Expect.Stdout.JSON)
	same(t, &Matcher{HasJSON: true}, leg.Expect.Stderr, ignoreLines)
}

func TestDefaultsMergeByKey(t *testing.T) {
	m := mustParse(t, head+`
defaults:
  env: {A: a, B: b}
  expect: {exit: 1, stdout: {empty: true}, stderr: {empty: true}, files: {x: {exists: true}, y: {exists: true}}}
legs:
  - {run: one, env: {A: $A+$B}, expect: {stdout: {contains: hi}, files: {y: {exists: false}}}}
  - {run: two}
  - {run: three, expect: {refused: names_protected}}`)
	vars := testVars(m)
	one, two := m.Legs[0].Expand(vars), m.Legs[1].Expand(vars)
	empty, present := &Matcher{Empty: new(true)}, &Matcher{Exists: new(true)}
	same(t, []Var{{"B", "b"}, {"A", "a+b"}}, one.Env)
	same(t, Expect{
		Exit: []int{1}, Stdout: &Matcher{Contains: []string{"hi"}}, Stderr: empty,
		Files: []FileCheck{{Path: "/proj/x", Matcher: present}, {Path: "/proj/y", Matcher: &Matcher{Exists: new(false)}}},
	}, one.Expect, ignoreLines)
	same(t, []Var{{"A", "a"}, {"B", "b"}}, two.Env)
	same(t, Expect{
		Exit: []int{1}, Stdout: empty, Stderr: empty,
		Files: []FileCheck{{Path: "/proj/x", Matcher: present}, {Path: "/proj/y", Matcher: present}},
	}, two.Expect, ignoreLines)
	same(t, Expect{Exit: []int{0}, Refused: "names_protected"}, m.Legs[2].Expect, ignoreLines)
}

func TestAsPeopleSaveThem(t *testing.T) {
	const plain = "subject: café 🙂/s.sh\nprotect: [/live]\nlegs:\n  - shell: |\n      a\n      b\n    timeout: 5\n"
	const asJSON = "\t{\n\t\"$schema\": \"x\",\n\t\"subject\":\t\"caf\\u00e9 \\ud83d\\ude42\\/s.sh\",\"protect\":[\"/live\"],\n\t\"legs\":[{\"shell\":\"a\\nb\\n\",\"timeout\":5}]}"
	wide := func(order binary.AppendByteOrder, text string) string {
		var b []byte
		for _, unit := range utf16.Encode([]rune(text)) {
			b = order.AppendUint16(b, unit)
		}
		return string(b)
	}
	crlf := strings.ReplaceAll(plain, "\n", "\r\n")
	for name, text := range map[string]string{
		"CRLF":             crlf,
		"CR":               strings.ReplaceAll(plain, "\n", "\r"),
		"BOM":              "\ufeff" + plain,
		"UTF-16LE":         wide(binary.LittleEndian, "\ufeff"+crlf),
		"UTF-16BE":         wide(binary.BigEndian, "\ufeff"+plain),
		"UTF-16, no BOM":   wide(binary.LittleEndian, plain),
		"document markers": "# note\n---\n" + plain + "---\n# no more\n",
		"YAML 1.2":         "%YAML 1.2\n---\n" + plain,
		"stray tabs":       "\t\n\t# a\n" + strings.NewReplacer("legs:\n", " \t\nlegs:\t# b\n  \t# c\n", "timeout: 5\n", "timeout: 5\n\t\n    \t# d\n\t").Replace(plain),
		"no final newline": strings.TrimSuffix(plain, "\n"),
		"empty sections":   plain + "env:\n  # A: b\nstubs:\nwritable:\n",
		"merge keys":       "x-a: &a {timeout: 5}\nx-b: &b {timeout: 9, shell: x}\n" + strings.Replace(plain, "timeout: 5", "<<: [*a, *b]", 1),
		"JSON":             asJSON,
		"JSON in UTF-16":   wide(binary.LittleEndian, "\ufeff"+asJSON),
	} {
		t.Run(name, func(t *testing.T) {
			same(t, mustParse(t, plain), mustParse(t, text), ignoreLines, cmpopts.IgnoreFields(Manifest{}, "SHA256"))
		})
	}
}

func TestFind(t *testing.T) {
	t.Chdir(t.TempDir())
	find := func(path string) string {
		found, err := Find(path)
		if err != nil {
			return err.Error()
		}
		return found
	}
	holds(t, find(""), "legate.yaml: cannot read the manifest: no such file")
	writeFile(t, "legate.yml", "")
	same(t, "legate.yml", find(""))
	same(t, "other.yaml", find("other.yaml"))
	writeFile(t, "sub/legate.json", "")
	same(t, "sub/legate.json", find("sub"))
	must(t, os.Symlink("legate.yml", "legate.yaml"))
	same(t, "legate.yaml", find(""))
	writeFile(t, "legate.json", "")
	holds(t, find(""), "more than one manifest here: legate.yaml, legate.json")
	same(t, "legate.json", find("legate.json"))
}

func TestLoadFromDisk(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	m, err := Load(writeFile(t, "./sub/legate.yaml", head+oneLeg), testEnv)
	must(t, err)
	same(t, []string{"./sub/legate.yaml", dir + "/sub"}, []string{m.Path, m.Dir})

	must(t, syscall.Mkfifo("fifo", 0o600))
	must(t, os.Truncate(writeFile(t, "huge", ""), maxBytes+1))
	for path, want := range map[string]string{
		"missing": "no such file",
		"fifo":    "not a regular file",
		"huge":    "limit of 16 MiB",
		writeFile(t, "a.json", "{\n \"a\": 1,\n}"): "a.json:3:1: invalid JSON",
		writeFile(t, "b.json", "\n"):               "the manifest is empty",
	} {
		_, err := Load(path, testEnv)
		holds(t, fmt.Sprint(err), want)
	}
}

func holds(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("want %q in:\n%.2000s", want, got)
	}
}
