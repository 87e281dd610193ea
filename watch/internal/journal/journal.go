// Package journal keeps one folder per run under a state folder, and tells by
// file locks, never by process ids, whether a run is still alive.
//
// [Open] locks the list of runs; [Journal.Create] adds a [Record] to it.
package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/internal/fsys"
)

// A Journal is the list of runs, locked against every other process that opens it.
type Journal struct{ dir *os.File }

// Exists reports whether this user can have left records in stateDir.
func Exists(stateDir string) bool {
	_, err := fsys.Lstat(filepath.Join(stateDir, "runs"))
	return !fsys.Absent(err) && !errors.Is(err, fs.ErrPermission)
}

// Open locks the journal in stateDir, a real path, and makes it if need be.
func Open(ctx context.Context, stateDir string) (*Journal, error) {
	store := fsys.Store{Root: stateDir}
	defer store.Close()
	if err := errors.Join(store.PutDir("/runs"), store.Flush()); err != nil {
		return nil, err
	}
	dir, err := os.Open(store.Path("/runs"))
	if err != nil {
		return nil, err
	}
	// A record says what to write where, so nobody else may be able to plant one.
	st, err := fsys.Fstat(int(dir.Fd()))
	if err == nil && (int(st.UID) != os.Geteuid() || st.Perm()&0o022 != 0) {
		err = fmt.Errorf("%s belongs to another user, or others can write it", dir.Name())
	}
	if err == nil {
		err = Poll(ctx, func() (bool, error) { return tryLock(dir, unix.LOCK_EX) })
	}
	if err != nil {
		dir.Close()
		return nil, err
	}
	return &Journal{dir}, nil
}

// Close unlocks the journal.
func (j *Journal) Close() { unlock(j.dir) }

// Records returns the records, oldest first. None is owned yet.
func (j *Journal) Records() ([]*Record, error) {
	entries, err := os.ReadDir(j.dir.Name())
	var records []*Record
	for _, e := range entries {
		if e.IsDir() {
			records = append(records, &Record{Dir: filepath.Join(j.dir.Name(), e.Name())})
		}
	}
	return records, err
}

// Create adds a record that this process owns.
func (j *Journal) Create() (*Record, error) {
	dir, err := os.MkdirTemp(j.dir.Name(), time.Now().UTC().Format("20060102T150405Z-"))
	if err != nil {
		return nil, err
	}
	r := &Record{Dir: dir}
	if err := r.Own(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return r, nil
}

// Poll calls done until it says so, fails, or ctx ends. It stands in for a
// blocking flock, which nothing could cancel.
func Poll(ctx context.Context, done func() (bool, error)) error {
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func tryLock(f *os.File, how int) (bool, error) {
	err := unix.Flock(int(f.Fd()), how|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, unix.EINTR) {
		return false, nil
	}
	return err == nil, os.NewSyscallError("flock", err)
}

// unlock also frees the copies of f that child processes hold, as closing would not.
func unlock(f *os.File) {
	if f != nil {
		_ = unix.Flock(int(f.Fd()), unix.LOCK_UN) // closing comes next in any case
		f.Close()
	}
}
