package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func withTop(line string) string  { return head + line + "\n" + oneLeg }
func withLeg(leg string) string   { return head + "legs:\n- " + leg + "\n" }
func withExpect(e string) string  { return withLeg("run: x\n  expect: " + e) }
func withRewrite(r string) string { return "subject: s\nrewrite: " + r + "\n" + oneLeg }
func withSubject(s string) string { return "subject: " + s + "\nprotect: /live\n" + oneLeg }

type mistake struct{ text, want string }

// mistakesOfShape are those that the schema must reject too.
var mistakesOfShape = []mistake{
	{withTop("protcet: [/x]"), "legate.yaml:3:1: unknown key \"protcet\" in the manifest\n  hint: did you mean \"protect\"?"},
	{withTop("dry-run-flags: [-n]"), `did you mean "dry_run_flags"?`},
	{withTop("fence: shadwo"), `did you mean "shadow"?`},
	{withTop("version: 2"), "3:10: version takes 1"},
	{withTop("allow_flags: [--force]"), "lifts nothing"},
	{withTop("dry_run_flags:"), "write []"},
	{withTop("protect: [{busy: true}]"), `has no "path"`},
	{withTop("protect: [{path: /x, watch: mtime}]"), "use one of: bytes, stamps"},
	{withTop("protect: [{path: /x, busy: maybe}]"), "busy takes true or false"},
	{withTop("protect: [null]"), "protect is empty"},
	{withTop("env: [A=1]"), "env takes a mapping, but has a list\n  hint: write each entry as"},
	{withTop("scrub: [at]"), "its keys are: keys, patterns"},
	{withTop("secrets: {TOKEN: x}"), "secrets takes a list"},
	{head + "leg: [{run: x}]", `did you mean "legs"?`},
	{"subjcet: s\nprotect: /x\n" + oneLeg, `did you mean "subject"?`},
	{withRewrite("{A: {path: /x}}"), `did you mean "live"?`},
	{withLeg("cmd: x"), `did you mean "run"?`},
	{withExpect("{stdout: {regex: x}}"), `did you mean "matches"?`},
	{withTop("env: {LEGATE_SANDBOX: x}"), "legate sets"},
	{withTop("secrets: [$TOKEN]"), "without $"},
	{withTop("stubs: {/bin/ls: {}}"), "name of a stub"},
	{withTop("defaults: {run: x}"), `unknown key "run" in defaults`},
	{withRewrite("{A.B: /x}"), "name of a constant"},
	{withRewrite("{SANDBOX: /x}"), "belongs to legate"},
	{withRewrite("{A: {live: /x, seed: true}}"), "`live` or a path"},
	{withRewrite("{}"), "protects nothing"},
	{withSubject("{root: .}"), `subject has no "path"`},
	{withSubject("{path: s, language: pyhton}"), `did you mean "python"?`},
	{"protect: /x\n" + oneLeg, "has no subject"},
	{head + "legs: []", "has no legs"},
	{head + "legs: {run: x}", "legs takes a list"},
	{"- a", "a manifest is a mapping"},
	{withLeg("echo hi"), "a leg is a mapping"},
	{withLeg("name: a"), "has no command"},
	{withLeg("{run: a, shell: b}"), "both run and shell"},
	{withLeg("run: []"), "run is an empty list"},
	{withLeg("run: [echo, a: b]"), "run takes text, but has a mapping"},
	{withLeg("import: false"), "code or true"},
	{withLeg("{run: x, stdout: {empty: true}}"), "belongs under a leg's `expect`"},
	{withLeg("{run: x, timeout: 0}"), "above zero"},
	{withLeg("{run: x, timeout: 5 minutes}"), "use units"},
	{withExpect("{exit: []}"), "empty list"},
	{withExpect("{exit: 256}"), "0 to 255"},
	{withExpect("{stdout: {}}"), "5:12: stdout checks nothing"},
	{withExpect("{stdout: }"), "stdout checks nothing"},
	{withExpect("{stdout: hi}"), "say how to compare"},
	{withExpect(`{stdout: {contains: ""}}`), "checks nothing"},
	{withExpect("{stdout: {not_contains: []}}"), "empty list"},
	{withExpect("{stdout: {exists: true}}"), "under `files`"},
	{withExpect("{files: {}}"), "files checks nothing"},
	{withExpect("{files: {a: {exists: false, contains: x}}}"), "nothing else to check"},
	{withExpect("{files: {a: {mode: rw-r--r--}}}"), "octal"},
	{withExpect("{writes: }"), "write []"},
	{withExpect("{refused: breach}"), "names_protected, refused_flag"},
	{withExpect("{refused: refused_flag, exit: 2}"), "exit would never be checked"},
}

