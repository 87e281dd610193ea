package rewrite_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/legate-ci/legate/rewrite"
)

func TestEveryProblemAtOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t, "a.py", map[string]string{"a.py": "STATE_FILE = 1\nSNAPSHOT = 2\nfor LOOP in (): pass\n", "b.sh": "\ngetopts a LOOP\n"})
	s.constants = nil
	for _, name := range []string{"STATE", "SNAPHSOT", "LOOP", "UNLIKE"} {
		s.constants = append(s.constants, rewrite.Constant{Name: name, Live: s.live + "/" + name})
	}
	got := s.problems()
	want := []string{"a.py:3: LOOP is bound by a loop;", "b.sh:2: LOOP is read", "did you mean STATE_FILE?", "did you mean SNAPSHOT?", "subject.include"}
	if len(got) != len(want) {
		t.Fatalf("got:\n%v", got)
	}
	for i, text := range want {
		if !strings.Contains(got[i].String(), text) || (got[i].Reason == rewrite.ConstantMissing) != (i > 1) {
			t.Errorf("got %s: %v, want %q", got[i].Reason, got[i], text)
		}
	}
}

func TestSyntaxIsCheckedWithoutConstants(t *testing.T) {
	t.Parallel()
	for _, broken := range []string{"lib.py", "lib.sh"} {
		s := newScene(t, "a.py", map[string]string{"a.py": "", broken: "\n)\n", "notes.txt": ")"})
		s.constants = nil
		if got := s.problems(); len(got) != 1 || got[0].Reason != rewrite.SyntaxError || got[0].File != broken || got[0].Line != 2 {
			t.Errorf("got %+v", got)
		}
	}
}

func TestCompiledSubjectIsOnlyCopied(t *testing.T) {
	t.Parallel()
	s := single(t, "tool", "\x7fELF STATE=1")
	if got := s.problems(); got[0].Reason != rewrite.Unrewritable || !strings.Contains(got[0].Message, "protect") {
		t.Errorf("got %v", got)
	}
	s.constants, s.subject.Data = nil, []rewrite.File{{Name: "conf/a.py", Data: []byte("(")}}
	s.build("box").expectFile(s.sandbox.Subject(), "\x7fELF STATE=1")
	s.expectFile(s.sandbox.Mirror()+s.subject.Root+"/conf/a.py", "(")
	if _, err := s.sandbox.Loader(); err == nil || s.sandbox.Files()[0].Changed || s.sandbox.Env(false, unset) != nil {
		t.Error("a compiled subject has a loader, a change or an environment")
	}
}

