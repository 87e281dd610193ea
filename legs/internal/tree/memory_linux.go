package tree

import (
	"path/filepath"

	"golang.org/x/sys/unix"
)

// InMemory reports whether a file at this absolute path is, or would be, kept in memory.
func InMemory(path string) bool {
	var fs unix.Statfs_t
	for ; filepath.IsAbs(path); path = filepath.Dir(path) {
		if unix.Statfs(path, &fs) == nil || path == "/" {
			break
		}
	}
	kind := uint32(fs.Type)
	return kind == unix.TMPFS_MAGIC || kind == unix.RAMFS_MAGIC
}
