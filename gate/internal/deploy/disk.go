package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// lockPoll is how often a lock is tried: a blocking flock could not be cancelled.
const lockPoll = 10 * time.Millisecond

// takeTurn waits until no other deployment or recovery is using the state
// folder. Closing the file, or dying, ends the turn.
func takeTurn(ctx context.Context, stateDir string) (*os.File, error) {
	dir := filepath.Join(stateDir, recordsFolder)
	if err := makeFolders(dir, 0o700); err != nil {
		return nil, fmt.Errorf("the state folder cannot be written: %w; set XDG_STATE_HOME to a folder that can", err)
	}
	// A record says what to write where, so nobody else may be able to plant one.
	if info, err := os.Stat(dir); err != nil {
		return nil, err
	} else if int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() || info.Mode().Perm()&0o022 != 0 {
		return nil, fmt.Errorf("%s belongs to another user, or others can write it; set XDG_STATE_HOME to a folder of your own", dir)
	}
	return openLocked(ctx, filepath.Join(dir, lockFile))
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
	for {
		switch err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); {
		case err == nil, errors.Is(err, syscall.EBADF): // NFS locks only what is open for writing, which a folder cannot be
			return nil
		case !errors.Is(err, syscall.EWOULDBLOCK):
			return fmt.Errorf("lock %s: %w", f.Name(), err)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for another deployment to release %s: %w", f.Name(), context.Cause(ctx))
		case <-time.After(lockPoll):
		}
	}
}

// isLocked reports whether a living process holds the lock at path.
func isLocked(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// writeDurably replaces a private file in the state folder, atomically.
func writeDurably(path string, fill func(io.Writer) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := cmp.Or(fill(f), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return syncFolder(os.Open(filepath.Dir(path)))
}

// syncFolder takes the results of opening a folder, and syncs and closes it.
func syncFolder(f *os.File, err error) error {
	if err != nil {
		return err
	}
	defer f.Close()
	if err := f.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil // this file system has no such thing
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
		if err := syncFolder(os.Open(filepath.Dir(folder))); err != nil {
			return err
		}
	}
	return nil
}
