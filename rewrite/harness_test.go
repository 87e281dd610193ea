package rewrite_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/legate-ci/legate/rewrite"
)

// awkward is a sandbox name that needs quoting in every language.
const awkward = `it's a "$sandbox" é`

// execute is the Exec of these tests. The system's interpreters come first, as they start fastest.
func execute(ctx context.Context, argv []string, stdin []byte) (stdout, stderr []byte, exit int, err error) {
	return executeIn(ctx, "", nil, argv, stdin)
}

func executeIn(ctx context.Context, dir string, env, argv []string, stdin []byte) (stdout, stderr []byte, exit int, err error) {
	var out, errOut bytes.Buffer
	cmd := exec.CommandContext(ctx, program(argv[0]), argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, bytes.NewReader(stdin), &out, &errOut
	cmd.Env = append([]string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH"), "LANG=C.UTF-8", "HOME=" + os.Getenv("HOME")}, env...)
	if err = cmd.Run(); errors.As(err, new(*exec.ExitError)) {
		exit, err = cmd.ProcessState.ExitCode(), nil
	}
	return out.Bytes(), errOut.Bytes(), exit, err
}

func program(name string) string {
	if system, err := exec.LookPath("/usr/bin/" + name); err == nil {
		return system
	}
	return name
}

// need skips a test for want of a tool, except in CI.
func need(t testing.TB, argv ...string) {
	t.Helper()
	if _, err := exec.LookPath(program(argv[0])); err == nil {
		if len(argv) == 1 {
			return
		}
		if _, _, exit, _ := execute(t.Context(), argv, nil); exit == 0 {
			return
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is needed", strings.Join(argv, " "))
	}
	t.Skipf("%s is needed", strings.Join(argv, " "))
}

// interpreters maps extensions to the programs that tests need for them.
var interpreters = map[string]string{
	".py": "python3", ".sh": "bash", ".zsh": "zsh", ".rb": "ruby", ".pl": "perl", ".pm": "perl",
	".js": "node", ".mjs": "node", ".cjs": "node",
}

// scene is a subject on disk in scratch/app, whose constant STATE stands for scratch/live/state.
type scene struct {
	*testing.T
	scratch, live string
	subject       rewrite.Subject
	constants     []rewrite.Constant
	program       *rewrite.Program
	sandbox       *rewrite.Sandbox
}

func newScene(t *testing.T, main string, files map[string]string) *scene {
	t.Helper()
	if tool := interpreters[filepath.Ext(main)]; tool != "" {
		need(t, tool)
	}
	scratch, err := filepath.EvalSymlinks(t.TempDir())
	s := &scene{T: t, scratch: scratch, live: scratch + "/live"}
	s.must(err)
	s.must(os.Mkdir(s.live, 0o755))
	s.subject = rewrite.Subject{Root: scratch + "/app", Main: main}
	s.constants = []rewrite.Constant{{Name: "STATE", Live: s.live + "/state"}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text := strings.ReplaceAll(files[name], "@LIVE@", s.live)
		s.write("app/"+name, text)
		s.subject.Files = append(s.subject.Files, rewrite.File{Name: name, Data: []byte(text), Mode: 0o755})
	}
	return s
}

func single(t *testing.T, name, text string) *scene {
	t.Helper()
	return newScene(t, name, map[string]string{name: text})
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// write makes a file under the scratch folder.
func (s *scene) write(name, text string) {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.scratch+"/"+name), 0o755))
	s.must(os.WriteFile(s.scratch+"/"+name, []byte(text), 0o644))
}

func (s *scene) link(target, name string) {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.scratch+"/"+name), 0o755))
	s.must(os.Symlink(target, s.scratch+"/"+name))
}

func (s *scene) prepare() (err error) {
	s.program, err = rewrite.Prepare(s.Context(), s.subject, s.constants, s.scratch+"/first", execute)
	return err
}

// problems returns why the subject is refused.
func (s *scene) problems() rewrite.Problems {
	s.Helper()
	err := s.prepare()
	problems, ok := errors.AsType[rewrite.Problems](err)
	if !ok {
		s.Fatalf("got %v, want a refusal", err)
	}
	return problems
}

// build makes a new sandbox, in another folder than the one that Prepare was told of.
func (s *scene) build(name string) *scene {
	s.Helper()
	if s.program == nil {
		s.must(s.prepare())
	}
	s.sandbox = s.program.Sandbox(s.scratch + "/" + name)
	s.must(s.sandbox.Build())
	return s
}

func (s *scene) dest() string { return s.sandbox.Destinations()["STATE"] }

// try runs a command in the scratch folder, and returns its output without the last newline.
func (s *scene) try(env []string, argv ...string) (stdout, stderr string, exit int) {
	s.Helper()
	out, errOut, exit, err := executeIn(s.Context(), s.scratch, append(env, "LIVE="+s.live), argv, nil)
	s.must(err)
	return strings.TrimSuffix(string(out), "\n"), string(errOut), exit
}

func (s *scene) run(env []string, argv ...string) string {
	s.Helper()
	stdout, stderr, exit := s.try(env, argv...)
	if exit != 0 {
		s.Fatalf("%q exited %d:\n%s\n%s", argv, exit, stdout, stderr)
	}
	return stdout
}

func (s *scene) runCopy(env ...string) string {
	s.Helper()
	return s.run(env, s.program.Interpreter(), s.sandbox.Subject())
}

func (s *scene) evidence() rewrite.Evidence {
	s.Helper()
	evidence, err := s.sandbox.Evidence()
	s.must(err)
	return evidence[0]
}

// expectFile checks a file's bytes. "absent" stands for no file.
func (s *scene) expectFile(name, want string) {
	s.Helper()
	data, err := os.ReadFile(name)
	if got := cmp.Or(string(data), "absent"); got != want {
		s.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}
