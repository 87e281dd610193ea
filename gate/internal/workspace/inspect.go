package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/gate/internal/tamper"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch/files"
)

// takeBaseline notes how the sandbox stands before its first leg.
func (w *Workspace) takeBaseline() {
	w.seeded = map[string]string{}
	for name, path := range w.Sandbox.Destinations() {
		w.seeded[name] = tamper.Summary(path)
	}
	w.shipped = tamper.NewSearch(w.Sandbox.Marker(), w.base.Manifest.Writable, w.base.Scratch.Dir())
	w.copies = &tamper.Files{}
	for _, file := range w.Sandbox.Files() {
		w.copies.Add(file.Path, file.Data)
	}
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

// NewlyTouched names the constants whose destinations a leg has now changed for the first time.
// Ask after each leg, since a later one may remove what an earlier one wrote.
func (w *Workspace) NewlyTouched() (constants []string) {
	for name, seeded := range w.seeded {
		if tamper.Summary(w.Sandbox.Destinations()[name]) != seeded {
			delete(w.seeded, name)
			constants = append(constants, name)
		}
	}
	return constants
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
		if !slices.ContainsFunc(writable, func(dir string) bool { return files.Within(write.Path, files.Resolve(dir)) }) {
			roots = append(roots, compare.Root{Path: write.Path})
		}
	}
	return compare.TakeSnapshot(w.Files(), roots, w.Paths.Comparable, w.base.Scratch.Dir())
}

// Diff shows, masked, how each written file differs from the one on disk.
func (w *Workspace) Diff(writes []reports.Change) string {
	mask := w.base.Mask
	var text strings.Builder
	for _, write := range writes {
		text.WriteString(mask(string(write.Change) + " " + write.Path + "\n"))
		before, closeBefore := FileContent(os.DirFS("/"), write.Path)
		after, closeAfter := FileContent(w.Files(), write.Path)
		diff, err := compare.ContentDiff(mask(write.Path)+" (on disk)", mask(write.Path)+" (as the leg left it)", before, after, w.base.Masker)
		if err != nil {
			diff = mask(err.Error()) + "\n"
		}
		text.WriteString(diff)
		closeBefore()
		closeAfter()
	}
	return text.String()
}

// FileContent opens the regular file at an absolute path in root. Anything else reads as empty.
func FileContent(root fs.FS, path string) (content output.Content, done func()) {
	name := strings.TrimPrefix(path, "/")
	if info, err := fs.Lstat(root, name); err == nil && info.Mode().IsRegular() {
		if f, err := root.Open(name); err == nil {
			return io.NewSectionReader(f.(io.ReaderAt), 0, info.Size()), func() { _ = f.Close() }
		}
	}
	return strings.NewReader(""), func() {}
}
