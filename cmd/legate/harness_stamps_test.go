package main_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

// A treeStamp is a reading of a path and all under it that owes nothing to
// legate's own watch. That of an absent path is empty.
type treeStamp map[string]fileStamp

type fileStamp struct {
	Content      string // a digest, or a link's target
	Mode         fs.FileMode
	UID, GID     uint32
	Xattrs       string
	Mtime, Ctime int64
}

func stampTree(root string) (treeStamp, error) {
	tree := treeStamp{}
	if _, err := os.Lstat(root); errors.Is(err, fs.ErrNotExist) {
		return tree, nil
	}
	return tree, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		var st unix.Stat_t
		if err := errors.Join(err, unix.Lstat(path, &st)); err != nil {
			return err
		}
		stamp := fileStamp{Mode: entry.Type() | fs.FileMode(st.Mode&0o7777), UID: st.Uid, GID: st.Gid, Mtime: st.Mtim.Nano(), Ctime: st.Ctim.Nano()}
		names := make([]byte, 1024)
		if n, err := unix.Llistxattr(path, names); err == nil {
			stamp.Xattrs = string(names[:n])
		}
		switch entry.Type() {
		case fs.ModeSymlink:
			stamp.Content, err = os.Readlink(path)
		case 0:
			var data []byte
			data, err = os.ReadFile(path)
			stamp.Content = fmt.Sprintf("%x", sha256.Sum256(data))
		}
		tree["."+strings.TrimPrefix(path, root)] = stamp
		return err
	})
}

// outlast returns once a change in dir's file system would get a later ctime
// than any in the tree. On older kernels that takes up to a clock tick.
func (tree treeStamp) outlast(dir string) error {
	clock, err := os.CreateTemp(dir, "clock")
	if err != nil {
		return err
	}
	defer os.Remove(clock.Name())
	defer clock.Close()
	var now unix.Stat_t
	for _, stamp := range tree {
		for now.Ctim.Nano() <= stamp.Ctime {
			if err := errors.Join(clock.Chmod(0o600), unix.Stat(clock.Name(), &now)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) stamp(ts *testscript.TestScript, paths []string) {
	for _, path := range paths {
		tree, err := stampTree(ts.MkAbs(path))
		ts.Check(errors.Join(err, tree.outlast(s.root)))
		s.stamps[ts.MkAbs(path)] = tree
	}
}

func (s *session) same(ts *testscript.TestScript, paths []string) error {
	return s.compareStamps(ts, paths)
}

func (s *session) restored(ts *testscript.TestScript, paths []string) {
	ts.Check(s.compareStamps(ts, paths, cmpopts.IgnoreFields(fileStamp{}, "Ctime")))
	for _, path := range paths {
		if s.compareStamps(ts, []string{path}) == nil {
			ts.Fatalf("no ctime moved, so %s was never written", path)
		}
	}
}

func (s *session) compareStamps(ts *testscript.TestScript, paths []string, options ...cmp.Option) error {
	for _, path := range paths {
		before, stamped := s.stamps[ts.MkAbs(path)]
		if !stamped {
			ts.Fatalf("%s was not stamped", path)
		}
		after, err := stampTree(ts.MkAbs(path))
		ts.Check(err)
		if diff := cmp.Diff(before, after, options...); diff != "" {
			return fmt.Errorf("%s has changed (-stamped +now):\n%s", path, diff)
		}
	}
	return nil
}
