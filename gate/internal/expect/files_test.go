package expect

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func checkFile(fsys fs.FS, path string, m matcher, opts Options) (Result, error) {
	check := manifest.FileCheck{Path: path, Glob: strings.Contains(path, "*"), Matcher: &m}
	return Check(manifest.Expect{Files: []manifest.FileCheck{check}}, Observed{Files: fsys}, opts)
}

func TestFiles(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(dir+"/out/empty", 0o700), os.Mkdir(dir+"/[x]", 0o700),
		os.WriteFile(dir+"/out/a.log", []byte("ok a"), 0o600), os.WriteFile(dir+"/out/b.log", []byte("ok b"), 0o600),
		os.WriteFile(dir+"/[x]/f", nil, 0o600), os.Chmod(dir+"/out/b.log", 0o700|fs.ModeSetuid),
		os.Symlink("nowhere", dir+"/dangling"), os.Symlink("out/a.log", dir+"/link"), os.Symlink(".", dir+"/out/loop"),
		syscall.Mkfifo(dir+"/fifo", 0o600))
	yes, no := new(true), new(false)
	for _, c := range []struct {
		path string
		m    matcher
		want string
	}{
		{"link", matcher{Exists: yes, Equals: new("ok a"), Mode: new(uint32(0o600))}, ""},
		{"out/b.log", matcher{Mode: new(uint32(0o700))}, "mode||0700|4700"},
		{"out/a.log", matcher{Exists: no}, "should not"},
		{"none", matcher{Exists: no}, ""},
		{"out/a.log/under", matcher{Exists: no}, ""},
		{"out/a.log/under/*", matcher{Exists: no}, ""},
		{"none", matcher{NotContains: []string{"x"}}, "does not exist"},
		{"none", matcher{Empty: yes}, "does not exist"},
		{"dangling", matcher{Exists: no}, "link to nothing"},
		{"fifo", matcher{Empty: yes}, "not a regular file"},
		{"out", matcher{NotContains: []string{"x"}}, "it is a folder"},
		{"out/empty", matcher{Empty: yes}, ""},
		{"out", matcher{Empty: yes}, "a.log\nb.log"},
		{"out/*.log", matcher{Contains: []string{"ok"}}, ""},
		{"out/*.log", matcher{Contains: []string{"a"}}, "b.log contains"},
		{"out/**", matcher{Contains: []string{"ok"}}, ""},
		{"out/*.tmp", matcher{NotContains: []string{"x"}}, "no file matches"},
		{"out/**/*.tmp", matcher{Exists: no}, ""},
		{"out/empty/**", matcher{Exists: yes}, "no file matches"},
		{`\[x\]/*`, matcher{Exists: no}, "should not"},
	} {
		t.Run(c.path, func(t *testing.T) {
			wantOutcome(t, outcome(checkFile(os.DirFS("/"), dir+"/"+c.path, c.m, Options{})), c.want)
		})
	}
}

// lockedFS denies what permissions cannot deny to root.
type lockedFS struct{}

func (lockedFS) Open(string) (fs.File, error) { return nil, syscall.EACCES }

func TestUnreadableIsNotAbsent(t *testing.T) {
	for _, path := range []string{"/a/b", "/a/*", "/a/**"} {
		if result, err := checkFile(lockedFS{}, path, matcher{Exists: new(false)}, Options{}); !errors.Is(err, fs.ErrPermission) || result.Passed != 1 {
			t.Errorf("%s: %+v, %v", path, result, err)
		}
	}
}

func goldenOptions(sandbox string, ledger *Ledger) Options {
	return Options{
		Scrub:      compare.NewScrubber(manifest.Scrub{Keys: []string{"at"}}),
		Normaliser: output.NewNormaliser(sandbox, "$SANDBOX"),
		Masker:     output.NewMasker("hunter2"),
		Update:     ledger,
	}
}

func TestGoldenFromMissingToPortable(t *testing.T) {
	m := matcher{Golden: filepath.Join(t.TempDir(), "new", "out.golden")}
	const first, second = "/box1/f hunter2 at=1 n=1\n", "/box2/f hunter2 at=2 n=1\n"
	wantOutcome(t, outcome(checkStdout(m, first, goldenOptions("/box1", nil))), "--update")

	result, err := checkStdout(m, first, goldenOptions("/box1", new(Ledger)))
	if _, errStat := os.Stat(m.Golden); outcome(result, err) != "" || len(result.Updates) != 1 || errStat == nil {
		t.Fatalf("%+v, %v, %v", result, err, errStat)
	}
	must(t, result.Updates[0].Write())
	const want = "$SANDBOX/f *** at=<scrubbed> n=1\n"
	if got, _ := os.ReadFile(m.Golden); string(got) != want || !strings.Contains(result.Updates[0].Diff, "+"+want) {
		t.Errorf("wrote %q, showing %q", got, result.Updates[0].Diff)
	}
	wantOutcome(t, outcome(checkStdout(m, second, goldenOptions("/box2", nil))), "")
	wantOutcome(t, outcome(checkStdout(m, second+"more\n", goldenOptions("/box2", nil))), "+more")

	must(t, os.WriteFile(m.Golden, []byte("$SANDBOX/f *** at=99 n=1\n"), 0o600))
	if result, err := checkStdout(m, second, goldenOptions("/box2", new(Ledger))); outcome(result, err) != "" || len(result.Updates) > 0 {
		t.Errorf("a golden with a raw value: %+v, %v", result, err)
	}
}

func TestUpdatesThatMustNotHappen(t *testing.T) {
	dir := t.TempDir()
	m, source := matcher{Golden: dir + "/golden", Line: 4}, dir+"/source"
	must(t, os.WriteFile(m.Golden, []byte("old"), 0o600), os.WriteFile(source, []byte("new"), 0o600))

	opts := Options{Update: new(Ledger)}
	wantOutcome(t, outcome(checkStdout(m, "old", opts)), "")
	wantOutcome(t, outcome(checkStdout(m, "other", opts)), "line 4 wanted other content")

	if result, _ := Check(manifest.Expect{Stdout: &m}, Observed{Exit: 1}, Options{Update: new(Ledger)}); len(result.Updates) > 0 {
		t.Error("a leg that crashed offered a golden")
	}

	result, err := checkFile(os.DirFS("/"), source, m, Options{Update: new(Ledger)})
	must(t, err, os.WriteFile(source, []byte("newer"), 0o600))
	if result.Updates[0].Write() == nil {
		t.Error("content that was never checked became the golden")
	}
	must(t, os.WriteFile(source, []byte("new"), 0o600), os.Rename(m.Golden, dir+"/live"), os.Symlink("live", m.Golden))
	if result.Updates[0].Write() == nil {
		t.Error("a link was taken for the golden")
	}
	must(t, os.Remove(m.Golden), os.Link(dir+"/live", m.Golden), result.Updates[0].Write())
	live, _ := os.ReadFile(dir + "/live")
	golden, _ := os.ReadFile(m.Golden)
	if left, _ := os.ReadDir(dir); string(live) != "old" || string(golden) != "new" || len(left) != 3 {
		t.Errorf("live %q, golden %q, files %v", live, golden, left)
	}
}
