package workspace

import (
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/watch"
	"github.com/legate-ci/legate/watch/files"
)

// buildSandbox builds the sandbox with its seeds, and keeps what those lack.
func (w *Workspace) buildSandbox() (err error) {
	var keepLink func(string) bool
	if w.traits.HasLayer {
		// The whole set names only one of the entries that protect a path, which may be the seed's own.
		others := sync.OnceValue(func() *watch.Set {
			set, _ := watch.NewSet(slices.DeleteFunc(w.base.Protected.Paths(), func(p watch.Path) bool { return w.isSeededLive(p.Path) })) // they were accepted before
			return set
		})
		keepLink = func(target string) bool { return w.keepsLinkTo(target, others()) }
	}
	w.losses, err = w.Sandbox.BuildWith(keepLink)
	return err
}

// keepsLinkTo reports whether a seed's link to a real path stays a link, and notes it if so.
// It does where the layer takes every write through it, and none of them is a breach.
// others holds the protected paths that are not seeded.
func (w *Workspace) keepsLinkTo(target string, others *watch.Set) bool {
	overlaps := func(dir string) bool {
		dir = files.Resolve(dir)
		return files.Within(target, dir) || files.Within(dir, target)
	}
	if _, protected := others.Overlaps(target); protected ||
		slices.ContainsFunc(w.base.Protected.Paths(), func(p watch.Path) bool { return overlaps(p.Path) }) ||
		slices.ContainsFunc(w.base.Manifest.Writable, overlaps) || overlaps(w.base.Scratch.Dir()) {
		return false
	}
	w.linked = append(w.linked, target)
	return true
}

func (w *Workspace) isSeededLive(path string) bool {
	return slices.ContainsFunc(w.base.Manifest.Rewrite, func(c manifest.Rewrite) bool { return c.SeedLive && c.Live == path })
}

// BehindSeedLink reports whether a path is watched only because a link in a live
// folder leads to it, and the seed of that folder has the same link.
func (w *Workspace) BehindSeedLink(path string) bool {
	if !slices.ContainsFunc(w.linked, func(target string) bool { return files.Within(path, target) }) {
		return false
	}
	protected, _ := w.base.Protected.CoversEntry(path)
	return w.isSeededLive(protected)
}

// SeedDifferences returns what the seeds lack, for the first leg that may have noticed.
// A leg that was denied access has met a seed as it would the live file, and gets none.
func (w *Workspace) SeedDifferences(result legs.Result, stderr output.Content) (differences []legs.Difference) {
	if len(w.losses) == 0 || result.Route == legs.Original {
		return nil
	}
	said, _ := output.Excerpt(stderr, nil)
	if regexp.MustCompile(`(?i)permission denied|EACCES|read-?only`).MatchString(said) {
		return nil
	}
	// One difference stands for all the files that lack the same thing.
	count := map[string]int{}
	for _, loss := range w.losses {
		count[loss.What]++
	}
	for _, loss := range w.losses {
		if n := count[loss.What]; n > 0 {
			message := "its seed could not be given " + loss.What
			if n > 1 {
				message += fmt.Sprintf(", nor could those of %d more", n-1)
			}
			differences, count[loss.What] = append(differences, legs.Difference{Path: loss.Path, Message: message}), 0
		}
	}
	w.losses = nil
	return differences
}
