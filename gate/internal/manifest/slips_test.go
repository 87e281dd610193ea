package manifest

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// judge loads text in dir, for which @ stands, and returns its errors or warnings.
func judge(dir, text string) string {
	m, err := parse("legate.yaml", dir, []byte(strings.ReplaceAll(text, "@", dir)), testEnv)
	if err != nil {
		return "error: " + err.Error()
	} else if len(m.Warnings) > 0 {
		return "warning: " + strings.Join(m.Warnings, "\n")
	}
	return "fine"
}

func slipTree(t *testing.T) string {
	dir := t.TempDir()
	for _, name := range []string{"held", "other", "my-app/db", "my data/db", "caf\u00e9/db", "Bob’s/db", "-odd/db", "odd /db", `a\b`, "a#b", "x,y", "z\u200bw"} {
		writeFile(t, dir+"/"+name, "")
	}
	return dir
}

func TestSlipsInPaths(t *testing.T) {
	dir := slipTree(t)
	places := []string{
		"protect:\n  - %s", "protect:\n  - path: %s", "state:\n  - %s", "protect: /x\nwritable:\n  - %s",
		"rewrite:\n  A: %s", "protect: /x\nenv_file:\n  - %s",
	}
	for _, c := range []struct{ path, verdict, cause string }{
		{"-@/held", "error", "put a space after the -"},
		{"–@/held", "error", "typographic dash"},
		{"• @/held", "error", "bullet"},
		{"path:@/held", "error", "space after the colon"},
		{"live:held", "error", "space after the colon"},
		{"@/held,@/other", "error", "its own entry"},
		{"'@/held, @/other'", "error", "its own entry"},
		{"@/held @/other", "error", "its own entry"},
		{"@/held;~/other", "error", "its own entry"},
		{"@/new,", "error", "its own entry"},
		{"held,other", "error", "its own entry"},
		{"held other", "error", "its own entry"},
		{"@/held，@/other", "error", "full-width"},
		{">-\n      held\n      new", "error", "runs on into the next line"},
		{"'held\n      new'", "error", "runs on into the next line"},
		{"@/new# why", "error", "space before the #"},
		{"@/held#why", "error", "space before a comment"},
		{"@/held\u00a0", "error", "no-break space (U+00A0)"},
		{"@/new\u00a0", "error", "no-break space"},
		{"@/held\u00a0# why", "error", "no-break space"},
		{"@/my\u00a0data/new", "error", "no-break space"},
		{"@/ne\u200bw", "error", "invisible character (U+200B)"},
		{"\ufeff@/held", "error", "U+FEFF"},
		{"\u202a@/held\u202c", "error", "U+202A"},
		{"@/データ\u3000", "error", "unusual space"},
		{"@/new\u00ad", "error", "U+00AD"},
		{"@/new”", "error", "typographic quote"},
		{"«@/held»", "error", "typographic quote"},
		{"„@/held“", "error", "typographic quote"},
		{"@/my–app/new", "error", "typographic dash"},
		{"˜/held", "error", "typographic tilde"},
		{"～/held", "error", "full-width"},
		{"@/new／db", "error", "full-width"},
		{"@/new＊", "error", "full-width"},
		{"@/cafe\u0301/db", "error", "accents"},
		{`"@/held "`, "error", "remove the space"},
		{`" @/held"`, "error", "remove the space"},
		{`"@/held\r"`, "error", "control character"},
		{`"my-app\temp"`, "error", "backslash"},
		{`my-app\db`, "error", "backslash"},
		{`@/my\ data`, "error", "backslash"},
		{`@/"my data"/db`, "error", "quote"},
		{`@/'my data'/db`, "error", "quote"},
		{"$(pwd)/held", "error", "a command"},
		{"$SPACED /x", "error", "once it is expanded"},

		{"@/2024–2025", "warning", "typographic dash"},
		{"@/new#1", "warning", "in quotes"},
		{"@/held,v", "warning", "in quotes"},

		{"'@/new#1'", "fine", ""},
		{"'@/held,v'", "fine", ""},
		{"@/my data/new file (2).txt", "fine", ""},
		{"@/held copy", "fine", ""},
		{"@/Ann's/12:30.log", "fine", ""},
		{"@/données/データ（1～3）", "fine", ""},
		{"@/می\u200cخواهم", "fine", ""},
		{`@/dev-disk\x2d1`, "fine", ""},
		{"./-new", "fine", ""},
		{"@/Bob’s/new", "fine", ""},
		{"-odd/new", "fine", ""},
		{"odd /db", "fine", ""},
		{`a\b`, "fine", ""},
		{"a#b", "fine", ""},
		{"x,y", "fine", ""},
		{"z\u200bw", "fine", ""},
		{">-\n      my\n      data", "fine", ""},
	} {
		for _, place := range places {
			text := "subject: s\n" + fmt.Sprintf(place, c.path) + "\n" + oneLeg
			if got := judge(dir, text); !strings.HasPrefix(got, c.verdict) || !strings.Contains(got, c.cause) {
				t.Errorf("want %s with %q, got %s\nin:\n%s", c.verdict, c.cause, got, text)
				break
			}
		}
	}
}

