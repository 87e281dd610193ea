package manifest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

func argvOf(t *testing.T, command string) []string {
	t.Helper()
	m := mustParse(t, withLeg("run: "+strconv.Quote(command)))
	return m.Legs[0].Expand(testVars(m)).Argv
}

func TestRunString(t *testing.T) {
	for command, want := range map[string][]string{
		`x $SUBJECT ${SANDBOX}y $STATE $LIVE_STATE`: {"x", "/box/subject", "/boxy", "/box/live/state", "/live/state"},
		`x $SPACED '$SPACED' "$SPACED"c $SPACED'c'`: {"x", "a b", "a b", "a bc", "a bc"},
		`x ${NO:-a b} ${NO:-${EMPTY:-z}} ${NO:-}`:   {"x", "a b", "z", ""},
		`x ${NO:-~/d} ~/d ~ a~/d ${SPACED:-$NO}`:    {"x", "/home/u/d", "/home/u/d", "~", "a~/d", "a b"},
		`x $$HOME $1 $ a$ "$"HOME $$$SPACED`:        {"x", "$HOME", "$1", "$", "a$", "$HOME", "$a b"},
		`x *.py $WILD A=1 ${NO:-{a,b}}`:             {"x", "*.py", "/srv/[x]*", "A=1", "{a,b}"},
		`sh -c 'a | b; $(c)' "$(d)"`:                {"sh", "-c", "a | b; $(c)", "$(d)"},
	} {
		same(t, want, argvOf(t, command))
	}
}

func TestQuotingAgreesWithTheShell(t *testing.T) {
	for _, words := range []string{
		`a  "b c"	'd e'`, `'' ""`, `a\ b \| \\ \'`, `"a\"b" "a\b" "a\\b" 'a\b'`, `a"b"'c'd`, "a \\\n b",
		`a#b # c`, `"it's" 'say "hi"'`, "'a\nb'\n", `é\é`,
	} {
		out, err := exec.Command("sh", "-c", `printf '%s\0' `+words).Output()
		must(t, err)
		same(t, strings.Split("x\x00"+strings.TrimSuffix(string(out), "\x00"), "\x00"), argvOf(t, "x "+words))
	}
}

func TestRunStringThatNeedsAShell(t *testing.T) {
	for _, command := range []string{
		"a|b", "a && b", "a; b", "a >f", "a 2>&1", "a <f", "a &", "a $(b)", "a `b`", "(a)", "a\nb", "A=1 a", `a $'\n'`,
	} {
		if _, fault := split(command); fault == nil || !strings.Contains(fault.hint, "`shell`") {
			t.Errorf("%q: got %v", command, fault)
		}
	}
}

func TestPrecedence(t *testing.T) {
	m := mustParse(t, `
subject: s.sh
env: {APP_HOME: $APP_HOME/v2, STATE: $STATE, SUBJECT: mine, BACKUP: $LIVE_STATE.bak, NAME: top}
rewrite: {STATE: $APP_HOME/state, SPACED: /$SPACED, LOCK: $LIVE_STATE.lock}
protect: $BACKUP
legs:
  - run: x $SUBJECT $APP_HOME $NAME
    env: {NAME: $NAME-leg}
    expect: {stdout: {golden: $NAME.txt}}
  - shell: echo $NOPE
  - import: print("$NOPE")`)
	same(t, "/srv/app/v2/state.bak", m.Protect[0].Path)
	same(t, []string{"APP_HOME", "SPACED"}, m.OuterEnv)
	vars := testVars(m)
	leg := m.Legs[0].Expand(vars)
	same(t, []string{"x", "/box/subject", "/srv/app/v2", "top-leg"}, leg.Argv)
	same(t, "/proj/top-leg.txt", leg.Expect.Stdout.Golden)
	same(t, []Var{
		{"APP_HOME", "/srv/app/v2"}, {"STATE", "/box/srv/app/v2/state"}, {"SUBJECT", "mine"},
		{"BACKUP", "/srv/app/v2/state.bak"}, {"NAME", "top-leg"},
	}, leg.Env)

	shell := m.Legs[1].Expand(vars)
	same(t, "echo $NOPE", shell.Shell)
	same(t, Var{"NAME", "top"}, shell.Env[4])
	same(t, []Var{
		{"SUBJECT", "/box/subject"}, {"SANDBOX", "/box"},
		{"STATE", "/box/srv/app/v2/state"}, {"LIVE_STATE", "/srv/app/v2/state"},
		{"SPACED", "/box/a b"}, {"LIVE_SPACED", "/a b"},
		{"LOCK", "/box/srv/app/v2/state.lock"}, {"LIVE_LOCK", "/srv/app/v2/state.lock"},
	}, shell.ShellVars)
	same(t, `print("$NOPE")`, m.Legs[2].Expand(vars).Import)
}

func TestExpandLeavesTheManifestAlone(t *testing.T) {
	text := readFile(t, "testdata/full.yaml")
	m := mustParse(t, text)
	for _, leg := range m.Legs {
		leg.Expand(testVars(m))
	}
	same(t, mustParse(t, text), m)
}

func TestOnlyTypedWildcardsAreWild(t *testing.T) {
	m := mustParse(t, `
subject: s.sh
rewrite: {STATE: "/live/[1]*"}
protect: [$WILD, $WILD/*.db, "${NO:-/a/*}"]
legs: [{run: x, expect: {files: {$STATE: {exists: true}, "$STATE/?": {exists: true}}, writes: [$WILD, out/**]}}]`)
	same(t, "/live/[1]*", m.Rewrite[0].Live)
	same(t, []Protect{{Path: "/srv/[x]*"}, {Path: `/srv/\[x\]\*/*.db`, Glob: true}, {Path: "/a/*", Glob: true}}, m.Protect, ignoreLines)
	expect := m.Legs[0].Expand(testVars(m)).Expect
	present := &Matcher{Exists: new(true)}
	same(t, []FileCheck{{Path: "/box/live/[1]*", Matcher: present}, {Path: `/box/live/\[1\]\*/?`, Glob: true, Matcher: present}}, expect.Files, ignoreLines)
	same(t, []string{`/srv/\[x\]\*`, "/proj/out/**"}, expect.Writes.Globs)
}

func TestProtectOnDisk(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	dir := root + `/odd [a]{b}*\,c`
	for _, name := range []string{"data[1]/a.db", "data1/b.db", "open[", "releases/7/x", "releases/common/c.db", "common/decoy.db"} {
		writeFile(t, dir+"/"+name, "")
	}
	must(t, os.Symlink("releases/7", dir+"/current"))
	for entry, want := range map[string][]string{
		"data[1]":                {"data[1]", "data1"},
		"data[1]/*.db":           {"data1/b.db", "data[1]/a.db"},
		`data\[1\]/*.db`:         {"data[1]/a.db"},
		"open[":                  {"open["},
		"current/../common":      {"releases/common"},
		"current/../common/*.db": {"releases/common/c.db"},
		"data1/.././absent//x/":  {"absent/x"},
		"current":                {"current"},
	} {
		m, err := Load(writeFile(t, dir+"/legate.yaml", withTop("protect: '"+entry+"'")), testEnv)
		must(t, err)
		var got []string
		for _, p := range m.Protect {
			paths := []string{p.Path}
			if p.Glob {
				paths, err = doublestar.FilepathGlob(p.Path)
				must(t, err)
			}
			for _, path := range paths {
				got = append(got, strings.TrimPrefix(path, dir+"/"))
			}
		}
		same(t, want, got)
	}
}
