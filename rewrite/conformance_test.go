package rewrite_test

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/legate-ci/legate/rewrite"
	"github.com/legate-ci/legate/rewrite/internal/lang"
)

func archive(t testing.TB, name string) []txtar.File {
	t.Helper()
	a, err := txtar.ParseFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return a.Files
}

// TestCases runs the cases that each language keeps, as package lang describes them.
func TestCases(t *testing.T) {
	t.Parallel()
	archives, _ := filepath.Glob("internal/*/testdata/conformance.txtar")
	for _, name := range append(archives, "testdata/forms.txtar") {
		for _, f := range archive(t, name) {
			t.Run(f.Name, func(t *testing.T) {
				t.Parallel()
				s := single(t, path.Base(f.Name), string(f.Data))
				switch path.Dir(f.Name) {
				case "refused":
					before, _, _ := strings.Cut(string(f.Data), "HERE")
					line := 1 + strings.Count(before, "\n")
					if got := s.problems(); got[0].Reason != rewrite.Unrewritable || got[0].Line != line {
						t.Errorf("got %s: %v, want unrewritable on line %d", got[0].Reason, got, line)
					}
				case "broken":
					if got := s.problems(); len(got) != 1 || got[0].Reason != rewrite.SyntaxError || got[0].Line == 0 {
						t.Errorf("got %s: %v, want one syntax error with its line", got[0].Reason, got)
					}
				default:
					s.expectRedirected()
				}
			})
		}
	}
}

// expectRedirected shows that the copy writes the destination only, and the original the live path.
func (s *scene) expectRedirected() {
	s.Helper()
	s.build(awkward).runCopy()
	s.expectFile(s.dest(), "new")
	s.expectFile(s.live+"/state", "absent")
	if e := s.evidence(); !e.Evaluated || e.Mismatch() {
		s.Errorf("evidence %+v", e)
	}
	// Some cases assert that they are redirected, so the original's status says nothing.
	if original := s.subject.Files[0].Data; !strings.Contains(string(original), "/fs/") {
		s.try(nil, s.program.Interpreter(), s.subject.Root+"/"+s.subject.Main)
		s.expectFile(s.live+"/state", "new")
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const python = "import os\nx = 'é'; STATE = os.environ['LIVE'] + '/state'; y = 'é'\nopen(STATE, 'w').write('new')\n"
	const shell = "x='é'; STATE=$LIVE/state; #\nprintf new >\"$STATE\" #\n"
	for name, text := range map[string]string{
		"crlf.py":   strings.ReplaceAll(python, "\n", "\r\n"),
		"cr.py":     strings.ReplaceAll(python, "\n", "\r"),
		"bom.py":    "\ufeff" + strings.Replace(python, "\n", "; ", 1),
		"latin1.py": "# coding: latin-1\n" + strings.ReplaceAll(python, "é", "\xe9"),
		"sjis.py":   "# coding: shift_jis\n" + strings.ReplaceAll(python, "é", "\x93\xfa"),
		"feed.py":   "\f\n" + strings.TrimSuffix(python, "\n"),
		"crlf.sh":   strings.ReplaceAll(shell, "\n", "\r\n"),
		"bom.sh":    "\ufeff#!/bin/sh\n" + shell,
		"latin1.sh": strings.ReplaceAll(shell, "é", "\xe9"),
		"end.sh":    "trap 'printf new >\"$STATE\"' EXIT\nSTATE=$LIVE/state",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			single(t, name, text).expectRedirected()
		})
	}
}

// eachLanguage runs a test on every language's probe of one name.
func eachLanguage(t *testing.T, probe string, test func(s *scene, code func(name string) string)) {
	t.Parallel()
	probes := archive(t, "testdata/probes.txtar")
	for _, extension := range []string{".py", ".sh", ".js", ".rb", ".pl"} {
		code := func(name string) string {
			return string(probes[slices.IndexFunc(probes, func(f txtar.File) bool { return f.Name == name+extension })].Data)
		}
		t.Run(extension[1:], func(t *testing.T) {
			t.Parallel()
			test(single(t, probe+extension, code(probe)), code)
		})
	}
}

