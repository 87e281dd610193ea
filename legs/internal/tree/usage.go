package tree

import (
	"io/fs"
	"path/filepath"
	"syscall"
)

// Usage is how many bytes the files at or below some paths take on disk, as du counts
// them. What cannot be read counts for nothing.
func Usage(paths ...string) (bytes int64) {
	linked := map[[2]uint64]bool{}
	for _, path := range paths {
		_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
			if err != nil {
				return nil
			}
			if info, err := entry.Info(); err == nil {
				st := info.Sys().(*syscall.Stat_t)
				if id := [2]uint64{uint64(st.Dev), st.Ino}; !linked[id] { //nolint:unconvert // Dev is narrower on macOS
					if bytes += st.Blocks * 512; st.Nlink > 1 && !entry.IsDir() {
						linked[id] = true
					}
				}
			}
			return nil
		})
	}
	return bytes
}
