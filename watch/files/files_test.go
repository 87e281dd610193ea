package files_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestBelow(t *testing.T) {
	for _, c := range []struct{ path, dir, want string }{
		{"/a", "/a", "."}, {"/a/b/c", "/a", "b/c"}, {"/ab", "/a", ""}, {"/a", "/a/b", ""},
		{"/", "/", "."}, {"/a/b", "/", "a/b"}, {"/", "/a", ""}, {"a", "/", ""},
		{"/a/b", "/a/", "b"}, {"/a", "/a/", "."}, {"/a//b/", "/a/.", "b"},
		{"/a/../b", "/a", ""}, {"/b/../a/c", "/a", "c"}, {"/a/..b", "/a", "..b"},
		{"a/b", "a", "b"}, {"a", ".", "a"}, {"../a", ".", ""}, {"/a", ".", ""}, {"../..", "..", ""},
		{"/a", "", ""}, {"", "/", ""}, {"", "", ""},
	} {
		rel, ok := files.Below(c.path, c.dir)
		if rel != c.want || ok != (c.want != "") || files.Within(c.path, c.dir) != ok {
			t.Errorf("Below(%q, %q) = %q, %v; want %q", c.path, c.dir, rel, ok, c.want)
		}
	}
}

func TestRebase(t *testing.T) {
	for _, c := range []struct{ path, from, to, want string }{
		{"/a/b", "/a", "/x", "/x/b"}, {"/a", "/a", "/x", "/x"}, {"/a", "/", "/x", "/x/a"},
		{"/a/b", "/a", "/", "/b"}, {"/ab", "/a", "/x", "/ab"},
	} {
		if got, ok := files.Rebase(c.path, c.from, c.to); got != c.want || ok != (c.want != c.path) {
			t.Errorf("Rebase(%q, %q, %q) = %q, %v; want %q", c.path, c.from, c.to, got, ok, c.want)
		}
	}
}

func TestResolve(t *testing.T) {
	top := files.Resolve(t.TempDir())
	must(t, os.MkdirAll(top+"/a/b", 0o700), os.WriteFile(top+"/a/file", nil, 0o600))
	for name, target := range map[string]string{"rel": "a/b", "abs": top + "/a", "dangling": "a/none", "loop": "loop", "a/b/up": "../../abs"} {
		must(t, os.Symlink(target, top+"/"+name))
	}
	for _, c := range []struct {
		path, want string
		err        error
	}{
		{"a//./b/", "a/b", nil}, {"rel", "a/b", nil}, {"abs/file", "a/file", nil},
		{"rel/../file", "a/file", nil}, {"rel/up/b", "a/b", nil},
		{"dangling/x", "a/none/x", unix.ENOENT}, {"none/../rel", "a/b", unix.ENOENT},
		{"a/file/x", "a/file/x", unix.ENOTDIR}, {"a/file/..", "a", unix.ENOTDIR}, {"loop", "loop", unix.ELOOP},
	} {
		path, want := top+"/"+c.path, top+"/"+c.want
		for _, got := range []files.Trail{files.Follow(path), files.FollowFrom(top+"/a", "../"+c.path)} {
			if got.Path != want || !errors.Is(got.Err, c.err) {
				t.Errorf("%s leads to %s, %v; want %s, %v", c.path, got.Path, got.Err, want, c.err)
			}
		}
		if _, err := os.Stat(path); !errors.Is(err, c.err) {
			t.Errorf("the kernel says %v of %s; the table says %v", err, c.path, c.err)
		}
		if got := files.ResolveIn(os.DirFS("/"), path); got != want {
			t.Errorf("ResolveIn(%s) = %s; want %s", c.path, got, want)
		}
	}
	if got := files.FollowToLast(top + "/rel/up"); got.Path != top+"/a/b/up" || !got.IsLink() {
		t.Errorf("FollowToLast ended at %+v", got.Step)
	}
}

func TestYoung(t *testing.T) {
	const fine, whole = 1000*time.Second + 1234, 1000 * time.Second
	for _, c := range []struct {
		ctime, age time.Duration
		want       bool
	}{
		{fine, time.Millisecond, true}, {fine, -time.Hour, true}, {fine, 100 * time.Millisecond, false},
		{whole, 1900 * time.Millisecond, true}, {whole, 3 * time.Second, false},
		{whole + time.Second, time.Second, true}, {whole + time.Second, 1500 * time.Millisecond, false},
	} {
		if got := (files.Stamp{Ctime: int64(c.ctime)}).Young(time.Unix(0, int64(c.ctime+c.age))); got != c.want {
			t.Errorf("ctime %v at the age of %v: young is %v", c.ctime, c.age, got)
		}
	}
}

func TestWriteIsWholeOrNotAtAll(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for _, failure := range []error{nil, unix.ENOSPC} {
		err := files.WriteDurably(path, 0o664, func(w io.Writer) error {
			if failure != nil {
				return failure
			}
			_, err := io.WriteString(w, "whole")
			return err
		})
		data, _ := os.ReadFile(path)
		stamp, _ := files.Lstat(path)
		all, _ := os.ReadDir(filepath.Dir(path))
		if !errors.Is(err, failure) || string(data) != "whole" || stamp.Perm() != 0o664 || len(all) != 1 {
			t.Errorf("with %v: error %v, text %q, mode %o, %d files", failure, err, data, stamp.Perm(), len(all))
		}
	}
}

func TestLock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	check := func(want bool) {
		t.Helper()
		if got, err := files.IsLocked(path); got != want || err != nil {
			t.Fatalf("IsLocked = %v, %v; want %v", got, err, want)
		}
	}
	check(false)
	first, err1 := os.Create(path)
	second, err2 := os.Open(path)
	must(t, err1, err2, files.Lock(t.Context(), first, files.Exclusive))
	defer second.Close()
	check(true)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := files.Lock(ended, second, files.Shared); !errors.Is(err, context.Canceled) {
		t.Errorf("waiting for a held lock ended with %v", err)
	}
	files.Unlock(first)
	check(false)
}

func TestXattrs(t *testing.T) {
	f, err := os.Create(filepath.Join(t.TempDir(), "file"))
	must(t, err)
	defer f.Close()
	fd, value := int(f.Fd()), "a b=\x00"+strings.Repeat("x", 300)
	if err := unix.Fsetxattr(fd, "user.kept", []byte(value), 0); err != nil {
		t.Skip("this file system has no extended attributes")
	}
	before, err := files.ReadXattrs(fd)
	must(t, err, unix.Fsetxattr(fd, "user.kept", nil, 0), unix.Fsetxattr(fd, "user.new", nil, 0), before.Apply(fd))
	if after, err := files.PathXattrs(f.Name()); after != before || after.Map()["user.kept"] != value {
		t.Errorf("after Apply: %q, %v", after.Map(), err)
	}
}