func TestOtherSlips(t *testing.T) {
	dir := slipTree(t)
	for _, c := range []struct{ text, verdict, cause string }{
		{withTop("protect:\n  -@/held"), "error", "4:3: the path"},
		{withTop("protect:\n-@/held"), "error", "put a space after the -"},
		{withTop("protect:\n  - @/held\n  -@/other"), "error", "put a space after the -"},
		{withTop("protect:\n  -@/held\n  -@/other"), "error", "its own - and a space"},
		{withTop("protect:\n  -path: @/held"), "error", "put a space after the -"},
		{withTop("protect:@/held"), "error", "put a space after the colon"},
		{withTop("protect：@/held"), "error", "full-width"},
		{withTop("protect: [{path:@/held}]"), "error", "put a space after the colon"},
		{withTop("protect\u200b: @/held"), "error", `did you mean "protect"?`},
		{withRewrite("{A:/x}"), "error", "put a space after the colon"},
		{withTop("protect: {path: @, except: [held\u00a0]}"), "error", "no-break"},
		{withTop("protect: {path: @, except: ['*.a,*.b ']}"), "error", "space"},
		{withTop("protect: {path: @, except: [Bob’s]}"), "fine", ""},
		{withTop("env:\n  D: @/my-app\u00a0\nprotect: $D/db"), "error", "no-break"},
		{withTop("protect: @/*.db,@/*.log"), "error", "its own entry"},
		{withTop(`protect: my-app\*`), "error", "backslash"},
		{withTop("protect: '@/{held, other}'"), "warning", "write {a,b}"},
		{withTop("protect: @/{held,new}/\\[1]"), "fine", ""},
		{withTop("protect: @/Bob’*/new"), "fine", ""},

		{withTop("refuse_flags: [--force\u200b]"), "error", "invisible"},
		{withTop("refuse_flags: [－－force]"), "error", "full-width"},
		{withTop("refuse_flags: --force,--yes"), "error", "each flag by itself"},
		{withTop("refuse_flags: -f,-y"), "error", "each flag by itself"},
		{withTop("refuse_flags:\n  ---force"), "error", "put a space after the -"},
		{withTop("dry_run_flags: --check#safe"), "error", "a space before its #"},
		{withTop("refuse_flags: ['--only=a,b', '-Wl,-z', '-#', purge]"), "fine", ""},
		{withLeg("run: $SUBJECT —dry-run"), "warning", "typographic dash"},
		{withLeg("run: $SUBJECT x\u00a0--dry-run"), "warning", "no-break"},
		{withLeg("run: sh\u00a0$SUBJECT"), "warning", "ends no word"},
		{withLeg("run: x 'a\u00a0b'"), "fine", ""},
		{withLeg("run: $SUBJECT --title=a–b '– a' – Bob’s"), "fine", ""},

		{withLeg("shell:\n    echo a\n    false"), "warning", `5:5: YAML folds the lines of shell into one: "echo a false"`},
		{withLeg("shell: echo a\n    false # why"), "warning", "folds"},
		{withLeg("shell: &a echo é\n    false"), "warning", "folds"},
		{withLeg("shell: >\n    echo a\n\n    echo b\n    false"), "warning", "folds"},
		{withLeg("shell: >\n    true # a;\n    false"), "warning", "folds"},
		{withLeg("shell: 'echo ''a''\n    false'"), "warning", "folds"},
		{withLeg("shell: \"echo \\\"a\\\"\n    false\""), "warning", "folds"},
		{withLeg("import: >-\n    a()\n    b()"), "warning", "write `import: |`"},
		{withTop("setup:\n  mkdir a\n  touch a/b"), "warning", "write `setup: |`"},
		{withLeg("shell: >\n    echo a &&\n    echo b |\n    cat"), "fine", ""},
		{withLeg("shell: >\n    echo a\n\n    echo b\n  name: x"), "fine", ""},
		{withLeg("shell: |\n    echo a\n    false"), "fine", ""},
		{withLeg("{shell: echo a,\n   name: b c}"), "fine", ""},
		{withLeg("shell: echo a # why\n  name: b"), "fine", ""},
		{withLeg("run: echo a\n    b"), "fine", ""},
	} {
		if got := judge(dir, c.text); !strings.HasPrefix(got, c.verdict) || !strings.Contains(got, c.cause) {
			t.Errorf("want %s with %q, got %s\nin:\n%s", c.verdict, c.cause, got, c.text)
		}
	}
}

