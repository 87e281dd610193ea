package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A LockKind says whether others may hold a lock at the same time.
type LockKind int

// The kinds of lock.
const (
	Shared    LockKind = unix.LOCK_SH
	Exclusive LockKind = unix.LOCK_EX
)

// TryLock takes a flock on f, or reports false if someone else's is in the way.
// The lock lasts until [Unlock], or until every copy of f is closed, so it
// never outlives the processes that hold it.
func TryLock(f *os.File, kind LockKind) (bool, error) {
	err := Uninterrupted(func() error { return unix.Flock(int(f.Fd()), int(kind)|unix.LOCK_NB) })
	if errors.Is(err, unix.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, os.NewSyscallError("flock", err)
}

// Lock waits until [TryLock] succeeds or ctx ends. It polls, because nothing
// could cancel a blocking flock.
func Lock(ctx context.Context, f *os.File, kind LockKind) error {
	return Poll(ctx, func() (bool, error) { return TryLock(f, kind) })
}

// Unlock frees the lock and closes f, which may be nil. Unlike closing alone,
// it also frees the lock for the copies of f that child processes hold.
func Unlock(f *os.File) {
	if f != nil {
		_ = unix.Flock(int(f.Fd()), unix.LOCK_UN) // closing comes next in any case
		f.Close()
	}
}

// IsLocked reports whether a living process holds an exclusive lock on path.
// A missing file is not locked.
func IsLocked(path string) (bool, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer Unlock(f)
	free, err := TryLock(f, Shared)
	return !free && err == nil, err
}

// Poll calls done until it says so or fails, or until ctx ends.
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
