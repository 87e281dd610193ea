package protect

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/watch/internal/glob"
)

// A Declared is a path as the user declared it. The public watch.Path documents its fields.
type Declared struct {
	Path       string
	Glob       bool
	Except     []string
	Busy       bool
	StampsOnly bool
}

// A Rule is a declared path made ready for matching.
type Rule struct {
	Declared
	Index      int
	base       string       // the path, or a glob's fixed folder
	Pattern    glob.Pattern // the rest of a glob
	Exceptions glob.Pattern
	Limit      int // on the entries of the whole set
}

// A Position is where a path lies relative to what a rule protects.
type Position uint8

// The positions.
const (
	outside Position = iota
	Above            // not protected, but something under it may be
	Inside
)

func newRule(p Declared, index int) (*Rule, error) {
	if !filepath.IsAbs(p.Path) || strings.ContainsRune(p.Path, 0) {
		return nil, fmt.Errorf("protected path %q is not an absolute path", p.Path)
	}
	p.Except = slices.Clone(p.Except)
	r := &Rule{Declared: p, Index: index, base: p.Path, Limit: MaxEntries}
	var rest string
	if p.Glob {
		r.base, rest = glob.Split(p.Path)
	}
	if rest != "" {
		var err error
		if r.Pattern, err = glob.Compile(rest); err != nil {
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
			r.Exceptions = append(r.Exceptions, parts)
		}
	}
	return r, nil
}

// whole reports whether the rule protects everything under its base.
func (r *Rule) whole() bool { return r.Pattern == nil && r.Exceptions == nil }

// Locate places rel, a path relative to the rule's base. For a place inside,
// depth counts the names from the base to the glob's match.
func (r *Rule) Locate(rel string) (s Position, depth int) {
	if r.whole() {
		return Inside, 0
	}
	names := splitNames(rel)
	if r.Pattern != nil {
		var deeper bool
		if depth, deeper = r.Pattern.Match(names); depth < 0 {
			if deeper && !r.excepts(names) {
				return Above, 0
			}
			return outside, 0
		}
	}
	if r.excepts(names) || depth > 0 && r.excepts(names[depth:]) {
		return outside, 0
	}
	return Inside, depth
}

func (r *Rule) excepts(names []string) bool {
	n, _ := r.Exceptions.Match(names)
	return n >= 0 && len(names) > 0
}

// mayExceptChild reports whether the folder rel can hold a name that is excepted.
func (r *Rule) mayExceptChild(rel string) bool {
	names := splitNames(rel)
	_, depth := r.Locate(rel)
	return r.Exceptions.MayMatchChild(names) || r.Exceptions.MayMatchChild(names[depth:])
}

func splitNames(rel string) []string {
	if rel == "" || rel == "." {
		return nil
	}
	return strings.Split(rel, "/")
}
