package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/tamper"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch/files"
)

// An Outcome is how a step ended, and what it changed.
type Outcome struct {
	legs.Result
	// Changes holds Writes, and the changes to the files that legs really write.
	// The paths are those that the leg saw.
	Changes []legs.Write
	// Replaced lists the Writes that changed or deleted a file which no earlier step had made.
	Replaced []legs.Write
	// Logs holds the end of what it appended to each of the first few logs.
	Logs []reports.LogTail
}

// trackedRoots lists the folders that legs really write, and whose changes no fence lists.
func (w *Workspace) trackedRoots() []string {
	roots := []string{w.Sandbox.Mirror()}
	if slices.ContainsFunc(w.base.Selected, func(i int) bool {
		return slices.ContainsFunc(w.base.Manifest.Legs[i].Expect.Files, func(c manifest.FileCheck) bool { return c.Matcher.Changed != nil })
	}) {
		roots[0] = w.Sandbox.Dir() // `changed` may ask about any of it
	}
	if w.IsCandidate() || !w.traits.HasLayer {
		for _, path := range w.base.Manifest.Writable {
			roots = append(roots, files.Resolve(path))
		}
	}
	if !w.traits.HasLayer {
		roots = append(roots, w.base.State.Roots()...)
	}
	return roots
}

// startTracking takes the first reading of each tracked root.
func (w *Workspace) startTracking() error {
	roots := w.trackedRoots()
	// The copy has a check of its own, and a root inside another is read only for itself.
	skip := append([]string{w.base.Scratch.Dir()}, roots...)
	for _, file := range w.Sandbox.Files() {
		skip = append(skip, file.Path)
	}
	for i, root := range roots {
		if slices.Index(roots, root) < i {
			continue
		}
		tree, err := tamper.NewTree(root, slices.DeleteFunc(slices.Clone(skip), func(path string) bool { return path == root }), i == 0)
		if err != nil {
			return fmt.Errorf("cannot list what legs may change: %w", err)
		}
		if w.trees = append(w.trees, tree); w.viewer != nil {
			for _, path := range tree.Files() {
				w.viewer.Keep(path)
			}
		}
	}
	return nil
}

// observe completes the result of a step with what the workspace can see for itself.
func (w *Workspace) observe(result legs.Result) (o Outcome, err error) {
	o.Result = result
	for _, tree := range w.trees {
		changes, failed := tree.Next()
		changes = slices.DeleteFunc(changes, func(c legs.Write) bool { return result.Services.Paths[c.Path] })
		if o.Changes = append(o.Changes, changes...); failed != nil {
			err = fmt.Errorf("cannot list what the leg changed: %w", failed)
		}
	}
	for _, write := range result.Services.Writes {
		w.made[write.Path] = w.made[write.Path] || write.Change == string(reports.ChangeCreated) && !write.Blocked
	}
	for _, write := range result.Writes {
		if write.Blocked || !w.isTracked(write.Path) {
			o.Changes = append(o.Changes, write)
		}
		switch change := reports.ChangeKind(write.Change); {
		case write.Blocked:
		case change == reports.ChangeCreated:
			w.made[write.Path] = true
		case !w.made[write.Path] && (change == reports.ChangeModified || change == reports.ChangeDeleted):
			o.Replaced = append(o.Replaced, write)
		}
	}
	return o, err
}

// Differed adds a command's differences to the workspace's history, and reports
// whether the fence has been unlike the host in it, now or earlier.
func (w *Workspace) Differed(differences []legs.Difference) bool {
	w.differed = w.differed || len(differences) > 0
	return w.differed
}

// Absorb takes note of a command that is no leg, such as setup, so that what it wrote is no leg's effect.
func (w *Workspace) Absorb(result legs.Result) error {
	w.Differed(result.Differences)
	o, err := w.observe(result)
	if w.viewer != nil {
		for _, c := range o.Changes {
			w.viewer.Keep(c.Path)
		}
	}
	return err
}

func (w *Workspace) isTracked(path string) bool {
	return slices.ContainsFunc(w.trees, func(t *tamper.Tree) bool { return files.Within(path, t.Root()) })
}

// OnHost returns the changes that a real run would have made to the host, by their live names.
// What lies in the sandbox and mirrors no live path, such as a temporary file, is left out.
func (w *Workspace) OnHost(changes []legs.Write) (live []legs.Write) {
	for _, c := range changes {
		if !w.isScratch(c) {
			c.Path = w.Sandbox.Live(c.Path)
			live = append(live, c)
		}
	}
	return live
}

// StandIns returns, by their live names, what a step created in the mirror although the host has it:
// files that are not empty, and folders of state. A path gets there by being built from the copy's own
// folder or from a destination's. A destination, and a name made from one as for its backup, is not listed.
func (w *Workspace) StandIns(o Outcome) (live []legs.Write) {
	for _, c := range o.Changes {
		if c.Change != string(reports.ChangeCreated) || !files.Within(c.Path, w.Sandbox.Mirror()) {
			continue
		}
		c.Path = w.Sandbox.Live(c.Path)
		info, err := fs.Lstat(w.Files(), c.Path[1:])
		if err != nil || info.Size() == 0 && !info.IsDir() || info.IsDir() && !w.base.IsState(c.Path) {
			continue
		}
		if !slices.ContainsFunc(w.base.Manifest.Rewrite, func(r manifest.Rewrite) bool { return strings.HasPrefix(c.Path, files.Resolve(r.Live)) }) {
			live = append(live, c)
		}
	}
	return live
}

func (w *Workspace) isScratch(c legs.Write) bool {
	return files.Within(c.Path, w.base.Scratch.Dir()) && !files.Within(c.Path, w.Sandbox.Mirror())
}

// Show describes a step's effects in full, for a terminal. It is empty unless the run shows diffs.
func (w *Workspace) Show(o Outcome) string {
	if w.viewer == nil {
		return ""
	}
	return w.viewer.Show(slices.DeleteFunc(slices.Clone(o.Changes), w.isScratch), o.Calls)
}

// ChangedBelow lists what a step created, changed or deleted at or below root, spelled from root.
// It is an error if changes there cannot be seen.
func (w *Workspace) ChangedBelow(o Outcome, root string) (paths []string, err error) {
	// If root is a link, both the link and what it leads to count.
	entry := filepath.Join(files.ResolveIn(w.Files(), filepath.Dir(root)), filepath.Base(root))
	target := files.ResolveIn(w.Files(), root)
	if !w.traits.SeesWrites && !w.isTracked(target) {
		return nil, errors.New("this fence sees changes only in the sandbox, in state and in writable paths")
	}
	for _, c := range o.Changes {
		if c.Change == legs.Touched || c.Blocked {
			continue
		}
		if path, below := files.Rebase(c.Path, target, root); below {
			paths = append(paths, path)
		} else if path, below := files.Rebase(c.Path, entry, root); below {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// Touched names the constants at or below whose destination a step wrote.
func (w *Workspace) Touched(o Outcome) (constants []string) {
	if len(o.Changes) == 0 {
		return nil
	}
	for name, destination := range w.Sandbox.Destinations() {
		target := files.Resolve(destination)
		if slices.ContainsFunc(o.Changes, func(c legs.Write) bool { return c.Path == destination || files.Within(c.Path, target) }) {
			constants = append(constants, name)
		}
	}
	return constants
}
