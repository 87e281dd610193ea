package deploy

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/legate-ci/legate/gate/internal/capture"
)

// A site is a scratch folder with a new version in src, an old one in host/app
// and a state folder.
type site struct {
	*testing.T
	dir string
}

// oddName is not UTF-8 where the file system allows that.
func oddName() string {
	if runtime.GOOS == "darwin" {
		return "z %é.py"
	}
	return "z %\xff.py"
}

func newSite(t *testing.T) site {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	s := site{t, dir}
	s.must(err)
	s.write("src/main.py", "new main", 0o750)
	s.write("src/lib/deep/new.py", "new helper", 0o664)
	s.write("src/link.py", "new link", 0o644)
	s.write("src/same.py", "same", 0o644)
	s.write("src/"+oddName(), "odd", 0o600)

	s.write("host/app/main.py", "old main", 0o755)
	s.write("host/app/same.py", "same", 0o644)
	s.write("host/app/"+oddName(), "odd", 0o640)
	s.write("host/app/local.conf", "theirs", 0o600)
	s.write("host/outside.py", "outside", 0o644)
	s.link("host/app/link.py", "../outside.py")
	if os.Geteuid() == 0 {
		s.must(os.Chown(s.path("host/app/main.py"), 1234, 5678))
	}
	return s
}

func (s site) path(name string) string { return filepath.Join(s.dir, name) }

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) equal(want, got any) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("(-want +got):\n%s", diff)
	}
}

func (s site) fails(err error, want string) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		s.Fatalf("got %v, want an error with %q", err, want)
	}
}

func (s site) write(name, text string, mode fs.FileMode) {
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	s.must(os.WriteFile(s.path(name), []byte(text), mode))
	s.must(os.Chmod(s.path(name), mode))
	s.must(os.Chtimes(s.path(name), time.Time{}, time.Unix(1e9, 0)))
}

func (s site) link(name, target string) { s.must(os.Symlink(target, s.path(name))) }

func (s site) read(name string) string {
	s.Helper()
	text, err := os.ReadFile(s.path(name))
	s.must(err)
	return string(text)
}

func (s site) files() []capture.File {
	c, err := capture.Take(capture.Request{Subject: s.path("src/main.py"), Include: []string{"**"}, SkipTrust: true})
	s.must(err)
	return c.Files
}

// install deploys src to target, calling after at the end of each step.
func (s site) install(target string, after func(step string) error) (*Result, error) {
	return (&deployment{after: after}).install(s.Context(), s.request(target))
}

func (s site) request(target string) Request {
	return Request{StateDir: s.path("state"), Target: s.path(target), Files: s.files(), Main: "main.py", Fingerprint: fmt.Sprintf("%.20s", s.read("src/main.py"))}
}

// at makes a hook that acts after one step.
func at(step string, act func() error) func(string) error {
	return func(now string) error {
		if now != step {
			return nil
		}
		return act()
	}
}

// steps lists the steps of a deployment to target, on a site of its own.
func steps(t *testing.T, target string) []string {
	var all []string
	s := newSite(t)
	_, err := s.install(target, func(step string) error { all = append(all, step); return nil })
	s.must(err)
	return all
}

// snapshot describes everything under dir that a rollback has to put back.
func (s site) snapshot(dir string) map[string]string {
	all := map[string]string{}
	s.must(filepath.Walk(s.path(dir), func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		name, sys := strings.TrimPrefix(path, s.dir+"/"), info.Sys().(*syscall.Stat_t)
		all[name] = fmt.Sprint(info.Mode(), sys.Uid, sys.Gid)
		if info.Mode().IsRegular() {
			all[name] += fmt.Sprintf(" %d %s", info.ModTime().UnixNano(), s.read(name))
		} else if target, err := os.Readlink(path); err == nil {
			all[name] += " " + target
		}
		return nil
	}))
	return all
}

// assertInstalled checks the target as verify would: by capturing it.
func (s site) assertInstalled(target string, files []capture.File) {
	s.Helper()
	req := capture.Request{Subject: s.path(target + "/main.py"), SkipTrust: true}
	for _, f := range files {
		req.Include = append(req.Include, f.Name)
	}
	c, err := capture.Take(req)
	s.must(err)
	for i, f := range c.Files {
		s.equal([]any{files[i].Name, files[i].Mode, files[i].Bytes()}, []any{f.Name, f.Mode, f.Bytes()})
	}
}

func (s site) pending(paths ...string) int {
	open, err := Pending(s.path("state"), paths...)
	s.must(err)
	return len(open)
}

func (s site) records() []string {
	dirs, err := recordFolders(s.path("state"))
	s.must(err)
	return dirs
}
