package workspace

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/legate-ci/legate/legs"
)

// planLayer fills in what only a fence with a throwaway layer needs.
func (w *Workspace) planLayer(c *legs.Config) {
	c.Copies, c.Anchors, c.Survey = w.copiesInPlace(), append(w.expectedWrites(), w.base.State.Roots()...), w.Name == Shared
	c.Mirror = w.Sandbox.Mirror()
	if !w.IsCandidate() { // its writes go to the layer, or the candidate could pass on its files
		c.Writable, c.Anchors = nil, append(c.Anchors, c.Writable...)
	}
}

// copiesInPlace maps each file by which a leg could reach the subject without naming it to its copy.
func (w *Workspace) copiesInPlace() map[string]string {
	s, copies := w.Subject, map[string]string{}
	for _, file := range w.Sandbox.Files() {
		for _, a := range s.Aliases {
			path := filepath.Join(a.Root, file.Name)
			if file.Name == s.Main {
				path = a.Path
			}
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				copies[path] = file.Path
			}
		}
		if file.Changed {
			copies[filepath.Join(s.Root, file.Name)] = file.Path
		}
	}
	return copies
}

// expectedWrites lists the folders in which the manifest expects legs to write.
func (w *Workspace) expectedWrites() (folders []string) {
	add := func(glob string) {
		base, _ := doublestar.SplitPattern(glob)
		folders = append(folders, base)
	}
	for _, i := range w.base.Selected {
		declared := &w.base.Manifest.Legs[i]
		if declared.Expect.Writes == nil && len(declared.Expect.Files) == 0 {
			continue
		}
		expect := declared.Expand(w.copyVars).Expect
		for _, file := range expect.Files {
			add(file.Path)
		}
		if expect.Writes != nil {
			for _, glob := range expect.Writes.Globs {
				add(glob)
			}
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}
