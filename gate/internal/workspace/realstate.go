package workspace

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/watch"
	"github.com/legate-ci/legate/watch/files"
)

// GrantsOnlyWhatExists reports whether a fence holds writes by a fixed list of
// existing files and folders, and so cannot let a leg create its state.
func GrantsOnlyWhatExists(fence legs.Traits) bool { return fence.HoldsContent && !fence.SeesWrites }

// planRealState lets legs write their state behind a fence with no layer.
// They may write no more than the watch will put back, wherever a link may come to lead.
func (w *Workspace) planRealState(c *legs.Config) {
	c.State = w.realState
	if !GrantsOnlyWhatExists(w.traits) {
		return
	}
	c.Writable = slices.Clone(c.Writable)
	for _, root := range w.base.State.Roots() {
		if w.isPutBack(root) && files.Follow(root).Exists() { // a glob's fixed folder is not state
			c.Writable = append(c.Writable, root)
		}
	}
}

// isPutBack reports whether a real path is state that the watch will put back.
func (w *Workspace) isPutBack(path string) bool {
	if w.inRealState == nil {
		return false
	}
	inside, _ := w.inRealState(path)
	return inside
}

// CountsAsState reports whether a real path is state, or one of its exceptions. With no layer, that
// is settled at the start: the links that legs and seeds make are real, and must not widen it.
func (w *Workspace) CountsAsState(path string) bool {
	if w.inRealState == nil {
		return w.base.InState(path)
	}
	return w.isPutBack(path) || slices.ContainsFunc(w.realState.Zones, func(z watch.Zone) bool {
		return z.Link == "" && !w.realState.Paths[z.Index].Glob && files.Within(path, z.Real)
	})
}

// SeedRealState has the watch put each seed in the place of the real state. It must
// come before the fence is raised. Absent state that the fence could not allow gets an empty seed.
func (w *Workspace) SeedRealState(fence legs.Fence, watching *watch.Watch) (err error) {
	w.realState = watching.StateExtent()
	if w.inRealState, err = w.realState.Locator(); err != nil {
		return err
	}
	for _, s := range w.stateOuterFirst() {
		seed, err := s.SeedPath, error(nil)
		if seed == "" && !s.Glob && GrantsOnlyWhatExists(fence.Traits()) {
			if there := files.Follow(s.Path); files.IsFault(there.Err) {
				err = there.Err
			} else if !there.Exists() {
				seed, err = w.emptySeed(s)
			}
		}
		if err == nil && seed != "" {
			if err = watching.Seed(s.Path, seed); err == nil {
				err = w.base.Users.giveSome(w.base.Manifest, files.Resolve(s.Path), w.isPutBack) // what is excepted is live
			}
		}
		if err != nil {
			return problem.New("check that the seed can be read and that this user may replace the state, or run under shadow",
				"cannot make the state %s ready: %v", s.Path, err)
		}
	}
	return nil
}

// emptySeed returns an empty folder, or an empty file if the state looks like one.
func (w *Workspace) emptySeed(s manifest.State) (string, error) {
	name := filepath.Base(s.Path)
	if extension := filepath.Ext(name); s.Log || extension != "" && extension != name && extension != ".d" {
		seed := filepath.Join(w.base.Scratch.Dir(), "empty-file")
		return seed, os.WriteFile(seed, nil, 0o666)
	}
	seed := filepath.Join(w.base.Scratch.Dir(), "empty-folder")
	return seed, os.MkdirAll(seed, 0o777)
}
