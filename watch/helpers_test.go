package watch_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/legate-ci/legate/watch"
)

// A site is a scratch folder of "live" files, and a state folder beside it.
type site struct {
	*testing.T
	root, state string
}

// standard is the tree that most tests start from. Its times lie in the past,
// so that any write moves them.
const standard = `
mkdir -p data/held/sub elsewhere
echo live >data/state; echo beside >data/beside
echo one >data/held/one; echo two >data/held/sub/two; echo far >elsewhere/far
ln -s ../elsewhere/far data/link
chmod 750 data; chmod 640 data/state
find . -exec touch -h -t 202001010000 {} +
`

func newSite(t *testing.T, script string) *site {
	t.Helper()
	dir := watch.Resolve(t.TempDir())
	s := &site{t, dir + "/live", dir + "/state"}
	s.must(os.Mkdir(s.root, 0o755))
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwx", dir).Run() })
	s.sh(script)
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) sh(script string) {
	s.Helper()
	cmd := exec.Command("sh", "-pec", script) // -p: as the effective user
	cmd.Dir = s.root
	if out, err := cmd.CombinedOutput(); err != nil {
		s.Fatalf("%s: %v\n%s", script, err, out)
	}
}

func (s *site) path(rel string) string { return s.root + "/" + rel }

func (s *site) read(path string) string {
	s.Helper()
	if !filepath.IsAbs(path) {
		path = s.path(path)
	}
	data, err := os.ReadFile(path)
	s.must(err)
	return string(data)
}

// paths reads specs such as "data/held except=*.log busy".
func (s *site) paths(specs ...string) (paths []watch.Path) {
	for _, spec := range specs {
		words := strings.Fields(spec)
		p := watch.Path{Path: s.path(words[0]), Glob: strings.ContainsAny(words[0], "*{")}
		for _, word := range words[1:] {
			p.Busy, p.StampsOnly = p.Busy || word == "busy", p.StampsOnly || word == "stamps"
			if pattern, ok := strings.CutPrefix(word, "except="); ok {
				p.Except = append(p.Except, pattern)
			}
		}
		paths = append(paths, p)
	}
	return paths
}

func (s *site) set(specs ...string) *watch.Set {
	s.Helper()
	set, err := watch.NewSet(s.paths(specs...))
	s.must(err)
	return set
}

// armed starts a watch and arms it.
func (s *site) armed(mode watch.Restore, specs ...string) *watch.Watch {
	s.Helper()
	w, err := watch.Start(s.Context(), s.set(specs...), watch.Options{StateDir: s.state, Restore: mode})
	s.must(err)
	s.Cleanup(func() { w.Close() })
	s.must(w.Arm("work", time.Now().Add(time.Hour)))
	return w
}

// expect runs a check and compares its changes, as "kind path [busy] [breach]".
func (s *site) expect(check func() ([]watch.Change, error), want ...string) {
	s.Helper()
	changes, err := check()
	s.must(err)
	var got []string
	for _, c := range changes {
		line := string(c.Kind) + " " + strings.TrimPrefix(c.Path, s.root+"/")
		if c.Busy {
			line += " busy"
		}
		if c.Breach {
			line += " breach"
		}
		got = append(got, line)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.Fatalf("changes (-want +got):\n%s%+v", diff, changes)
	}
}

func (s *site) restore(w *watch.Watch) watch.Restoration {
	s.Helper()
	result := w.Restore()
	if !result.Complete() {
		s.Fatalf("not restored: %+v", result)
	}
	return result
}

// picture describes trees without the package's help: all that a restore puts back.
func (s *site) picture(rels ...string) map[string]string {
	s.Helper()
	picture := map[string]string{}
	for _, rel := range rels {
		_ = filepath.WalkDir(s.path(rel), func(path string, d fs.DirEntry, err error) error {
			if err != nil {
				return nil
			}
			info, err := d.Info()
			s.must(err)
			st := info.Sys().(*syscall.Stat_t)
			content, _ := os.Readlink(path)
			if info.Mode().IsRegular() {
				data, _ := os.ReadFile(path)
				content = string(data)
			}
			picture[path] = fmt.Sprintf("%v %d:%d %d %q", info.Mode(), st.Uid, st.Gid, info.ModTime().UnixNano(), content)
			return nil
		})
	}
	return picture
}

func (s *site) same(want, got map[string]string) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Fatalf("files (-want +got):\n%s", diff)
	}
}

func (s *site) records() int {
	entries, _ := os.ReadDir(s.state + "/runs")
	return len(entries)
}

// needOrdinaryUser gives root up until the test ends, which must not be parallel.
func needOrdinaryUser(t *testing.T) {
	const id = 12345
	if os.Geteuid() != 0 {
		return
	}
	if err := syscall.Setreuid(-1, id); err != nil {
		t.Skip("needs an ordinary user:", err)
	}
	t.Cleanup(func() { _ = syscall.Setreuid(-1, 0) })
}