var otherMistakes = []mistake{
	{"", "1:1: the manifest is empty"},
	{withTop("subject: t"), `3:1: the key "subject" is repeated; it is first on line 1`},
	{`{"subject": "a", "protect": "/x",` + "\n" + `  "legs": [{"run": "é", "nome": "x"}]}`, `2:25: unknown key "nome"`},
	{head + oneLeg + "---\na: b\n", "4:1: a second YAML document"},
	{head + "legs:\n\t- run: x\n", "4:1: this line is indented with a tab"},
	{head + "legs:\n  - run: x\n  - run: y\n   name: z\n  - run: z\n", "6:4: invalid YAML"},
	{withTop("protect: [${APP_HOME}/x]"), "3:1: invalid YAML: did not find expected ',' or ']'\n  hint: inside [ ] or { }, put a value with ${...} in quotes"},
	{withTop("protect:\n- *.db"), "4:1: invalid YAML"},
	{withTop("protect: *nope"), "3:1: invalid YAML: unknown anchor"},
	{withTop(`scrub: {patterns: ["\d"]}`), "use single quotes"},
	{withTop("fence:\u00a0none"), "no-break"},
	{"version:\u00a01\n\nsubject: s.sh\n", "no-break"},
	{"version:\u00a01\n# why\n\nsubject: s.sh\n", "no-break"},
	{withTop("# caf\xe9"), "3:6: the byte 0xe9 is not UTF-8"},
	{withTop("# \x1b"), "3:3: control character"},
	{"\xff\xfea\x00b", "not valid UTF-16"},
	{"```yaml\n" + head + oneLeg + "```\n", "Markdown"},
	{withLeg("shell: ! grep -q x f"), `4:10: YAML reads "!" as a tag`},
	{withLeg("run: !sh x"), "as a tag"},
	{withTop("x-a: &a [*a]"), "inside the value that it names"},

	// Each of these would guard a path other than the one that was meant.
	{withTop("protect:\n- /a\n  - /b"), "runs on into the next line"},
	{withTop("protect: /a, /b"), "put it in [ ]"},
	{withTop("protect:\n- |\n  /a"), "line break"},
	{withTop("protect: “/a”"), "curly quote"},
	{withTop("protect: $NOPE/x"), "3:10: the variable $NOPE is not set"},
	{withTop("protect: $EMPTY"), "expands to nothing"},
	{withTop("protect: $EMPTY/data"), "starts with $EMPTY, which is empty"},
	{withTop("protect: ~root/x"), "~ that is not expanded"},
	{withTop("protect: $TILDE"), "~ that is not expanded"},
	{withTop("protect: $STATE"), "the live path is $LIVE_STATE"},
	{withTop("env: {A: $SANDBOX}\nprotect: $A/../x"), `4:10: "$A/../x" depends on $SANDBOX`},
	{withTop("protect: /a/[b"), "not a valid glob"},
	{withTop("protect: /a/*/../b"), ".. after a wildcard"},
	{withRewrite("{A: $LIVE_B/a, B: /b}"), "earlier entries only"},
	{withRewrite("{A: /a, LIVE_A: /b}"), "belongs to the constant A"},
	{withRewrite("{LIVE_A: /a, A: /b}"), "belongs to the constant LIVE_A"},
	{withRewrite("{A: /a, $A: /b}"), "belongs to the constant A"},

	{withSubject("{path: s, include: [../lib/*]}"), "must lie under the subject's root"},
	{withSubject("{path: s, module: a/b}"), "name of a module"},
	{withTop("writable: [build/*]"), "takes no globs"},
	{withTop("refuse_flags: [--pin]\nallow_flags: [--pin]"), "in both"},
	{withTop("refuse_flags: --force --yes"), "holds a space"},
	{withTop("env: {A: $B, B: x}"), "3:10: the variable $B is not set"},
	{withTop("env: {A: $NOPE}\nprotect: $A/x"), "3:10: the variable $NOPE"},
	{head + "defaults: {dir: $CASE}\nlegs: [{run: a, env: {CASE: x}}, {run: b}, {run: c}]", "3:17: the variable $CASE is not set"},
	{withLeg("run: x\n- run: x"), `5:3: the leg on line 4 is already named "x"`},
	{withLeg("run: cat $LIVE_STAET"), "did you mean $LIVE_STATE?"},
	{withLeg("run: $NOPE"), "$NOPE is not set"},
	{withLeg("run: $EMPTY x"), "first word is empty"},
	{withLeg("run: x ${A%.json}"), "cannot read the variable"},
	{withLeg("run: a | b"), "use `shell`"},
	{withLeg(`run: [x, "a\0"]`), "NUL"},
	{withLeg(`{run: x, env: {A: "\0"}}`), "NUL"},
	{withLeg(`{run: x, env: {EMPTY2: ""}, stdin: "${EMPTY2:-$NOPE}"}`), "$NOPE is not set"},
	{withExpect("{stdout: {contains: $EMPTY}}"), "expands to nothing"},
	{withExpect("{stdout: {matches: '.*'}}"), "matches every text"},
	{withExpect("{stdout: {matches: '(?=a)'}}"), "RE2"},
	{withExpect("{stdout: {json: {a: 010}}}"), "not a JSON number"},
	{withExpect("{stdout: {golden: $SANDBOX/x}}"), "depends on $SANDBOX"},
	{withExpect("{files: {a: {mode: 0689}}}"), "octal"},
	{withExpect("{calls: {sytemctl: {empty: true}}}") + "stubs: {systemctl: {}}", `did you mean "systemctl"?`},
}

