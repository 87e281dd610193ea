package fsys

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// Beyond this many files, one sync of the file system beats one of each.
const maxSyncs = 128

// Sync makes files and folders durable. It passes over those that are gone,
// that may not be opened, or whose file system has nothing to sync.
func Sync(paths map[string]bool) error {
	var at Cursor
	defer at.Close()
	whole := map[uint64]bool{}
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		dir, name := Split(path)
		fd, err := at.Open(dir, cmp.Or(name, "."))
		if Absent(err) || errors.Is(err, unix.EACCES) {
			continue
		} else if err != nil {
			return &os.PathError{Op: "sync", Path: path, Err: err}
		}
		f := os.NewFile(uintptr(fd), path)
		st, err := files.Fstat(fd)
		if len(paths) <= maxSyncs {
			err = f.Sync()
		} else if err == nil && !whole[st.Dev] {
			whole[st.Dev], err = true, syncAll(fd)
		}
		f.Close()
		if err != nil && !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	return nil
}
