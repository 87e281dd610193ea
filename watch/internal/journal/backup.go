package journal

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/fsys"
	"github.com/legate-ci/legate/watch/internal/stamps"
)

// ErrChanging says that a file changed between being stamped and being copied.
var ErrChanging = errors.New("it keeps changing")

// backUp replaces the folder root with durable copies of the baseline's files.
// They are never hard links: making one moves the live file's ctime, and a
// write in place would spoil both.
func backUp(ctx context.Context, root string, base stamps.Snapshot) error {
	if err := os.RemoveAll(root); err != nil {
		return err
	}
	store := fsys.Store{Root: root}
	defer store.Close()
	var at fsys.Cursor
	defer at.Close()
	buf := make([]byte, files.BufferSize)
	for _, e := range base {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !e.IsFile() || e.OnTheWay || e.StampsOnly {
			continue
		}
		if err := StoreFile(&store, &at, e, buf); errors.Is(err, ErrChanging) {
			return fmt.Errorf("cannot back up %q: %w; stop its writer, or use a kernel fence", e.Path(), err)
		} else if err != nil {
			return fmt.Errorf("cannot back up %q in %s: %w; %s", e.Path(), root, err, stateHint)
		}
	}
	return StateError(root, store.Flush())
}

// StoreFile copies a live file into a store, and makes sure that those are the
// bytes that e describes.
func StoreFile(store *fsys.Store, at *fsys.Cursor, e *stamps.Entry, buf []byte) error {
	src, err := at.Open(e.Dir, e.Name)
	if fsys.Absent(err) {
		return ErrChanging
	} else if err != nil {
		return err
	}
	defer unix.Close(src)
	sum, err := store.PutFile(e.Path(), src, e.Size, buf)
	if err != nil {
		return err
	}
	after, err := files.Fstat(src)
	if err == nil && (after != e.Stamp || !e.StampsOnly && !e.OnTheWay && (!e.Hashed || sum != e.Sum)) {
		return ErrChanging
	}
	return err
}

// OpenBackup opens the copy of a baseline file, having checked that it is sound.
func OpenBackup(store *fsys.Store, e *stamps.Entry, buf []byte) (int, error) {
	if !e.Hashed {
		return -1, errors.New("it has no backup, since only its stamps are watched")
	}
	fd, err := store.Open(e.Path())
	if err != nil {
		return -1, fmt.Errorf("cannot open its backup: %w", err)
	}
	sum, err := fsys.Hash(context.Background(), fd, e.Size, buf)
	if err == nil && sum != e.Sum {
		err = errors.New("its backup is damaged")
	}
	if err != nil {
		unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// BackupDir returns the record's backup folder, or else its State's, or else nothing.
func (r *Record) BackupDir() string {
	if _, err := os.Lstat(r.File(BackupFolder)); err == nil {
		return r.File(BackupFolder)
	} else if r.State != nil {
		return r.State.BackupDir()
	}
	return ""
}

const stateHint = "make room or give access there, or set XDG_STATE_HOME to another place"

// StateError explains an error met in the state folder dir. It keeps nil as nil.
func StateError(dir string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fmt.Errorf("cannot use the state folder %s: %w; %s", dir, err, stateHint)
}
