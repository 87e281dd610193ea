// Package journal keeps one folder per run under a state folder, and tells by
// file locks, never by process ids, whether a run is still alive.
//
// [Open] locks the list of runs; [Journal.Create] adds a [Record] to it.
//
// A record is the folder runs/ID. Later releases must be able to read it:
//
//	record.json       the [Head]; its restore is 1 for metadata and 2 for all
//	baseline.jsonl    one stamp to a line
//	backup/FULL/PATH  each file's original bytes
//	state/            the same three for state; the record's version is then 2
//	armed.json        the last leg's label and deadline; empty until one starts
//	restoring.jsonl   which paths a restore itself changed, and when
//	owner.lock        locked while legate is alive
//	shared.lock       locked while legate or the process that supervises its legs is
//
// Paths are written as [Text]. Only the first leg's deadline is synced, so after a
// power failure an earlier one may stand, and recovery is then more careful than it
// need be. It compares the deadline with a path's ctime, or a deleted path's folder's.
//
// What a restore overwrites or removes goes to displaced/ID/N/FULL/PATH, a link or
// a special file as a line of text.
package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/fsys"
)

// A Journal is the list of runs, locked against every other process that opens it.
type Journal struct{ dir *os.File }

// Exists reports whether this user can have left records in stateDir.
func Exists(stateDir string) bool {
	_, err := files.Lstat(filepath.Join(stateDir, "runs"))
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
	st, err := files.Fstat(int(dir.Fd()))
	if err == nil && !st.IsPrivate() {
		err = fmt.Errorf("%s belongs to another user, or others can write it", dir.Name())
	}
	if err == nil {
		err = files.Lock(ctx, dir, files.Exclusive)
	}
	if err != nil {
		dir.Close()
		return nil, err
	}
	return &Journal{dir}, nil
}

// Close unlocks the journal.
func (j *Journal) Close() { files.Unlock(j.dir) }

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
func (j *Journal) Create(head Head) (*Record, error) {
	dir, err := os.MkdirTemp(j.dir.Name(), time.Now().UTC().Format("20060102T150405Z-"))
	if err != nil {
		return nil, err
	}
	r := &Record{Dir: dir, Head: head}
	if err := r.Own(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return r, nil
}
