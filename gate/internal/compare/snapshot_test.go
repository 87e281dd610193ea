package compare

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/legate-ci/legate/gate/internal/output"
)

func TestRunsComparesFilesAfterTheyAreGone(t *testing.T) {
	side := func(name string, mode os.FileMode, roots ...string) Side {
		dir := t.TempDir()
		at := func(file string) string { return filepath.Join(dir, file) }
		err := errors.Join(
			os.WriteFile(at("same"), []byte("in "+dir+"\nt="+name), 0o600),
			os.WriteFile(at("state"), fmt.Appendf(nil, `{"t":%q,"who":%[1]q}`, name), 0o600),
			os.WriteFile(at("big"), []byte(strings.Repeat(name, DocumentLimit+1)), 0o600),
			os.WriteFile(at("only-"+name), nil, 0o600),
			os.WriteFile(at("skipped"), []byte(name), 0o600),
			os.WriteFile(at("mode"), nil, mode),
			os.Symlink(at(name), at("link")),
			syscall.Mkfifo(at("fifo"), 0o600))
		if err != nil {
			t.Fatal(err)
		}
		all := []Root{{Path: dir, Tree: true, Except: []string{at("skipped")}}}
		for _, root := range roots {
			all = append(all, Root{Path: at(root)})
		}
		s := Side{Name: name, Normaliser: output.NewNormaliser(dir, "/live")}
		if s.Files, err = TakeSnapshot(os.DirFS("/"), all, s.Normaliser, t.TempDir()); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { s.Files.Close() })
		os.RemoveAll(dir)
		return s
	}
	differences, err := Runs(side("a", 0o600, "deleted"), side("b", 0o700), Options{Scrub: scrubber("t")})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, d := range differences {
		got = append(got, fmt.Sprint(d.What, d.Keys, strings.TrimPrefix(d.Diff, header("a", "b"))))
	}
	if diff := cmp.Diff([]string{
		"/live/big[]the content differs (8388609 and 8388609 bytes); it is too big to scrub or show\n",
		"/live/deleted[]-absent\n+not written\n",
		"/live/link[]-a link to /live/a\n+a link to /live/b\n",
		"/live/mode[]-a file, mode 0600\n+a file, mode 0700\n",
		"/live/only-a[]-a file, mode 0600\n+not written\n",
		"/live/only-b[]-not written\n+a file, mode 0600\n",
		"/live/state[who]-who: \"a\"\n+who: \"b\"\n",
	}, got); diff != "" {
		t.Error(diff)
	}
}