func TestEachMistakeIsOneProblem(t *testing.T) {
	for _, c := range slices.Concat(otherMistakes, mistakesOfShape, worldMistakes, worldMistakesOfShape) {
		_, err := parseText(c.text)
		problems, _ := errors.AsType[Problems](err)
		if len(problems) != 1 || !strings.Contains(err.Error(), c.want) {
			t.Errorf("want one problem with %q, got:\n%v\nin:\n%s", c.want, err, c.text)
		}
	}
}

func TestProblemsComeAllAtOnceInOrder(t *testing.T) {
	_, err := parseText("legs:\n- {run: $A, tmeout: 1}\nsubject: s\nfence: x\nprotect: $B\n")
	problems, _ := errors.AsType[Problems](err)
	var places []string
	for _, p := range problems {
		places = append(places, fmt.Sprint(p.Line, ":", p.Column))
	}
	same(t, []string{"2:9", "2:13", "4:8", "5:10"}, places)
}

func repeated(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i, i+1)
	}
	return b.String()
}

func TestLimits(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for name, c := range map[string]mistake{
		"legs":              {head + "legs: [" + strings.Repeat("{}, ", maxLegs+1) + "]", "50001 legs are more than the limit of 50000"},
		"aliases":           {"x-0: &a0 [x]\n" + repeated(70, "x-%[2]d: &a%[2]d [*a%[1]d, *a%[1]d]\n"), "aliases expanded"},
		"aliased text":      {"x-0: &a " + strings.Repeat("x", 1<<16) + "\nx-1: [" + strings.Repeat("*a, ", 5000) + "]", "aliases expanded"},
		"nesting":           {withTop("x-a: " + nested(200)), "nesting is deeper"},
		"nesting by alias":  {"x-0: &a0 [x]\n" + repeated(200, "x-%[2]d: &a%[2]d [*a%[1]d]\n"), "nesting is deeper"},
		"nesting in parser": {withTop("x-a: " + nested(20_000)), "nesting is deeper"},
		"nested defaults":   {withLeg("run: " + strings.Repeat("${A:-", 200) + strings.Repeat("}", 200)), "nested deeper"},
		"variables":         {withTop("env:\n  V0: x\n" + repeated(70, "  V%[2]d: $V%[1]d$V%[1]d\n")), "limit of 256 MiB"},
		"path":              {withTop("protect: " + strings.Repeat("../", 5000)), "longer than the limit"},
		"problems":          {withTop(repeated(500, "key%d: %d\n")), "stopped after 100 problems"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := parseText(c.text)
			holds(t, fmt.Sprint(err), c.want)
		})
	}
}

func manyLegs(n int) string {
	return head + "legs:\n" + repeated(n, "- name: leg %d\n  run: sh $SUBJECT %d\n  expect: {stdout: {contains: hi}}\n")
}

func TestTenThousandLegs(t *testing.T) {
	m := mustParse(t, manyLegs(10_000))
	same(t, []string{"sh", "/box/subject", "10000"}, m.Legs[9999].Expand(testVars(m)).Argv)
}

func BenchmarkLoad(b *testing.B) {
	for _, n := range []int{1, 1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			text := manyLegs(n)
			for b.Loop() {
				_, err := parseText(text)
				must(b, err)
			}
		})
	}
}

// FuzzLoad holds Load to its promises: each problem has a place, and what it
// accepts expands to absolute paths and to arguments that the kernel can take.
func FuzzLoad(f *testing.F) {
	f.Add(readFile(f, "testdata/full.yaml"))
	f.Add(readFile(f, "testdata/world.yaml"))
	for _, c := range slices.Concat(otherMistakes, mistakesOfShape, worldMistakes, worldMistakesOfShape) {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := parseText(text)
		if err != nil {
			if problems, _ := errors.AsType[Problems](err); len(problems) == 0 || problems[0].Line < 1 {
				t.Fatalf("no place in: %v", err)
			}
			return
		}
		paths := append(m.Goldens(), m.Subject.Path, m.Subject.Root)
		for _, r := range m.Rewrite {
			paths = append(paths, r.Live)
		}
		for _, p := range m.Protect {
			paths = append(paths, p.Path)
		}
		for _, leg := range m.Legs {
			leg = leg.Expand(testVars(m))
			if (leg.Kind == Run || leg.Kind == Compare) && leg.Argv[0] == "" || strings.Contains(fmt.Sprint(leg.Argv, leg.Env), "\x00") {
				t.Fatalf("cannot start %q with %q", leg.Argv, leg.Env)
			}
			paths = append(paths, leg.Dir)
			for _, file := range leg.Expect.Files {
				paths = append(paths, file.Path)
			}
		}
		for _, path := range paths {
			if !strings.HasPrefix(path, "/") || strings.Contains(path, "\x00") {
				t.Fatalf("not an absolute path: %q", path)
			}
		}
	})
}
