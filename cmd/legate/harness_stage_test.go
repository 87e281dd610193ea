package main_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/otiai10/copy"
)

// The stage is a folder that any user can read. It holds the binary, the test
// program and the files that they need, since the checkout may be root's alone.
const stageVariable = "LEGATE_TEST_STAGE"

// ordinaryID is not 65534, which is also how a user namespace shows an unmapped owner.
const ordinaryID = 12345

const pauseProgram = `#!/bin/sh
: >"$1/paused"
until [ -e "$1/resume" ] || [ ! -d "$1" ]; do sleep 0.01; done
`

func staged(name string) string { return filepath.Join(os.Getenv(stageVariable), name) }

// legateBinary returns the path of the binary under test.
func legateBinary(t testing.TB) string {
	t.Helper()
	return staged("bin/legate")
}

func buildStage() (stage string, err error) {
	if stage, err = scratchFolder("legate-stage"); err != nil {
		return stage, err
	}
	self, err := os.Executable()
	if err != nil {
		return stage, err
	}
	errs := []error{
		os.Setenv(stageVariable, stage),
		os.Mkdir(staged("bin"), 0o755),
		os.WriteFile(staged("bin/pause"), []byte(pauseProgram), 0o755),
		stageCopy(self, "test"),
		stageCopy("testdata", "cmd/legate/testdata"),
		stageCopy("../../fixtures", "fixtures"),
		stageBinary(),
	}
	for name := range tools {
		errs = append(errs, os.Symlink("../test", staged("bin/"+name)))
	}
	return stage, errors.Join(append(errs, os.Setenv("LEGATE_TEST_PATH", searchPath()))...)
}

func stageCopy(from, name string) error {
	return copy.Copy(from, staged(name), copy.Options{
		PermissionControl: func(info fs.FileInfo, path string) (func(*error), error) {
			mode := fs.FileMode(0o644)
			if info.Mode()&0o100 != 0 {
				mode = 0o755
			}
			return copy.AddPermission(mode)(info, path)
		},
	})
}

var withRace = debug.BuildSetting{Key: "-race", Value: "true"}

func stageBinary() error {
	if given := os.Getenv("LEGATE_TEST_BINARY"); given != "" {
		given, err := filepath.EvalSymlinks(given)
		return errors.Join(err, stageCopy(given, "bin/legate"))
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-o", staged("bin/legate"))
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, withRace) {
		build.Args, build.Env = append(build.Args, "-race"), nil
	}
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}

// searchPath is the PATH of the programs under test. It leads to a real
// python3, not to a version manager's slow stand-in.
func searchPath() string {
	dirs := append(filepath.SplitList(os.Getenv("PATH")), "/usr/sbin", "/sbin")
	if os.Getuid() == 0 {
		dirs = slices.DeleteFunc(dirs, func(dir string) bool { return !public(dir) })
	}
	ask := exec.Command("/bin/sh", "-c", `python3 -I -S -c "import sys; print(sys.executable)"`)
	ask.Env = append(os.Environ(), "PATH="+strings.Join(dirs, ":"))
	if python, err := ask.Output(); err == nil {
		dirs = slices.Insert(dirs, 0, filepath.Dir(strings.TrimSpace(string(python))))
	}
	return strings.Join(slices.Insert(dirs, 0, staged("bin")), ":")
}

// public reports whether every user can enter dir.
func public(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&0o001 != 0 && (dir == filepath.Dir(dir) || public(filepath.Dir(dir)))
}

// scratchFolder has a short name, which leaves room for a socket's.
func scratchFolder(prefix string) (string, error) {
	dir, err := os.MkdirTemp("", prefix)
	if err != nil {
		return "", err
	}
	if err := os.Chmod(dir, 0o755); err != nil {
		return dir, err
	}
	return filepath.EvalSymlinks(dir)
}

// privateFolders returns a scratch folder for one test, and an environment that
// keeps legate inside it.
func privateFolders(t *testing.T) (root string, env []string) {
	t.Helper()
	root, err := scratchFolder("lt")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = os.Chmod(path, 0o700)
			}
			return nil
		})
		if err := os.RemoveAll(root); err != nil {
			t.Error(err)
		}
	})
	env = []string{"PATH=" + os.Getenv("LEGATE_TEST_PATH"), "GORACE=atexit_sleep_ms=0"}
	for name, folder := range map[string]string{"HOME": "home", "TMPDIR": "tmp", "XDG_STATE_HOME": "state"} {
		if err := os.Mkdir(filepath.Join(root, folder), 0o755); err != nil {
			t.Fatal(err)
		}
		env = append(env, name+"="+filepath.Join(root, folder))
	}
	return root, env
}

// asUser runs test as "root" or as an "ordinary" user. To give root up, it runs
// the calling test, and no other, again in a new process.
func asUser(t *testing.T, user string, test func(*testing.T)) {
	switch root := os.Getuid() == 0; {
	case root == (user == "root"):
		test(t)
		return
	case !root:
		t.Skip("needs root")
	}
	levels := strings.Split(t.Name(), "/")
	for i, name := range levels {
		levels[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	again := exec.Command(staged("test"), "-test.v", "-test.timeout=5m", "-test.run="+strings.Join(levels, "/"))
	again.Dir, again.Env = staged("cmd/legate"), append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	again.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinaryID, Gid: ordinaryID}}
	out, err := again.CombinedOutput()
	text := regexp.MustCompile(`(?m)^ *(===|---) [A-Z]+:? +Test.*\n`).ReplaceAll(out, nil)
	switch {
	case err == nil && strings.Contains(string(out), "--- SKIP: "+t.Name()+" "):
		t.Skipf("%s", text)
	case err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" "):
		t.Fatalf("as user %d: %v\n%s", ordinaryID, err, text)
	}
}

// need skips the test unless each of these fences and programs is to be had.
func need(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		var err error
		obtainable := true
		switch name {
		case "none":
		case "CAP_SYS_PTRACE": // which a container withholds
			status, _ := os.ReadFile("/proc/self/status")
			if obtainable = false; regexp.MustCompile(`CapEff:\s+\w{11}[0-7]`).Match(status) {
				err = fs.ErrPermission
			}
		case "shadow", "seccomp", "landlock":
			obtainable, err = probeFence(name)
		case "cgroup", "cgroup1", "cgroup2":
			obtainable, err = false, probeCgroup(name)
		case "postgresql": // Debian keeps the server off PATH
			if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); debian == nil {
				err = findProgram("initdb")
			}
		case "python3-requests":
			err = exec.Command("env", "PATH="+os.Getenv("LEGATE_TEST_PATH"), "python3", "-c", "import requests").Run()
		default:
			err = findProgram(name)
		}
		if err != nil && obtainable && os.Getenv("CI") == "true" {
			t.Fatalf("needs %s, which CI must provide: %v", name, err)
		} else if err != nil {
			t.Skipf("needs %s: %v", name, err)
		}
	}
}

func findProgram(name string) error {
	for _, dir := range filepath.SplitList(os.Getenv("LEGATE_TEST_PATH")) {
		if _, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return nil
		}
	}
	return exec.ErrNotFound
}
