package protect

import (
	"slices"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/fsys"
)

// Collide reports whether two sets could protect one file. The other's plan
// counts as recorded, since its work may have bent a link since.
func Collide(ours, theirs *Set, recorded *Plan) bool {
	mine := ours.Current(true).Zones
	others := slices.Clone(theirs.Current(true).Zones)
	for _, z := range recorded.Zones {
		others = append(others, &Zone{Rule: z.Rule, Trail: files.FollowToLast(z.Trail.Path), LinkPlace: z.LinkPlace, Linked: z.Linked})
	}
	reaches := func(zones, into []*Zone, set *Set) bool {
		x := newIndex(into)
		return slices.ContainsFunc(zones, func(z *Zone) bool {
			_, covered := set.Covers(z.Trail.Path)
			return covered || slices.ContainsFunc(x.around(&z.Trail), z.startsIn)
		})
	}
	return reaches(mine, others, theirs) || reaches(others, mine, ours)
}

// startsIn reports whether z starts in outer, and the two could protect one file.
func (z *Zone) startsIn(outer *Zone) bool {
	rest, ok := z.Trail.Below(&outer.Trail)
	if !ok {
		return false
	}
	rel := fsys.Join(outer.LinkPlace, rest)
	position, _ := outer.Rule.Locate(rel)
	if position == Above && z.Pattern != nil && !z.Linked {
		return outer.Pattern.MayMeet(splitNames(rel), z.Pattern)
	}
	return position == Inside || position == Above && !z.Trail.IsFile()
}
