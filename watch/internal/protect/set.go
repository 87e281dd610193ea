// Package protect knows which paths are protected, by any spelling.
//
// A [Set] holds a [Rule] for each declared path. Following the links in and
// above them gives each rule its [Zone] or zones: the real places to which it
// applies. A [Plan] fixes the zones for the length of a watch.
package protect

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/fsys"
)

// A Set is the working part of watch.Set, which documents its methods. The zero value is empty.
type Set struct {
	Rules  []*Rule
	byBase map[string][]*Rule // by their cleaned bases

	mu      sync.Mutex
	sparing bool // see [Set.Current]
	layout  *layout
	fault   error // the first that a survey has met since the last plan
}

// Add checks a path's syntax and adds it. It must come before any other use of the set.
func (s *Set) Add(p Declared) error {
	r, err := newRule(p, len(s.Rules))
	if err != nil {
		return err
	}
	if s.byBase == nil {
		s.byBase = map[string][]*Rule{}
	}
	base := filepath.Clean(r.base)
	s.Rules, s.byBase[base] = append(s.Rules, r), append(s.byBase[base], r)
	return nil
}

// Covers returns the declared path that protects abs, if one does.
func (s *Set) Covers(abs string) (protected string, ok bool) {
	return s.find(abs, files.Follow, s.holder)
}

// CoversEntry is Covers without following a link that is the last name.
func (s *Set) CoversEntry(abs string) (protected string, ok bool) {
	return s.find(abs, files.FollowToLast, func(l *layout, t *files.Trail) *Rule {
		if r := s.holder(l, t); r != nil || !t.IsLink() {
			return r
		}
		return l.reachedThrough(t)
	})
}

// Above returns a declared path that lies, or could come to lie, under the entry abs.
func (s *Set) Above(abs string) (protected string, ok bool) {
	return s.find(abs, files.FollowToLast, (*layout).beneath)
}

// Overlaps returns a declared path that a write at or under abs could reach.
func (s *Set) Overlaps(abs string) (protected string, ok bool) {
	return s.find(abs, files.Follow, func(l *layout, t *files.Trail) *Rule {
		if r := s.holder(l, t); r != nil {
			return r
		}
		if r := s.sameFile(l, t); r != nil {
			return r
		}
		return l.beneath(t)
	})
}

// Roots returns the real locations of the protected paths, sorted.
func (s *Set) Roots() []string {
	l := s.Current(true)
	roots := slices.Clone(l.matches)
	for i, match := range roots {
		roots[i] = files.Resolve(match)
	}
	for _, z := range l.Zones {
		roots = append(roots, z.Trail.Path)
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

// find tries abs as the kernel reads it, as a program that cleans paths first
// would, and letter by letter.
func (s *Set) find(abs string, follow func(string) files.Trail, test func(*layout, *files.Trail) *Rule) (string, bool) {
	if len(s.Rules) == 0 {
		return "", false
	}
	l, clean := s.Current(false), filepath.Clean(abs)
	t := follow(abs)
	r := test(l, &t)
	if r == nil && strings.Contains(abs, "..") {
		t = follow(clean)
		r = test(l, &t)
	}
	if r != nil {
		return r.Path, true
	}
	if !filepath.IsAbs(clean) {
		return "", false
	}
	for _, base := range pathsTo(clean) {
		for _, r := range s.byBase[base.path] {
			rest, _ := files.Below(clean, base.path)
			if position, _ := r.Locate(rest); position == Inside {
				return r.Path, true
			}
		}
	}
	return "", false
}

// holder returns the rule that protects the place where t ends. Of nested
// rules it prefers the innermost.
func (s *Set) holder(l *layout, t *files.Trail) *Rule {
	var best *Zone
	for _, z := range l.index.around(t) {
		if rest, ok := t.Below(&z.Trail); ok {
			position, _ := z.Rule.Locate(fsys.Join(z.LinkPlace, rest))
			if position == Inside && (best == nil || !z.Linked && len(z.Trail.Path) > len(best.Trail.Path)) {
				best = z
			}
		}
	}
	if best != nil {
		return best.Rule
	}
	for _, step := range t.Chain {
		for _, f := range l.folders[step.ID] {
			if position, _ := f.zone.Locate(f.path + t.Path[len(step.Path):]); position == Inside {
				return f.zone.Rule
			}
		}
	}
	// A file with one link has a second name only as a mount point; a large tree is not walked for that.
	if t.Links < 2 && l.large() {
		return nil
	}
	return s.sameFile(l, t)
}

// sameFile returns the rule that protects the file where t ends, under any name.
func (s *Set) sameFile(l *layout, t *files.Trail) *Rule {
	if !t.IsFile() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return l.linkedTo(t.ID)
}

// reachedThrough returns a rule whose path passes the symlink where t ends.
func (l *layout) reachedThrough(t *files.Trail) *Rule {
	if i, ok := l.index.links[t.ID]; ok {
		return l.Zones[i].Rule
	}
	return nil
}

// beneath returns a rule that protects, or may come to, something under t's place.
func (l *layout) beneath(t *files.Trail) *Rule {
	for _, z := range l.index.aroundOrBelow(t) {
		if _, ok := z.Trail.Below(t); ok {
			return z.Rule
		}
		if rest, ok := t.Below(&z.Trail); ok && !t.IsFile() {
			if position, _ := z.Rule.Locate(fsys.Join(z.LinkPlace, rest)); position == Above {
				return z.Rule
			}
		}
		// Whoever may write a folder may redirect a link in it.
		for _, s := range z.Trail.Visited {
			if files.Within(s.Path, t.Path) && s.IsLink() {
				return z.Rule
			}
		}
	}
	return nil
}

// Awaits reports whether a name that is missing lies on the way of a rule, or of a link that a rule passes.
func (s *Set) Awaits(real string) bool { return s.Current(false).missing[real] }

// CheckSparingly sets how often the layout is checked, and has the next question check it.
func (s *Set) CheckSparingly(sparing bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sparing = sparing; s.layout != nil {
		s.layout.trusted = time.Time{}
	}
}

// Current returns the layout, surveyed again if it no longer holds. Unless
// exact is set, the large parts of one get a twentieth of the time at most, and after
// [Set.CheckSparingly] all its parts do.
func (s *Set) Current(exact bool) *layout {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, start := s.layout, time.Now()
	trusted := l != nil && !exact && start.Before(l.trusted)
	if trusted && (s.sparing || l.manyBases()) {
		return l
	}
	stale := l == nil || l.fault != nil || slices.ContainsFunc(l.bases, dependency.moved)
	if trusted && !stale {
		return l
	}
	if stale || l.wasYoung || slices.ContainsFunc(l.inner, dependency.moved) {
		l = survey(s.Rules)
		s.layout, s.fault = l, cmp.Or(s.fault, l.fault)
	}
	if s.sparing || l.large() || l.manyBases() {
		l.trusted = start.Add(20 * time.Since(start))
	}
	return l
}

// Existing reports for each rule whether anything that it protects exists.
func (s *Set) Existing() ([]bool, error) {
	l := s.Current(true)
	if err := cmp.Or(l.err, l.fault); err != nil {
		return nil, err
	}
	var at fsys.Cursor
	defer at.Close()
	exists := make([]bool, len(s.Rules))
	for _, z := range l.Zones {
		if exists[z.Index] {
			continue
		}
		var err error
		if exists[z.Index], err = z.occupied(&at); err != nil {
			return nil, err
		}
	}
	return exists, nil
}
