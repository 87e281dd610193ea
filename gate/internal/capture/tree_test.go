package capture

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
)

// A tree is a scratch folder. Its manifest's folder is app, and its subject app/bin/main.py.
type tree struct {
	*testing.T
	dir string
}

// newTree makes the subject and the given entries; see add.
func newTree(t *testing.T, entries ...string) tree {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	tr := tree{t, dir}
	tr.must(err)
	tr.add("app/bin/main.py")
	tr.add(entries...)
	return tr
}

// add makes "name" (holding its own name), "name -> target" or "name|", a FIFO.
func (t tree) add(entries ...string) {
	t.Helper()
	for _, e := range entries {
		name, target, isLink := strings.Cut(e, " -> ")
		t.must(os.MkdirAll(filepath.Dir(t.path(name)), 0o755))
		if fifo, ok := strings.CutSuffix(name, "|"); ok {
			t.must(unix.Mkfifo(t.path(fifo), 0o644))
		} else if isLink {
			t.must(os.Symlink(strings.ReplaceAll(target, "$TREE", t.dir), t.path(name)))
		} else {
			t.write(name, name)
		}
	}
}

func (t tree) path(name string) string { return filepath.Join(t.dir, name) }

func (t tree) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t tree) write(name, text string) { t.must(os.WriteFile(t.path(name), []byte(text), 0o644)) }
func (t tree) rename(from, to string)  { t.must(os.Rename(t.path(from), t.path(to))) }
func (t tree) remove(name string)      { t.must(os.RemoveAll(t.path(name))) }

func (t tree) chmod(name string, mode uint32) { t.must(unix.Chmod(t.path(name), mode)) }

func (t tree) request(include ...string) Request {
	return Request{Subject: "bin/main.py", ManifestDir: t.path("app"), Include: include}
}

func (t tree) take(req Request) *Capture {
	t.Helper()
	c, err := Take(req)
	t.must(err)
	return c
}

func (t tree) equal(want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// failures lists an *Error as "path kind" lines, with paths relative to the tree.
func (t tree) failures(err error) []string {
	t.Helper()
	var failed *Error
	if !errors.As(err, &failed) {
		t.Fatalf("got %v, want a capture failure", err)
	}
	var lines []string
	for _, f := range failed.Failures {
		lines = append(lines, strings.TrimPrefix(f.Path, t.dir+"/")+" "+string(f.Kind))
	}
	return lines
}

func names(files []File) string {
	var all []string
	for _, f := range files {
		all = append(all, f.Name)
	}
	return strings.Join(all, " ")
}
