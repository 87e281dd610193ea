package protect

import (
	"cmp"
	"path/filepath"

	"github.com/legate-ci/legate/watch/internal/fsys"
)

// A Plan fixes the real locations that a watch looks at. Links are resolved
// once, when it is made: were they followed at every check, a redirected link
// would make someone else's files look newly created, and a restore remove them.
type Plan struct {
	Zones []*Zone
	Tops  map[string][]*Zone
	Ways  map[string]*Rule // the folders and links through which the zones are reached

	holdsBusy map[string]bool // the folders in which a busy path, or a link on the way to one, has its name
}

// NewPlan indexes the zones.
func NewPlan(zones []*Zone) *Plan {
	p := &Plan{Zones: zones, Tops: map[string][]*Zone{}, Ways: map[string]*Rule{}, holdsBusy: map[string]bool{}}
	for _, z := range zones {
		p.Tops[z.Trail.Path] = append(p.Tops[z.Trail.Path], z)
		for _, s := range z.Trail.Visited {
			if z.Busy && !z.Linked && (s.IsLink() || s.Path == z.Trail.Path) {
				p.holdsBusy[filepath.Dir(s.Path)] = true
			}
			// A link on the way is busy only if all that it leads to is.
			if r := p.Ways[s.Path]; r == nil || r.Busy && !z.Busy {
				p.Ways[s.Path] = z.Rule
			}
		}
	}
	return p
}

// Plan resolves the set as the file system is now. It also fails if a disk has failed
// any survey since the last plan, for a fence may have been built on that one.
func (s *Set) Plan() (*Plan, error) {
	l := s.Current(true)
	s.mu.Lock()
	defer s.mu.Unlock()
	fault := s.fault
	s.fault = nil
	return NewPlan(l.Zones), cmp.Or(l.err, fault)
}

// PolicyOf says how a real path is watched; its rule is nil if it is not. The
// innermost rule wins, and a declared path wins over a link that was found.
// Two entries for the very same path add up.
func (p *Plan) PolicyOf(path string) Policy {
	best, bestRank := Policy{Rule: p.Ways[path], OnTheWay: true}, -1
	consider := func(top string) {
		for _, z := range p.Tops[top] {
			position, depth := z.Locate(path)
			if position == Above && best.Rule == nil {
				best.Rule = z.Rule
			}
			rank := 0
			if !z.Linked {
				rank = 1 + len(splitNames(top[1:])) + depth
			}
			switch {
			case position != Inside || rank < bestRank:
			case rank > bestRank:
				best, bestRank = z.PolicyAt(Inside), rank
			case z.Linked:
				best.Busy, best.StampsOnly = best.Busy && z.Busy, best.StampsOnly && z.StampsOnly
			default:
				best.Busy, best.StampsOnly = best.Busy || z.Busy, best.StampsOnly || z.StampsOnly
			}
		}
	}
	consider(path)
	for dir := range fsys.Ancestors(path) {
		consider(dir)
	}
	if best.OnTheWay && best.Rule != nil {
		return best.Rule.PolicyAt(Above)
	}
	return best
}

// PolicyAt is how the rule alone would watch a path in that position.
func (r *Rule) PolicyAt(s Position) Policy {
	return Policy{Rule: r, OnTheWay: s != Inside, Busy: r.Busy, StampsOnly: r.StampsOnly}
}

// Shares reports whether names that are excepted or busy may come and go in a folder.
func (p *Plan) Shares(dir string) bool {
	for _, top := range pathsTo(dir) {
		for _, z := range p.Tops[top.path] {
			if rel, _ := z.Relative(dir); z.mayExceptChild(rel) || z.Busy && z.Pattern.MayMatchChild(splitNames(rel)) {
				return true
			}
		}
	}
	return p.holdsBusy[dir]
}

// A Policy says on whose account a path is watched, and how.
type Policy struct {
	Rule       *Rule // nil if the path is not watched
	OnTheWay   bool  // not protected itself, but on the way to something that is
	Busy       bool
	StampsOnly bool
}