func TestRedirectRules(t *testing.T) {
	eachLanguage(t, "print", func(s *scene, _ func(string) string) {
		s.link("live", "alias")
		s.constants[0].Live = s.scratch + "/alias//state/"
		s.build(awkward + "`\\\n%s")
		dest, mirror, live := s.dest(), s.sandbox.Mirror(), s.live+"/state"
		reference := lang.Runtime{Dir: s.sandbox.Dir(), Mirror: mirror,
			Targets: []lang.Target{{Live: []string{s.scratch + "/alias/state", live}, Dest: dest}}}
		evidenceFile := s.sandbox.Dir() + "/legate/evidence"
		blank, err := os.ReadFile(evidenceFile)
		s.must(err)
		for _, c := range []struct{ value, want, other string }{
			{value: s.scratch + "/alias/state", want: dest},
			{value: live + "/a//b/", want: dest + "/a/b/"},
			{value: "./x/../live/state", want: dest},
			{value: "~/state/é", want: dest + "/é"},
			{value: dest + "/./x", want: dest + "/./x"},
			{value: mirror + live, want: dest},
			{value: ""},
			{value: live + "s", want: dest, other: live + "s"},
			{value: live + "/../x", want: dest, other: s.live + "/x"},
			{value: mirror + "/elsewhere", want: mirror + "/elsewhere", other: "/elsewhere"},
		} {
			s.must(os.WriteFile(evidenceFile, blank, 0o600))
			if got := s.runCopy("VALUE="+c.value, "HOME="+s.live); got != c.want {
				s.Errorf("%q became %q, want %q", c.value, got, c.want)
			}
			if got := reference.Redirect(0, c.value, s.scratch, s.live); got != c.want {
				s.Errorf("the reference makes %q of %q, want %q", got, c.value, c.want)
			}
			e := s.evidence()
			if !e.Evaluated || e.Declared != (c.value != "" && c.other == "") || strings.Join(e.Others, " ") != c.other {
				s.Errorf("%q gave the evidence %+v", c.value, e)
			}
		}
	})
}

func TestPathBuiltInSteps(t *testing.T) {
	eachLanguage(t, "steps", func(s *scene, _ func(string) string) {
		for i, first := range []string{s.live, "live", "~"} {
			if got := s.build(fmt.Sprint("right", i)).runCopy("VALUE="+first, "HOME="+s.live); got != s.dest() || !s.evidence().Declared {
				s.Errorf("from %s the path became %q, with the evidence %+v", first, got, s.evidence())
			}
		}
		if s.build("wrong").runCopy("VALUE=/typo"); !s.evidence().Mismatch() {
			s.Errorf("the first redirect hid a mistyped path: %+v", s.evidence())
		}
	})
}

func TestLiteralDoesNotVouchForConstant(t *testing.T) {
	eachLanguage(t, "typo", func(s *scene, _ func(string) string) {
		if s.build("box").evidence().Evaluated {
			s.Error("there is evidence before anything ran")
		}
		if got := s.runCopy(); got != s.dest() || !s.evidence().Mismatch() {
			s.Errorf("the literal became %q, with the evidence %+v", got, s.evidence())
		}
	})
}

func TestCopyWorksFromAnyPath(t *testing.T) {
	eachLanguage(t, "print", func(s *scene, _ func(string) string) {
		moved := s.build("box").sandbox.Files()[0]
		s.write("moved/"+moved.Name, string(moved.Data))
		got := s.run([]string{"VALUE=" + s.live + "/state"}, s.program.Interpreter(), "moved/"+moved.Name)
		if got != s.dest() || !moved.Changed || !strings.Contains(string(moved.Data), s.sandbox.Marker()) {
			s.Errorf("got %q from\n%s", got, moved.Data)
		}
	})
}

func TestLostEvidenceIsLoud(t *testing.T) {
	eachLanguage(t, "print", func(s *scene, _ func(string) string) {
		value, evidenceFile := []string{"VALUE=" + s.live + "/state"}, s.build("box").sandbox.Dir()+"/legate/evidence"
		s.must(os.Remove(evidenceFile))
		s.must(os.Mkdir(evidenceFile, 0o700))
		stdout, stderr, exit := s.try(value, s.program.Interpreter(), s.sandbox.Subject())
		if _, err := s.sandbox.Evidence(); exit == 0 || stdout != "" || !strings.Contains(stderr, "legate:") || err == nil {
			s.Errorf("exit %d, stdout %q, stderr %q, error %v", exit, stdout, stderr, err)
		}
		s.must(os.RemoveAll(filepath.Dir(evidenceFile)))
		if stdout, _, exit := s.try(value, s.program.Interpreter(), s.sandbox.Subject()); exit == 0 || stdout != "" {
			s.Errorf("without its shim the copy exited %d and printed %q", exit, stdout)
		}
	})
}

func (s *scene) load(code string) (stderr string, exit int) {
	s.Helper()
	argv, err := s.sandbox.Loader()
	s.must(err)
	_, stderr, exit = s.try(s.sandbox.Env(false, unset), append(argv, code)...)
	return stderr, exit
}

func TestLoader(t *testing.T) {
	eachLanguage(t, "module", func(s *scene, code func(string) string) {
		s.build(awkward)
		for text, passes := range map[string]bool{"": true, code("holds"): true, code("breaks"): false} {
			if stderr, exit := s.load(text); (exit == 0) != passes {
				s.Errorf("%q exited %d: %s", text, exit, stderr)
			}
		}
	})
}

func TestExitWhileLoadingIsNoPass(t *testing.T) {
	eachLanguage(t, "exits", func(s *scene, code func(string) string) {
		if stderr, exit := s.build("box").load(code("holds")); exit == 0 || stderr == "" {
			s.Errorf("exit %d, stderr %q", exit, stderr)
		}
	})
}
