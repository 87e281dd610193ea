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
func (w *Workspace) planRealState(c *legs.Config) error {
	c.State = w.realState
	if !GrantsOnlyWhatExists(w.traits) {
		return nil
	}
	inState, err := c.State.Locator()
	if err != nil {
		return err
	}
	c.Writable = slices.Clone(c.Writable)
	for _, root := range w.base.State.Roots() {
		if inside, _ := inState(root); inside && files.Follow(root).Exists() { // a glob's fixed folder is not state
			c.Writable = append(c.Writable, root)
		}
	}
	return nil
}

// SeedRealState has the watch put each seed in the place of the real state. It must
// come before the fence is raised. Absent state that the fence could not allow gets an empty seed.
func (w *Workspace) SeedRealState(fence legs.Fence, watching *watch.Watch) error {
	w.realState = watching.StateExtent()
	// Outer state goes first, so that its seed does not displace those inside it.
	outerFirst := func(a, b manifest.State) int { return len(a.Path) - len(b.Path) }
	for _, s := range slices.SortedStableFunc(slices.Values(w.base.Manifest.State), outerFirst) {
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
				err = w.base.Users.Give(w.base.Manifest, files.Resolve(s.Path))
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