func TestLanguageAndInterpreter(t *testing.T) {
	t.Parallel()
	need(t, "python3")
	for _, c := range []struct{ name, text, language, interpreter, want string }{
		{"a", "#!/usr/bin/env python3\r\n", "", "", "python python3"},
		{"a", "#!/usr/bin/env -S -u X A=1 bash -e\n", "", "", "shell bash"},
		{"a.py", "\ufeff#! /bin/sh -e\n", "", "", "shell /bin/sh"},
		{"a.py", "#!/usr/bin/env -S uv run\n", "", "", "python python3"},
		{"a", "#!/usr/bin/env -S uv run --script\n", "", "", "python python3"},
		{"a", "#!/usr/bin/env -S uv --quiet run -p 3.99 --with x\n", "", "", "python python3"},
		{"a", "#!/usr/bin/env -S poetry run python\n", "", "", "python python3"},
		{"a.py", "#!/no/such/python3\n", "", "", "python python3"},
		{"a.bash", "", "", "", "shell bash"},
		{"a", "", "bash", "", "shell bash"},
		{"a.sh", "#!/bin/sh\n", "python", "", "python python3"},
		{"a", "#!/bin/sh\n", "", "python3 -u", "python python3"},
		{"a", "#!/usr/bin/awk -f\n", "", "", " "},
	} {
		s := single(t, c.name, c.text)
		s.constants, s.subject.Language, s.subject.Interpreter = nil, c.language, c.interpreter
		s.must(s.prepare())
		if got := s.program.Language() + " " + s.program.Interpreter(); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestNoAnswerIsNoRefusal(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*scene){
		"missing interpreter": func(s *scene) { s.subject.Interpreter = "/no/such/python3" },
		"mute interpreter":    func(s *scene) { s.subject.Interpreter = "true" },
		"unknown language":    func(s *scene) { s.subject.Language = "cobol" },
		"relative live path":  func(s *scene) { s.constants[0].Live = "state" },
		"root as live path":   func(s *scene) { s.constants[0].Live = "//" },
		"escaping name":       func(s *scene) { s.subject.Data = []rewrite.File{{Name: "../x"}} },
	} {
		s := single(t, "a.py", "STATE = ''\n")
		spoil(s)
		if err := s.prepare(); err == nil || errors.As(err, new(rewrite.Problems)) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestParsersRunNothingAndStartOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t, "a.py", map[string]string{
		"a.py": "from lib import STATE\nopen('ran', 'w').write('1')\n", "lib.py": "\nSTATE = '@LIVE@/state'\n",
		"edited.sh": "STATE=$(echo 1 >ran)\n", "plain.sh": "echo 1 >ran\n",
	})
	for _, module := range []string{"json", "os", "ast", "tokenize", "__future__", "sitecustomize"} {
		s.write(module+".py", "open('ran', 'w').write('1')\n")
	}
	var started atomic.Int32
	counting := func(ctx context.Context, argv []string, stdin []byte) ([]byte, []byte, int, error) {
		started.Add(1)
		return executeIn(ctx, s.scratch, []string{"PYTHONPATH=."}, argv, stdin)
	}
	program, err := rewrite.Prepare(t.Context(), s.subject, s.constants, s.scratch+"/box", counting)
	s.must(err)
	program.Sandbox(s.scratch + "/other")
	if _, err := os.Stat(s.scratch + "/other"); started.Load() != 2 || err == nil {
		t.Errorf("%d processes started, want one for Python and one for the edited script; stat: %v", started.Load(), err)
	}
	_, err = rewrite.Survey(t.Context(), rewrite.File{Name: s.subject.Root + "/a.py", Data: s.subject.Files[0].Data}, counting)
	s.must(err)
	s.expectFile(s.scratch+"/ran", "absent")
	if diff := cmp.Diff([]rewrite.Site{{"edited.sh", 1, "STATE"}, {"lib.py", 2, "STATE"}}, program.Sites()); diff != "" {
		t.Error(diff)
	}
}

func TestConstantInHelper(t *testing.T) {
	t.Parallel()
	for main, files := range map[string]map[string]string{
		"a.py": {"a.py": "from lib.conf import STATE\nopen(STATE, 'w').write('new')\n", "lib/conf.py": "import os\nSTATE = os.environ['LIVE'] + '/state'\n"},
		"a.sh": {"a.sh": ". \"$(dirname \"$0\")/job.conf\"\nprintf new >\"$STATE\"\n", "job.conf": "STATE=$LIVE/state\n"},
	} {
		newScene(t, main, files).expectRedirected()
	}
}

func TestSourcedGlobClaimsOnlyItsFolder(t *testing.T) {
	t.Parallel()
	s := newScene(t, "a.sh", map[string]string{
		"a.sh":          `for f in "$(dirname "$0")"/conf.d/*.conf; do . "$f"; done; printf new >"$STATE"`,
		"conf.d/a.conf": "STATE=$LIVE/state\n",
		"nginx.conf":    "access_log @LIVE@/state;\n",
	})
	s.expectRedirected()
	s.expectFile(s.sandbox.Files()[2].Path, "access_log "+s.live+"/state;\n")
	if diff := cmp.Diff([]string{s.subject.Root + "/conf.d/a.conf"}, s.survey().Helpers); diff != "" {
		t.Error(diff)
	}
}

func TestConstantDoesNotVouchForItself(t *testing.T) {
	t.Parallel()
	for _, detour := range []string{
		"old = STATE; STATE = os.path.abspath(old)",
		"p.add_argument('-s', '--state-file', default=STATE); STATE = p.parse_args().state_file",
		"p.add_argument('-s', dest='to', default=STATE); args = p.parse_args(); STATE = str(args.to)",
		"p.set_defaults(state=STATE); STATE = p.parse_args().state",
		"def use(path=STATE):\n    global STATE\n    STATE = path\nuse()",
	} {
		s := single(t, "a.py", "import argparse, os\nSTATE = os.environ['VALUE']\np = argparse.ArgumentParser()\n"+detour)
		for file, mismatch := range map[string]bool{"state": false, "typo": true} {
			if s.build(file).runCopy("VALUE=" + s.live + "/" + file); s.evidence().Mismatch() != mismatch {
				t.Errorf("%s: %s gave the evidence %+v", detour, file, s.evidence())
			}
		}
	}
}

func TestValueThatIsNoPath(t *testing.T) {
	t.Parallel()
	for text, mismatch := range map[string]bool{"STATE = 5": true, "STATE = ['@LIVE@/state']": false, "STATE = None": false} {
		s := single(t, "a.py", text).build("box")
		if s.runCopy(); s.evidence().Mismatch() != mismatch || !s.evidence().Evaluated {
			t.Errorf("%s gave the evidence %+v", text, s.evidence())
		}
	}
}

func TestEvidenceIsBoundedAndMerges(t *testing.T) {
	t.Parallel()
	s := single(t, "a.py", "import os\nfor i in range(50):\n    STATE = os.environ.get('VALUE', f'/other/{i}')\n").build("one")
	s.runCopy()
	wrong := s.evidence()
	s.build("two").runCopy("VALUE=" + s.live + "/state")
	if len(wrong.Others) != 8 || !wrong.Mismatch() || wrong.Merge(s.evidence()).Mismatch() {
		t.Errorf("got %+v, then %+v", wrong, s.evidence())
	}
	s.must(os.Truncate(s.sandbox.Dir()+"/legate/evidence", 0))
	if _, err := s.sandbox.Evidence(); err == nil {
		t.Error("an emptied record passes for one of a run that evaluated nothing")
	}
}
