package engine

import (
	"cmp"
	"slices"

	"github.com/legate-ci/legate/gate/internal/manifest"
)

// keepsOpenNetwork reports whether legs may reach every server and socket under a fence that
// could hold them and has no layer. Gates written for landlock rely on that, so it lasts
// until the fence is named or the manifest says anything about the network.
func (r *run) keepsOpenNetwork() bool {
	m := r.Manifest
	strict := *cmp.Or(r.opts.Strict, &m.Strict)
	return len(r.fencesToTry()) > 1 && !strict && len(m.Sockets) == 0 && len(m.Services) == 0 && !m.HTTP &&
		!slices.ContainsFunc(m.Legs, func(leg manifest.Leg) bool { return leg.Network != nil || leg.HTTP })
}

// noLayerNotes says what this run lets through that its fence could have held.
func noLayerNotes(r *run) (notes []string) {
	traits := r.Fence.Traits()
	if traits.HasLayer {
		return nil
	}
	if traits.HoldsNetwork && r.keepsOpenNetwork() {
		notes = append(notes, "connections and sockets go through, and are listed as effects; naming the fence, or setting strict or network, holds them")
	}
	if traits.SeesWrites && r.opts.Disposable {
		notes = append(notes, "writes to what is not protected really happen, and outside state they stay: later sandboxes and runs find them")
	} else if r.opts.Disposable && traits.HoldsContent {
		notes = append(notes, "--disposable lets legs write state only: this fence cannot allow the rest and still hold the protected paths")
	}
	return notes
}
