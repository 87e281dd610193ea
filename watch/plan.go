package watch

import (
	"slices"

	"github.com/legate-ci/legate/watch/internal/fsys"
)

// A plan fixes the real locations that a watch looks at. Links are resolved
// once, when it is made: were they followed at every check, a redirected link
// would make a stranger's files look newly created, and a restore remove them.
type plan struct {
	zones []*zone
	tops  map[string][]*zone
	ways  map[string]*rule // the folders and links through which the zones are reached
}

func newPlan(zones []*zone) *plan {
	p := &plan{zones: zones, tops: map[string][]*zone{}, ways: map[string]*rule{}}
	for _, z := range zones {
		p.tops[z.trail.path] = append(p.tops[z.trail.path], z)
		for _, s := range z.trail.visited {
			// A link on the way is busy only if all that it leads to is.
			if r := p.ways[s.path]; r == nil || r.Busy && !z.Busy {
				p.ways[s.path] = z.rule
			}
		}
	}
	return p
}

func (s *Set) plan() (*plan, error) {
	l := s.current(true)
	return newPlan(l.zones), l.err
}

// claim says how a real path is watched; its rule is nil if it is not. The
// innermost rule wins, and a declared path wins over a link that was found.
// Two entries for the very same path add up.
func (p *plan) claim(path string) claim {
	best, bestRank := claim{rule: p.ways[path], way: true}, -1
	consider := func(top string) {
		for _, z := range p.tops[top] {
			standing, depth := z.judge(path)
			if standing == above && best.rule == nil {
				best.rule = z.rule
			}
			rank := 0
			if !z.linked {
				rank = 1 + len(splitNames(top[1:])) + depth
			}
			switch {
			case standing != inside || rank < bestRank:
			case rank > bestRank:
				best, bestRank = z.claim(inside), rank
			case z.linked:
				best.busy, best.stampsOnly = best.busy && z.Busy, best.stampsOnly && z.StampsOnly
			default:
				best.busy, best.stampsOnly = best.busy || z.Busy, best.stampsOnly || z.StampsOnly
			}
		}
	}
	consider(path)
	for dir := range ancestors(path) {
		consider(dir)
	}
	if best.way && best.rule != nil {
		return best.rule.claim(above)
	}
	return best
}

func (r *rule) claim(s standing) claim {
	return claim{rule: r, way: s != inside, busy: r.Busy, stampsOnly: r.StampsOnly}
}

// shares reports whether names that are excepted or busy may come and go in a folder.
func (p *plan) shares(dir string) bool {
	return slices.ContainsFunc(p.zones, func(z *zone) bool {
		rest, within := fsys.Under(z.trail.path, dir)
		rel := fsys.Join(z.rel, rest)
		if within && (z.mayExceptChild(rel) || z.Busy && z.pattern.MayMatchChild(splitNames(rel))) {
			return true
		}
		return z.Busy && !z.linked && slices.ContainsFunc(z.trail.visited, func(s step) bool {
			parent, _ := fsys.Split(s.path)
			return parent == dir && (s.IsLink() || s.path == z.trail.path)
		})
	})
}
