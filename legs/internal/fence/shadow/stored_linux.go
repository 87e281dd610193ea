package shadow

import "github.com/legate-ci/legate/legs/internal/tree"

// Stored is the size of the layers. It needs a thread outside the view.
func (w *World) Stored() int64 {
	var uppers []string
	for _, l := range w.layers {
		uppers = append(uppers, l.upper)
	}
	return tree.Usage(uppers...)
}
