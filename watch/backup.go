package watch

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/internal/fsys"
)

var errChanging = errors.New("it keeps changing")

// backUp replaces the folder root with durable copies of the baseline's files.
// They are never hard links: making one moves the live file's ctime, and a
// write in place would spoil both.
func backUp(ctx context.Context, root string, base snapshot) error {
	if err := os.RemoveAll(root); err != nil {
		return err
	}
	store := fsys.Store{Root: root}
	defer store.Close()
	var at fsys.Cursor
	defer at.Close()
	buf := make([]byte, fsys.BufferSize)
	for _, e := range base {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !e.IsFile() || e.way || e.stampsOnly {
			continue
		}
		if err := storeFile(&store, &at, e, buf); errors.Is(err, errChanging) {
			return fmt.Errorf("cannot back up %q: %w; stop its writer, or use a kernel fence", e.path(), err)
		} else if err != nil {
			return fmt.Errorf("cannot back up %q in %s: %w; %s", e.path(), root, err, stateHint)
		}
	}
	return stateError(root, store.Flush())
}

// storeFile copies a live file into a store, and makes sure that those are the
// bytes that e describes.
func storeFile(store *fsys.Store, at *fsys.Cursor, e *entry, buf []byte) error {
	src, err := at.Open(e.dir, e.name)
	if fsys.Absent(err) {
		return errChanging
	} else if err != nil {
		return err
	}
	defer unix.Close(src)
	sum, err := store.PutFile(e.path(), src, e.Size, buf)
	if err != nil {
		return err
	}
	after, err := fsys.Fstat(src)
	if err == nil && (after != e.Stat || !e.stampsOnly && !e.way && (!e.hashed || sum != e.sum)) {
		return errChanging
	}
	return err
}

// openBackup opens the copy of a baseline file, having checked that it is sound.
func openBackup(store *fsys.Store, e *entry, buf []byte) (int, error) {
	if !e.hashed {
		return -1, errors.New("it has no backup, since only its stamps are watched")
	}
	fd, err := store.Open(e.path())
	if err != nil {
		return -1, fmt.Errorf("cannot open its backup: %w", err)
	}
	sum, err := fsys.Read(fd, e.Size, buf, nil)
	if err == nil && sum != e.sum {
		err = errors.New("its backup is damaged")
	}
	if err != nil {
		unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// backup returns the record's backup folder, or nothing if it has none.
func (r *record) backup() string {
	if _, err := os.Lstat(r.File(backupFolder)); err != nil {
		return ""
	}
	return r.File(backupFolder)
}
