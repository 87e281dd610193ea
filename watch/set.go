package watch

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/legate-ci/legate/watch/internal/fsys"
)

// A Set is a list of protected paths that knows them by any spelling. It
// follows the file system as it changes, and is safe for concurrent use.
type Set struct {
	rules []*rule

	mu     sync.Mutex
	layout *layout
}

// NewSet checks the paths' syntax. It does not touch the file system.
func NewSet(paths []Path) (*Set, error) {
	s := &Set{}
	for i, p := range paths {
		r, err := newRule(p, i)
		if err != nil {
			return nil, err
		}
		s.rules = append(s.rules, r)
	}
	return s, nil
}

// Paths returns the paths that the set was made of, in their order.
func (s *Set) Paths() []Path {
	paths := make([]Path, len(s.rules))
	for i, r := range s.rules {
		paths[i] = r.Path
		paths[i].Except = slices.Clone(r.Except)
	}
	return paths
}

// Covers reports whether abs is a protected path or lies under one, and gives
// that path as it was declared. It sees through "..", symlinks on either side,
// links inside protected folders, bind mounts and hard links. Neither side
// needs to exist.
func (s *Set) Covers(abs string) (protected string, ok bool) {
	return s.find(abs, true, s.holder)
}

// CoversEntry is Covers for a directory entry that was itself written, replaced
// or removed. If that is a symlink it is not followed, and counts only when it
// is protected or on the way to something that is.
func (s *Set) CoversEntry(abs string) (protected string, ok bool) {
	return s.find(abs, false, func(l *layout, t *trail) *rule {
		if r := s.holder(l, t); r != nil || !t.IsLink() {
			return r
		}
		return l.reachedThrough(t)
	})
}

// Above reports whether something protected lies, or could come to lie, under
// the directory entry abs. If that is a symlink it is not followed.
func (s *Set) Above(abs string) (protected string, ok bool) {
	return s.find(abs, false, (*layout).beneath)
}

// Overlaps reports whether the set covers abs, or abs is a folder under which
// something protected lies or could come to lie. It is for places that will
// really be written, and so knows a file under another mount at any cost.
func (s *Set) Overlaps(abs string) (protected string, ok bool) {
	return s.find(abs, true, func(l *layout, t *trail) *rule {
		if r := s.holder(l, t); r != nil {
			return r
		}
		if r := s.sameFile(l, t); r != nil {
			return r
		}
		return l.beneath(t)
	})
}

// Roots returns the real locations of the protected paths, sorted, whether or
// not they exist: each path, each glob's fixed folder and present matches, and
// the targets of links in them.
func (s *Set) Roots() []string {
	l := s.current(true)
	roots := slices.Clone(l.matches)
	for i, match := range roots {
		roots[i] = Resolve(match)
	}
	for _, z := range l.zones {
		roots = append(roots, z.trail.path)
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

// find tries abs as the kernel reads it, as a program that cleans paths first
// would, and letter by letter.
func (s *Set) find(abs string, last bool, test func(*layout, *trail) *rule) (string, bool) {
	if len(s.rules) == 0 {
		return "", false
	}
	l, clean := s.current(false), filepath.Clean(abs)
	t := follow(abs, last)
	r := test(l, &t)
	if r == nil && strings.Contains(abs, "..") {
		t = follow(clean, last)
		r = test(l, &t)
	}
	if r != nil {
		return r.Path.Path, true
	}
	for _, r := range s.rules {
		if rest, ok := fsys.Under(filepath.Clean(r.base), clean); ok {
			if standing, _ := r.judge(rest); standing == inside {
				return r.Path.Path, true
			}
		}
	}
	return "", false
}

// holder returns the rule that protects the place where t ends. Of nested
// rules it prefers the innermost.
func (s *Set) holder(l *layout, t *trail) *rule {
	var best *zone
	for _, z := range l.zones {
		if rest, ok := t.under(&z.trail); ok {
			standing, _ := z.rule.judge(fsys.Join(z.rel, rest))
			if standing == inside && (best == nil || !z.linked && len(z.trail.path) > len(best.trail.path)) {
				best = z
			}
		}
	}
	if best != nil {
		return best.rule
	}
	for _, step := range t.chain {
		for _, f := range l.folders[step.ID] {
			if standing, _ := f.zone.judge(f.path + t.path[len(step.path):]); standing == inside {
				return f.zone.rule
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
func (s *Set) sameFile(l *layout, t *trail) *rule {
	if !t.IsFile() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return l.linkedTo(t.ID)
}

// reachedThrough returns a rule whose path passes the symlink where t ends.
func (l *layout) reachedThrough(t *trail) *rule {
	for _, z := range l.zones {
		if slices.ContainsFunc(z.trail.visited, func(s step) bool { return s.ID == t.ID }) {
			return z.rule
		}
	}
	return nil
}

// beneath returns a rule that protects, or may come to, something under t's place.
func (l *layout) beneath(t *trail) *rule {
	for _, z := range l.zones {
		if _, ok := z.trail.under(t); ok {
			return z.rule
		}
		if rest, ok := t.under(&z.trail); ok && !t.IsFile() {
			if standing, _ := z.rule.judge(fsys.Join(z.rel, rest)); standing == above {
				return z.rule
			}
		}
		// Whoever may write a folder may redirect a link in it.
		for _, s := range z.trail.visited {
			if _, ok := fsys.Under(t.path, s.path); ok && s.IsLink() {
				return z.rule
			}
		}
	}
	return nil
}

// current returns the layout, surveyed again if it no longer holds. Unless
// exact is set, the insides of a large one get a twentieth of the time at most.
func (s *Set) current(exact bool) *layout {
	s.mu.Lock()
	defer s.mu.Unlock()
	l, start := s.layout, time.Now()
	stale := l == nil || slices.ContainsFunc(l.bases, witness.moved)
	if !stale && !exact && start.Before(l.trusted) {
		return l
	}
	if stale || l.unproven || slices.ContainsFunc(l.inner, witness.moved) {
		l = survey(s.rules)
		s.layout = l
	}
	if l.large() {
		l.trusted = start.Add(20 * time.Since(start))
	}
	return l
}

// Existing returns the paths at which something is; for a glob, those with a
// match. A path that cannot be looked at is an [*UnreadableError], never absent.
func (s *Set) Existing() ([]Path, error) {
	l := s.current(true)
	if l.err != nil {
		return nil, l.err
	}
	var at fsys.Cursor
	defer at.Close()
	exists := make([]bool, len(s.rules))
	for _, z := range l.zones {
		if exists[z.index] {
			continue
		}
		var err error
		if exists[z.index], err = z.occupied(&at); err != nil {
			return nil, err
		}
	}
	var paths []Path
	for i, p := range s.Paths() {
		if exists[i] {
			paths = append(paths, p)
		}
	}
	return paths, nil
}

// occupied reports whether anything protected is in the zone. A dangling link is something.
func (z *zone) occupied(at *fsys.Cursor) (found bool, err error) {
	if standing, _ := z.judge(z.trail.path); standing == inside {
		if _, err = fsys.Lstat(z.base); z.linked || err == nil {
			found = true
		}
		if _, err = fsys.Lstat(z.trail.path); err != nil && !fsys.Absent(err) {
			return false, &UnreadableError{z.trail.path, err}
		}
		return found || err == nil, nil
	}
	_ = z.walk(at, func(string) {}, func(f find) error { // the error only ends the walk
		if found = f.standing == inside; found {
			return filepath.SkipAll
		}
		return nil
	}, func(dir string, cause error) { err = &UnreadableError{dir, cause} })
	return found, err
}