func TestABackslashContinuesALine(t *testing.T) {
	for _, run := range []string{
		"x \\\n    --dry-run \\\n    'a b'", "x\\\n    --dry-run\n    a\\ b # why", ">\n    x \\\n    --dry-run 'a b'", "|\n    x \\\n    --dry-run 'a b'",
		"'x \\\n    --dry-run \"a b\"'", "\"x \\\\\n    --dry-run 'a b'\"", "\"x \\\n    --dry-run 'a b'\"",
	} {
		same(t, []string{"x", "--dry-run", "a b"}, mustParse(t, withLeg("run: "+run)).Legs[0].Argv)
	}
	m := mustParse(t, withLeg("shell: x \\\n    --dry-run"))
	same(t, []string{"x \\\n --dry-run"}, append(m.Warnings, m.Legs[0].Shell))
}

func TestTabsInABlockAreKept(t *testing.T) {
	m := mustParse(t, withLeg("shell: |\n    cat <<-E\n    \t# a\n    \t\n    E\n\t\n  \t# b\n  name: x"))
	same(t, "cat <<-E\n\t# a\n\t\nE\n", m.Legs[0].Shell)
}

func TestTooManyLegsAreRefusedBeforeParsing(t *testing.T) {
	const count = 4 * maxLegs
	for name, text := range map[string]string{
		"block":    head + "legs: # all\n" + strings.Repeat("- run: x\n  tags:\n  - a\n", count) + "protect:\n- /x\n",
		"indented": "---\n" + head + "legs:\n" + strings.Repeat("  # one\n  - {run: x}\n", count),
		"flow":     head + "legs: [" + strings.Repeat("{run: it's, name: \"],\\\"\"}, # ],\n", count) + "]",
		"JSON":     `{"legs": [` + strings.Repeat(`{"run": "x"},`, count-1) + "{}]}",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := parseText(text)
		runtime.ReadMemStats(&after)
		holds(t, fmt.Sprint(err), "200000 legs are more than the limit")
		if used := after.TotalAlloc - before.TotalAlloc; used > 4*uint64(len(text)) {
			t.Errorf("%s: %d bytes were allocated for a file of %d", name, used, len(text))
		}
	}
}
