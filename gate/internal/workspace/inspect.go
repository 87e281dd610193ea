package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/effects"
	"github.com/legate-ci/legate/gate/internal/tamper"
	"github.com/legate-ci/legate/reports"
)

// takeBaseline notes how the sandbox stands before its first leg.
func (w *Workspace) takeBaseline() error {
	if w.base.ShowDiff {
		w.viewer = &effects.Viewer{Files: w.Files(), Live: w.Paths.Shown, Masker: w.base.Masker}
	}
	w.shipped = tamper.NewSearch(w.Sandbox.Marker(), w.base.Manifest.Writable, w.base.Scratch.Dir())
	w.copies = &tamper.Files{}
	for _, file := range w.Sandbox.Files() {
		w.copies.Add(file.Path, file.Data)
	}
	return w.startTracking()
}

// ChangedCopy returns the first file of the copy that no longer holds its bytes, or "".
// It is an error if one is gone, since nothing more can then be checked.
func (w *Workspace) ChangedCopy() (string, error) {
	path, err := w.copies.Changed()
	if !errors.Is(err, fs.ErrNotExist) {
		return path, nil
	}
	if _, err := os.Lstat(w.Sandbox.Dir()); err != nil {
		path = "the sandbox"
	}
	return "", fmt.Errorf("the leg removed %s, so nothing more can be checked", path)
}

// NewlyShipped lists the files in writable folders that have come to hold rewritten bytes.
func (w *Workspace) NewlyShipped() ([]string, error) { return w.shipped.Next() }

// Snapshot records all that the workspace's legs have written, given the last one's writes to the layer.
func (w *Workspace) Snapshot(writes []reports.Change) (*compare.Snapshot, error) {
	s, sandbox, writable := w.Subject, w.Sandbox, w.base.Manifest.Writable
	own := []string{sandbox.TempDir(), sandbox.CacheDir(), filepath.Join(sandbox.Dir(), "legate")}
	for _, f := range slices.Concat(s.Files, s.Data, s.Lent) {
		own = append(own, sandbox.Mirror()+filepath.Join(s.Root, f.Name))
	}
	roots := []compare.Root{{Path: sandbox.Dir(), Tree: true, Except: own}}
	for _, path := range writable {
		roots = append(roots, compare.Root{Path: path, Tree: true})
	}
	for _, write := range writes {
		if !w.base.IsWritable(write.Path) {
			roots = append(roots, compare.Root{Path: write.Path})
		}
	}
	return compare.TakeSnapshot(w.Files(), roots, w.Paths.Comparable, w.base.Scratch.Dir())
}
