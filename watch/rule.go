package watch

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/watch/internal/glob"
)

// A Path is one thing to protect: a file, a folder or a glob. It need not exist.
type Path struct {
	// Path is absolute.
	Path string
	// Glob makes Path a doublestar pattern, with its literal parts escaped by
	// backslashes. A folder that matches is protected whole, and so is a match
	// that appears later.
	Glob bool
	// Except holds globs, relative to the folder, for what is not protected.
	// One without a slash matches a name at any depth.
	Except []string
	// Busy says that something else writes here.
	Busy bool
	// StampsOnly says that the bytes are never read: neither hashed nor backed up.
	StampsOnly bool
}

// A rule is a Path made ready for matching.
type rule struct {
	Path
	index   int
	base    string       // the path, or a glob's fixed folder
	pattern glob.Pattern // the rest of a glob
	except  glob.Pattern
	limit   int // on the entries of the whole set
}

// A standing is what a rule makes of a place.
type standing uint8

const (
	outside standing = iota
	above            // not protected, but something under it may be
	inside
)

func newRule(p Path, index int) (*rule, error) {
	if !filepath.IsAbs(p.Path) || strings.ContainsRune(p.Path, 0) {
		return nil, fmt.Errorf("protected path %q is not an absolute path", p.Path)
	}
	p.Except = slices.Clone(p.Except)
	r := &rule{Path: p, index: index, base: p.Path, limit: MaxEntries}
	var rest string
	if p.Glob {
		r.base, rest = glob.Split(p.Path)
	}
	if rest != "" {
		var err error
		if r.pattern, err = glob.Compile(rest); err != nil {
			return nil, fmt.Errorf("protected glob %q: %w", p.Path, err)
		}
	}
	for _, text := range p.Except {
		pattern, err := glob.Compile(text)
		if err != nil {
			return nil, fmt.Errorf("exception %q of protected path %q: %w", text, p.Path, err)
		}
		for _, parts := range pattern {
			if len(parts) == 0 {
				return nil, fmt.Errorf("exception %q of protected path %q names the whole folder", text, p.Path)
			}
			if len(parts) == 1 && !strings.Contains(strings.TrimSuffix(text, "/"), "/") {
				parts = []string{"**", parts[0]}
			}
			r.except = append(r.except, parts)
		}
	}
	return r, nil
}

// whole reports whether the rule protects everything under its base.
func (r *rule) whole() bool { return r.pattern == nil && r.except == nil }

// judge places rel, a path relative to the rule's base. For a place inside,
// depth counts the names from the base to the glob's match.
func (r *rule) judge(rel string) (s standing, depth int) {
	if r.whole() {
		return inside, 0
	}
	names := splitNames(rel)
	if r.pattern != nil {
		var deeper bool
		if depth, deeper = r.pattern.Match(names); depth < 0 {
			if deeper && !r.excepts(names) {
				return above, 0
			}
			return outside, 0
		}
	}
	if r.excepts(names) || depth > 0 && r.excepts(names[depth:]) {
		return outside, 0
	}
	return inside, depth
}

func (r *rule) excepts(names []string) bool {
	n, _ := r.except.Match(names)
	return n >= 0 && len(names) > 0
}

// mayExceptChild reports whether the folder rel can hold a name that is excepted.
func (r *rule) mayExceptChild(rel string) bool {
	names := splitNames(rel)
	_, depth := r.judge(rel)
	return r.except.MayMatchChild(names) || r.except.MayMatchChild(names[depth:])
}

func splitNames(rel string) []string {
	if rel == "" {
		return nil
	}
	return strings.Split(rel, "/")
}
