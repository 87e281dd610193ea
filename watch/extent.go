package watch

import (
	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/fsys"
	"github.com/legate-ci/legate/watch/internal/protect"
)

// An Extent is the real places that [Watch.PutBack] puts back. They are fixed when
// the watch starts, so a link that is made later does not add its target to them.
// It is plain data, which can be sent to another process.
type Extent struct {
	Paths []Path
	Zones []Zone
}

// A Zone is where one of an extent's paths leads, or a link in it.
type Zone struct {
	Index int    // in Paths
	Real  string // the place, with no link in it
	Link  string // the link's name under the path, if it is a link's
}

// StateExtent returns the extent of [Options].State.
func (w *Watch) StateExtent() (e Extent) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.state == nil {
		return e
	}
	for _, r := range w.state.set.Rules {
		e.Paths = append(e.Paths, Path(r.Declared))
	}
	for _, z := range w.state.plan.Zones {
		e.Zones = append(e.Zones, Zone{z.Index, z.Trail.Path, z.LinkPlace})
	}
	return e
}

// A Locator says whether a path lies in an extent, or else is on the way to it. The
// path must have no link in its folders. It touches no disk.
type Locator func(path string) (inside, onTheWay bool)

// Locator indexes the extent.
func (e Extent) Locator() (Locator, error) {
	set, err := NewSet(e.Paths)
	if err != nil {
		return nil, err
	}
	var zones []*protect.Zone
	for _, z := range e.Zones {
		zone := &protect.Zone{Rule: set.inner.Rules[z.Index], LinkPlace: z.Link, Linked: z.Link != ""}
		zone.Trail.Path = z.Real
		for dir := range fsys.Ancestors(z.Real) {
			zone.Trail.Visited = append(zone.Trail.Visited, files.Step{Path: dir})
		}
		zones = append(zones, zone)
	}
	plan := protect.NewPlan(zones)
	return func(path string) (inside, onTheWay bool) {
		policy := plan.PolicyOf(path)
		inside = policy.Rule != nil && !policy.OnTheWay
		return inside, !inside && policy.Rule != nil
	}, nil
}
