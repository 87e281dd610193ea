package shadow

import (
	"strconv"

	"github.com/legate-ci/legate/legs/internal/tree"
	"github.com/legate-ci/legate/watch/files"
)

// Stored is the size of the layers. It needs a thread outside the view.
func (w *World) Stored() int64 {
	var uppers []string
	for _, l := range w.layers {
		uppers = append(uppers, l.upper)
	}
	return tree.Usage(uppers...)
}

// OnMemoryFile calls first at once if legs' calls are not heard: some layers are always in memory.
func (w *World) OnMemoryFile(first func()) {
	if w.MemoryFiles.OnMemoryFile(first); w.listenErr != nil {
		w.BeforeWrite(func() bool { return true })
	}
}

// inMemory reports whether what a leg writes at a path is kept in memory.
func (w *World) inMemory(name string) bool {
	if l := w.layerAt(name); l != nil && !files.Within(name, w.plan.Home) && tree.InMemory("/proc/self/fd/"+strconv.Itoa(l.top)) {
		return true
	}
	return tree.InMemory(name)
}
