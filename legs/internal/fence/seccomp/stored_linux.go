package seccomp

import (
	"path/filepath"

	"github.com/legate-ci/legate/legs/internal/tree"
	"github.com/legate-ci/legate/watch/files"
)

// Stored is how much the files have grown that this leg really wrote outside its
// sandbox, and the size of the legs' shared memory.
func (e *enforcer) Stored() (bytes int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for name, before := range e.changed.before {
		if before.IsFile() {
			bytes -= before.Size
		}
		if now, _ := files.Lstat(name); now.IsFile() {
			bytes += now.Size
		}
	}
	for name := range e.made {
		if filepath.Dir(name) == sharedMemory && e.changed.before[name] == nil {
			bytes += tree.Usage(name)
		}
	}
	return bytes
}
