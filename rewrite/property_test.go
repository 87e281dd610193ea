package rewrite_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/legate-ci/legate/rewrite"
	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// runtimeFor describes a sandbox that is never built.
func runtimeFor(targets ...lang.Target) *lang.Runtime {
	const dir = "/tmp/" + awkward
	rt := &lang.Runtime{Dir: dir, Mirror: dir + "/fs", Home: dir + "/legate", Evidence: dir + "/legate/evidence", Marker: "legate_0123456789", Root: "/"}
	for _, t := range targets {
		t.Dest = rt.Mirror + t.Live[0]
		rt.Targets = append(rt.Targets, t)
	}
	return rt
}

// applyChecked applies edits, and checks that each line that no edit touches is the same and has the
// same number. Lines between two edits of one command may move with a value that spans lines.
func applyChecked(src []byte, edits []lang.Edit) ([]byte, error) {
	out, err := lang.Apply(src, edits)
	if err != nil {
		return nil, err
	}
	newline := []byte("\n")
	before, after := bytes.Split(src, newline), bytes.Split(out, newline)
	if len(before) != len(after) {
		return nil, fmt.Errorf("%d lines became %d", len(before), len(after))
	}
	touched := make([]bool, len(before))
	for _, e := range edits {
		first := bytes.Count(src[:e.Start], newline)
		last := first + bytes.Count(src[e.Start:e.End], newline)
		for line := first; line <= last; line++ {
			touched[line] = true
		}
	}
	for i := range before {
		if !touched[i] && !bytes.Equal(before[i], after[i]) {
			return nil, fmt.Errorf("line %d changed outside the edits", i+1)
		}
	}
	return out, nil
}

func oneOf(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

// TestShimsAgreeWithReference sends generated paths through the real shims.
func TestShimsAgreeWithReference(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"a.py": "import sys\nfor value in sys.argv[1:]:\n    STATE = value\n    print(STATE)\n",
		"a.sh": "for value; do STATE=$value; printf '%s\\n' \"$STATE\"; done\n",
	} {
		s := single(t, name, script).build(awkward)
		rt := lang.Runtime{Dir: s.sandbox.Dir(), Mirror: s.sandbox.Mirror(), Targets: []lang.Target{{Live: []string{s.live + "/state"}, Dest: s.dest()}}}
		r := rand.New(rand.NewPCG(1, 2))
		var values []string
		for range 400 {
			value := oneOf(r, s.live, s.live+"/state", "live/state", "~", "~x", "", ".", rt.Dir, rt.Mirror+s.live, s.dest())
			for range r.IntN(4) {
				value += oneOf(r, "/", "//", "/.", "/..", "/state", "/state", "s", "/a b", "/*", "/[é", `/\`, "/$x", "/-n")
			}
			values = append(values, value)
		}
		shells := []string{s.program.Interpreter()}
		if name == "a.sh" {
			shells = append(shells, "bash")
		}
		for _, interpreter := range shells {
			got := strings.Split(s.run([]string{"HOME=" + s.live}, append([]string{interpreter, s.sandbox.Subject()}, values...)...), "\n")
			for i, value := range values {
				if want := rt.Redirect(0, value, s.scratch, s.live); got[i] != want {
					t.Errorf("%s makes %q of %q, want %q", interpreter, got[i], value, want)
				}
			}
		}
	}
}

// TestShellCopyBehavesAsOriginal compares generated scripts' output, with sandbox paths read as live.
func TestShellCopyBehavesAsOriginal(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	for _, interpreter := range []string{"sh", "bash"} {
		script := "STATE=\n"
		for range 150 {
			value := oneOf(r, "$LIVE/state", `"$LIVE"/state/'a b'`, "@LIVE@/state/x", "", "$(echo $LIVE/state; exit 3)", "`echo @LIVE@/state`",
				"${UNSET:-@LIVE@/state}", "$LIVE/\\\nstate", `"${A:=$LIVE}/state"`)
			binding := oneOf(r, "STATE=%s", "B=1 STATE=%s C=$STATE", "export STATE=%s", "readonly B=2 STATE=%s", ": ${STATE:=%s}",
				"STATE=%s sh -c 'echo $STATE'", "STATE=%s 2>/dev/null", "STATE=%s cat <<END\nSTATE=text\nEND\n:", "OLD_STATE=%s")
			context := oneOf(r, "%s", "! %s", "true && %s", "if %s; then echo yes; fi", "f() { %s; }; f", "case x in x) %s;; esac", "{ %s; } | cat")
			script += fmt.Sprintf("(%s\n%s\necho \"$? $STATE $A $B $C\"); echo $?\n",
				oneOf(r, ":", "set -e", "set -f"), fmt.Sprintf(context, fmt.Sprintf(binding, value)))
		}
		s := single(t, "a.sh", script).build("box")
		want := strings.Split(s.run(nil, interpreter, "app/a.sh"), "\n")
		output := s.run(nil, interpreter, s.sandbox.Subject())
		got := strings.Split(strings.ReplaceAll(output, s.sandbox.Mirror(), ""), "\n")
		for i := range want {
			if i >= len(got) || got[i] != want[i] {
				t.Fatalf("%s: from line %d the output is %q, want %q", interpreter, i+1, got[i:min(i+2, len(got))], want[i])
			}
		}
		if strings.Count(output, s.live) != strings.Count(output, s.sandbox.Mirror())+strings.Count(output, " "+s.live+" ") {
			t.Errorf("%s printed a live path:\n%s", interpreter, output)
		}
	}
}

// FuzzShell checks that any text is refused, or rewritten into something that keeps its lines.
func FuzzShell(f *testing.F) {
	for _, file := range archive(f, "internal/shell/testdata/conformance.txtar") {
		f.Add(bytes.ReplaceAll(file.Data, []byte("@LIVE@"), []byte("/live")))
	}
	agree := func(context.Context, []string, []byte) ([]byte, []byte, int, error) { return nil, nil, 0, nil }
	f.Fuzz(func(t *testing.T, text []byte) {
		subject := rewrite.Subject{Root: "/app", Main: "a", Language: "shell", Files: []rewrite.File{{Name: "a", Data: text}}}
		_, _ = rewrite.Survey(t.Context(), rewrite.File{Name: "/app/a.sh", Data: append([]byte("#\n"), text...)}, agree)
		program, err := rewrite.Prepare(t.Context(), subject, []rewrite.Constant{{Name: "STATE", Live: "/live/state"}}, "/box", agree)
		if err != nil {
			return
		}
		out := program.Sandbox("/" + awkward).Files()[0]
		if !out.Changed || bytes.Count(out.Data, []byte("\n")) != bytes.Count(text, []byte("\n")) {
			t.Errorf("%q became %q", text, out.Data)
		}
	})
}

// FuzzEvidence checks that whatever a leg writes into the record, nothing is declared unevaluated.
func FuzzEvidence(f *testing.F) {
	f.Add("b0\x00/\x00live\x00r0\x00\x00/typo\x00l0\x00\x00\x00x0\x00\x00int\x00")
	rt := runtimeFor(lang.Target{Name: "STATE", Live: []string{"/live"}})
	f.Fuzz(func(t *testing.T, records string) {
		if evidence, err := rewrite.Judge(rt, records); err == nil && evidence[0].Evaluated != (records != "") {
			t.Errorf("%q gave %+v", records, evidence)
		}
	})
}
