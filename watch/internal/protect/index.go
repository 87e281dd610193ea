package protect

import (
	"slices"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/fsys"
)

// An index finds the few zones that may have to do with a place, so that a
// question costs the same however many zones there are. It may name too many,
// so the caller still tests each.
type index struct {
	zones   []*Zone
	at      map[place][]int   // the zones that start at a place
	below   map[place]int     // the first zone that starts at or under a place, or is reached through a link there
	links   map[files.ID]int  // the first zone that is reached through a link
	anchors map[files.ID]bool // the inodes among the keys of at
}

// A place is a path, or else the inode of the deepest name in it that exists and
// the rest of the path. The second form is the same under any mount.
type place struct {
	anchor files.ID
	path   string
}

// placesOn returns each name on a trail's chain in the second form, outermost first.
func placesOn(t *files.Trail) []place {
	places := make([]place, len(t.Chain))
	var deepest files.Step
	for i, step := range t.Chain {
		if step.Exists() {
			deepest = step
		}
		places[i] = place{deepest.ID, step.Path[len(deepest.Path):]}
	}
	return places
}

// endOf returns the place where a trail ends, in both forms.
func endOf(t *files.Trail) []place {
	places := placesOn(t)
	return append(places[max(len(places)-1, 0):], place{path: t.Path})
}

func newIndex(zones []*Zone) *index {
	x := &index{zones: zones, at: map[place][]int{}, below: map[place]int{}, links: map[files.ID]int{}, anchors: map[files.ID]bool{}}
	for i, z := range slices.Backward(zones) { // so that the first is the one that stays
		for _, p := range endOf(&z.Trail) {
			x.at[p], x.anchors[p.anchor] = append(x.at[p], i), true
		}
		above := append(placesOn(&z.Trail), pathsTo(z.Trail.Path)...)
		for _, step := range z.Trail.Visited {
			if step.IsLink() {
				x.links[step.ID], above = i, append(above, pathsTo(step.Path)...)
			}
		}
		for _, p := range above {
			x.below[p] = i
		}
	}
	return x
}

// pathsTo returns a path and the folders above it, in the first form.
func pathsTo(path string) []place {
	places := []place{{path: path}}
	for dir := range fsys.Ancestors(path) {
		places = append(places, place{path: dir})
	}
	return places
}

// around returns the zones that may start at or above the end of t, in their order.
func (x *index) around(t *files.Trail, more ...int) (zones []*Zone) {
	found := more
	for _, p := range pathsTo(t.Path) {
		found = append(found, x.at[p]...)
	}
	for i, anchor := range t.Chain {
		if anchor.Exists() && x.anchors[anchor.ID] {
			for _, step := range t.Chain[i:] {
				found = append(found, x.at[place{anchor.ID, step.Path[len(anchor.Path):]}]...)
			}
		}
	}
	slices.Sort(found)
	for _, i := range slices.Compact(found) {
		zones = append(zones, x.zones[i])
	}
	return zones
}

// aroundOrBelow is around, with the first of the zones that lie under the end of t.
func (x *index) aroundOrBelow(t *files.Trail) []*Zone {
	var below []int
	for _, p := range endOf(t) {
		if i, ok := x.below[p]; ok {
			below = append(below, i)
		}
	}
	return x.around(t, below...)
}
