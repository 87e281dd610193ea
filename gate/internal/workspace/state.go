package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/watch/files"
)

// stateOuterFirst orders the state for seeding, so that no seed displaces one inside it.
func (w *Workspace) stateOuterFirst() []manifest.State {
	return slices.SortedStableFunc(slices.Values(w.base.Manifest.State), func(a, b manifest.State) int { return len(a.Path) - len(b.Path) })
}

// plantSeeds puts each seed of the manifest's state in the layer, in place of the live files.
func (w *Workspace) plantSeeds(ctx context.Context) error {
	planted := false
	for _, s := range w.stateOuterFirst() {
		// Without a layer, Files is the host itself.
		if s.SeedPath == "" || !w.traits.HasLayer {
			continue
		}
		// Below an open folder of the view, no name may be a link, which would lead out to the host.
		path := files.ResolveIn(w.Files(), s.Path)
		if err := w.checkSeedPlace(s.Path, path); err != nil {
			return err
		}
		if err := w.plant(s.SeedPath, path); err != nil {
			return problem.New("check that the seed can be read, and that this user may replace the state", "cannot seed %s: %v", s.Path, err)
		}
		planted = true
	}
	if !planted {
		return nil
	}
	// The fence lists the layer's changes after a command, so an empty one takes those of the seeds.
	result, err := w.runner.Run(ctx, legs.Leg{Shell: ":"}, io.Discard, io.Discard)
	return cmp.Or(err, w.Absorb(result))
}

// checkSeedPlace fails if state, which legs find at path, overlaps a writable path. That has no layer.
func (w *Workspace) checkSeedPlace(state, path string) error {
	for _, writable := range w.base.Manifest.Writable {
		real := files.Resolve(writable)
		switch overlaps := files.Within(path, real) || files.Within(real, path); {
		case overlaps && path == files.Resolve(state):
			return problem.New("take that path out of `writable`, or seed only the folders beside it",
				"cannot seed %s: it overlaps the writable path %s, whose files would really be replaced", state, writable)
		case overlaps:
			return problem.New("remove the link from that seed",
				"cannot seed %s: a link in another seed leads it to %s, where the files of the writable path %s would really be replaced", state, path, writable)
		}
	}
	return nil
}

// plant replaces what legs see at path, which has no link in it, by a copy of seed.
func (w *Workspace) plant(seed, path string) error {
	view := w.Files() // an open folder of it leads into the layer
	above := filepath.Dir(path)
	folder, err := view.Open(cmp.Or(above[1:], "."))
	for errors.Is(err, fs.ErrNotExist) {
		above = filepath.Dir(above)
		folder, err = view.Open(cmp.Or(above[1:], "."))
	}
	if err != nil {
		return err
	}
	defer folder.Close()
	handle := fmt.Sprint("/proc/self/fd/", folder.(*os.File).Fd())
	inLayer, _ := files.Rebase(path, above, handle)
	if err := cmp.Or(replace(inLayer, files.Resolve(seed)), w.base.Users.Give(w.base.Manifest, inLayer)); err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), handle, strings.TrimSuffix(above, "/")))
	}
	return nil
}

func replace(path, seed string) error {
	// A folder that is a mount point can be emptied but not removed.
	if err := os.RemoveAll(path); err != nil && !errors.Is(err, syscall.EBUSY) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return new(files.Copier).Copy(seed, path)
}
