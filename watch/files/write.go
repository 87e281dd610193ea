package files

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// DraftPrefix starts the name of a file that is not yet in its place. One that
// stays was left by a process that was killed.
const DraftPrefix = ".legate-draft-"

// Draft writes a new hidden file in root, to be renamed into place, and returns
// its name. The umask applies to perm. On an error nothing is left.
func Draft(root *os.Root, perm fs.FileMode, fill func(*os.File) error) (name string, err error) {
	name = DraftPrefix + strconv.FormatUint(rand.Uint64(), 36)
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return "", err
	}
	if err := cmp.Or(fill(f), f.Close()); err != nil {
		_ = root.Remove(name) // the first error is the one to report
		return "", err
	}
	return name, nil
}

// Replace puts a new, private file at path in one step: a reader sees the old
// file or the new one, whole. A link at path is replaced, not followed.
// It does not wait for the disk; [WriteDurably] does.
func Replace(path string, fill func(*os.File) error) error {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer root.Close()
	name, err := Draft(root, 0o600, fill)
	if err != nil {
		return err
	}
	if err = root.Rename(name, filepath.Base(path)); err != nil {
		_ = root.Remove(name) // the first error is the one to report
	}
	return err
}

// WriteDurably is [Replace] for a file that must outlast a power cut. The file
// gets exactly the mode perm.
func WriteDurably(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	err := Replace(path, func(f *os.File) error { return cmp.Or(fill(f), f.Chmod(perm), f.Sync()) })
	if err != nil {
		return err
	}
	return SyncDir(os.Open(filepath.Dir(path)))
}

// SyncDir takes the results of opening a folder, makes the names in it durable,
// and closes it. A file system that cannot sync folders is not an error.
func SyncDir(dir *os.File, err error) error {
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
