package deploy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/legate-ci/legate/watch/files"
)

// takeTurn waits until no other deployment or recovery is using the state
// folder. Closing the file, or dying, ends the turn.
func takeTurn(ctx context.Context, stateDir string) (*os.File, error) {
	dir := filepath.Join(stateDir, recordsFolder)
	if err := makeFolders(dir, 0o700); err != nil {
		return nil, fmt.Errorf("the state folder cannot be written: %w; set XDG_STATE_HOME to a folder that can", err)
	}
	if err := ownFolder(dir); err != nil {
		return nil, err
	}
	return openLocked(ctx, filepath.Join(dir, lockFile))
}

// ownFolder checks a folder of records, if it exists. A record says what to
// write where, so nobody else may be able to plant one.
func ownFolder(dir string) error {
	switch stamp, err := files.Lstat(dir + "/."); {
	case errors.Is(err, syscall.ENOENT):
	case err != nil:
		return &os.PathError{Op: "stat", Path: dir, Err: err}
	case !stamp.IsPrivate():
		return fmt.Errorf("%s belongs to another user, or others can write it; set XDG_STATE_HOME to a folder of your own", dir)
	}
	return nil
}

func openLocked(ctx context.Context, path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := waitForLock(ctx, f); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func waitForLock(ctx context.Context, f *os.File) error {
	switch err := files.Lock(ctx, f, files.Exclusive); {
	case err == nil, errors.Is(err, syscall.EBADF): // NFS locks only what is open for writing, which a folder cannot be
		return nil
	case errors.Is(err, ctx.Err()):
		return fmt.Errorf("waiting for another deployment to release %s: %w", f.Name(), context.Cause(ctx))
	default:
		return fmt.Errorf("lock %s: %w", f.Name(), err)
	}
}

// makeFolders is os.MkdirAll, made durable.
func makeFolders(path string, mode os.FileMode) error {
	_, missing, err := resolveFolder(path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(path, mode); err != nil {
		return err
	}
	for _, folder := range missing {
		if err := files.SyncDir(os.Open(filepath.Dir(folder))); err != nil {
			return err
		}
	}
	return nil
}
