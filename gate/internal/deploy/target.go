package deploy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/legate-ci/legate/watch/files"
)

// A target is the folder deployed to. It is held open, so that no link, whenever
// it appears, can lead a write out of it.
type target struct {
	path string
	root *os.Root // nil while the folder does not exist
	lock *os.File
}

// open opens the folder and locks it, which keeps out deployments by other
// users, whose state folders are their own.
func (t *target) open(ctx context.Context) (err error) {
	if t.root, err = os.OpenRoot(t.path); err != nil {
		return err
	}
	if t.lock, err = t.root.Open("."); err != nil {
		return err
	}
	if err := waitForLock(ctx, t.lock); err != nil {
		return err
	}
	if !t.inPlace() {
		return fmt.Errorf("%s has been moved, or replaced by a link", t.path)
	}
	return nil
}

func (t *target) close() {
	if t.root != nil {
		t.root.Close()
	}
	if t.lock != nil {
		t.lock.Close()
	}
}

// inPlace reports whether the open folder is still the one at its path.
func (t *target) inPlace() bool {
	held, heldErr := t.lock.Stat()
	named, namedErr := os.Lstat(t.path)
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}

// look describes what is at name. What it cannot describe is typeOther, never absent.
func (t *target) look(name string) state {
	if t.root == nil {
		return state{Type: typeAbsent}
	}
	s, err := t.describe(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return state{Type: typeAbsent}
	case err != nil:
		return state{Type: typeOther, problem: err}
	}
	return s
}

func (t *target) describe(name string) (state, error) {
	// Names were resolved when they were planned, so a link above one is new.
	for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
		if info, err := t.root.Lstat(dir); files.IsFault(err) {
			return state{}, err
		} else if err == nil && !info.IsDir() {
			return state{}, fmt.Errorf("%s is no longer a folder; put the folder back", dir)
		}
	}
	info, err := t.root.Lstat(name)
	if err != nil {
		return state{}, err
	}
	sys := info.Sys().(*syscall.Stat_t)
	s := state{Owner: &owner{int(sys.Uid), int(sys.Gid)}}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		link, err := t.root.Readlink(name)
		s.Type, s.Link = typeLink, rawPath(link)
		return s, err
	case !info.Mode().IsRegular():
		return s, errors.New("it is a folder or a special file; move it away")
	}
	f, err := t.read(name)
	if err != nil {
		return s, err
	}
	defer f.Close()
	s.Type, s.MtimeNS = typeFile, new(info.ModTime().UnixNano())
	s.Mode = uint32(sys.Mode) & 0o7777 //nolint:unconvert // narrower on macOS
	s.SHA256, err = copyAndHash(io.Discard, f)
	return s, err
}

func (t *target) has(name string) bool {
	if t.root == nil {
		return false
	}
	_, err := t.root.Lstat(name)
	return err == nil
}

func (t *target) read(name string) (*os.File, error) {
	return t.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

func (t *target) abs(name rawPath) string { return filepath.Join(t.path, string(name)) }

// put gives name the state s in one step, from the temporary that prepare made.
func (t *target) put(temporary, name string, s state) error {
	if s.Type == typeAbsent {
		return t.root.Remove(name)
	}
	return t.root.Rename(temporary, name)
}

// prepare creates name, which must not exist, in the state s. It opens the source only for a file.
func (t *target) prepare(name string, s state, open source) error {
	if s.Type == typeAbsent {
		return nil
	}
	if s.Type == typeLink {
		if err := t.root.Symlink(string(s.Link), name); err != nil {
			return err
		}
		_, err := s.Owner.give(func(uid, gid int) error { return t.root.Lchown(name, uid, gid) })
		return err
	}
	content, err := open()
	if err != nil {
		return err
	}
	defer content.Close()
	f, err := t.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := copyExpecting(f, content, s.SHA256); err != nil {
		return err
	}
	mode := s.Mode
	if given, err := s.Owner.give(f.Chown); err != nil {
		return err
	} else if !given {
		mode &^= syscall.S_ISUID | syscall.S_ISGID // they would now lend this user's rights
	}
	if err := syscall.Fchmod(int(f.Fd()), mode); err != nil {
		return err
	}
	if s.MtimeNS != nil {
		if err := t.root.Chtimes(name, time.Time{}, time.Unix(0, *s.MtimeNS)); err != nil {
			return err
		}
	}
	return cmp.Or(f.Sync(), f.Close())
}

// give hands a file to o, or at least to o's group, as far as this user may. It
// reports whether it could do both. A failing disk or a full quota is an error.
func (o *owner) give(chown func(uid, gid int) error) (both bool, err error) {
	if o == nil {
		return true, nil
	}
	mayNot := func(err error) bool { // an id that is not mapped is EINVAL
		return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported)
	}
	if err = chown(o.UID, o.GID); !mayNot(err) {
		return err == nil, err
	}
	if err = chown(-1, o.GID); mayNot(err) {
		return false, nil
	}
	return false, err
}

// copyOut saves the file at name, which is in the state s, to a path outside the target.
func (t *target) copyOut(name string, s state, to string) error {
	f, err := t.read(name)
	if err != nil {
		return err
	}
	defer f.Close()
	return files.WriteDurably(to, 0o600, func(w io.Writer) error { return copyExpecting(w, f, s.SHA256) })
}

func (t *target) mkdir(name string) error {
	if err := t.root.MkdirAll(name, 0o755); err != nil {
		return err
	}
	return t.syncAbove(name)
}

// syncAbove makes a change to name's entry in its folder durable.
func (t *target) syncAbove(name string) error { return files.SyncDir(t.root.Open(filepath.Dir(name))) }

func copyAndHash(w io.Writer, r io.Reader) (string, error) {
	h := sha256.New()
	_, err := io.Copy(io.MultiWriter(w, h), r)
	return hex.EncodeToString(h.Sum(nil)), err
}

func copyExpecting(w io.Writer, r io.Reader, digest string) error {
	got, err := copyAndHash(w, r)
	if err == nil && got != digest {
		return fmt.Errorf("the bytes have the sha256 %s, not the expected %s", got, digest)
	}
	return err
}
