package capture

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/legate-ci/legate/watch/files"
)

// maxVisits bounds the search, which links between folders can make exponential.
const maxVisits = 2_000_000

// A search walks the root for one pattern. It is not doublestar's own walk,
// which follows links without asking where they lead or whether they loop.
type search struct {
	*selection
	data    bool // the pattern is one of Data, not of Include
	matched bool // it has selected, skipped or rejected something
}

// A node is a file or folder under the name by which a search reached it.
type node struct {
	name   string
	at     *place
	parent *node
}

// expand selects what one entry of include or data stands for.
func (s *selection) expand(pattern, givenRoot string, data bool) error {
	name := path.Clean(pattern)
	for _, root := range []string{givenRoot, s.root.path} {
		if rel, under := files.Below(name, root); under {
			name = rel
		}
	}
	if pattern == "" {
		return fmt.Errorf("subject.include or subject.data has an empty entry; write %q for the whole root", ".")
	}
	if !filepath.IsLocal(name) {
		if !filepath.IsAbs(name) {
			name = filepath.Join(s.root.path, name)
		}
		s.fail(Failure{name, KindEscapes, "is outside the root " + s.root.path})
		return nil
	}

	q := &search{selection: s, data: data}
	top := &node{name: ".", at: s.root}
	_, err := files.Lstat(s.shown(name))
	switch {
	case files.IsFault(err):
		q.reject(lookupFailure(s.shown(name), err))
	case err == nil || !isGlob(name): // a file that is really called a[1].py is taken as such
		q.literal(top, name)
	case !doublestar.ValidatePattern(name):
		return fmt.Errorf("%q is not a valid glob; close its bracket or brace, or escape it with a backslash", pattern)
	default:
		if strings.HasSuffix(pattern, "/") {
			name += "/**"
		}
		globs, bounded := alternatives(name)
		if !bounded {
			return fmt.Errorf("the braces in %q stand for more than %d globs; use a wildcard", pattern, maxAlternatives)
		}
		for _, glob := range globs {
			q.match(top, strings.Split(path.Clean("./"+glob), "/"))
		}
	}
	if !q.matched {
		s.unmatched = append(s.unmatched, pattern)
	}
	return nil
}

func (s *selection) shown(name string) string { return filepath.Join(s.root.path, name) }

// literal selects a file, or a folder's tree, that must exist.
func (q *search) literal(top *node, name string) {
	n := top
	if name != "." {
		if n = q.child(top, name, true); n == nil {
			return
		}
	}
	if n.at.IsDir() {
		q.match(n, []string{"**"})
	} else {
		q.take(n)
	}
}

// match selects the files below dir that the segments of a glob match.
func (q *search) match(dir *node, segments []string) {
	first, rest := segments[0], segments[1:]
	if first == "**" {
		if len(rest) == 0 {
			rest = []string{"*"}
		}
		q.match(dir, rest)
		rest = segments
	}
	for _, base := range q.candidates(dir, first, len(rest) > 0) {
		switch n := q.child(dir, base, len(rest) == 0); {
		case n == nil:
		case len(rest) == 0 && !n.at.IsDir():
			q.take(n)
		case len(rest) > 0 && n.at.IsDir() && !n.loops():
			q.match(n, rest)
		}
	}
}

// candidates returns the names in dir that one segment of a glob matches.
func (q *search) candidates(dir *node, segment string, foldersOnly bool) []string {
	if !isGlob(segment) {
		if _, err := files.Lstat(filepath.Join(dir.at.path, segment)); files.IsAbsent(err) || segment == ".." {
			return nil
		}
		return []string{segment}
	}
	if q.visited > maxVisits || !q.admit(dir) {
		return nil
	}
	entries, err := os.ReadDir(dir.at.path)
	if err != nil && !q.skip(dir) {
		q.reject(lookupFailure(q.shown(dir.name), err))
	}
	if q.visited += len(entries); q.visited > maxVisits {
		q.reject(Failure{q.root.path, KindTooLarge, fmt.Sprintf("has more than %d entries to search", maxVisits)})
	}
	var names []string
	for _, e := range entries {
		if foldersOnly && e.Type().IsRegular() || isRepository(e.Name()) {
			continue
		}
		if doublestar.MatchUnvalidated(segment, e.Name()) {
			names = append(names, e.Name())
		}
	}
	return names
}

// child resolves a name below dir. It returns nil for what is never captured
// and for what cannot be found. The latter is a failure if the name ends the
// pattern (wanted), or if a lack of permission or a failing disk may be hiding files that match.
func (q *search) child(dir *node, rel string, wanted bool) *node {
	if slices.ContainsFunc(strings.Split(rel, "/"), isTemporary) {
		return nil
	}
	n := &node{name: path.Join(dir.name, rel), parent: dir}
	var err error
	if n.at, err = resolve(dir.at, rel); err != nil {
		failure := lookupFailure(q.shown(n.name), err)
		n.at = &place{path: filepath.Join(dir.at.path, rel)}
		if (wanted || os.IsPermission(err) || files.IsFault(err)) && !q.skip(n) {
			q.reject(failure)
		}
		return nil
	}
	if slices.Contains(q.excluded, n.at.ID) {
		return nil
	}
	return n
}

func (q *search) take(n *node) {
	q.matched = true
	if n.name != q.main && !q.skip(n) && q.admit(n) {
		q.add(pick{name: n.name, shown: q.shown(n.name), at: n.at, anchor: q.anchorOf(n.at), data: q.data})
	}
}

// admit reports whether n lies where includes may lead, and records why not.
func (q *search) admit(n *node) bool {
	if q.anchorOf(n.at) != nil {
		return true
	}
	if !q.skip(n) {
		q.reject(Failure{q.shown(n.name), KindEscapes,
			"leads to " + n.at.path + ", outside both the root and the manifest's folder"})
	}
	return false
}

// skip reports whether n is protected, by name or by where it leads, and records it if so.
func (q *search) skip(n *node) bool {
	if !q.isProtected(q.data, q.shown(n.name), n.at.path) {
		return false
	}
	q.matched, q.skipped[q.shown(n.name)] = true, true
	return true
}

func (q *search) reject(f Failure) {
	q.matched = true
	q.fail(f)
}

// loops reports whether n is a folder that the search is already inside.
func (n *node) loops() bool {
	for above := n.parent; above != nil; above = above.parent {
		if above.at.ID == n.at.ID {
			return true
		}
	}
	return false
}

func isGlob(name string) bool { return strings.ContainsAny(name, `*?[{\`) }

// maxAlternatives bounds what the braces of one glob may multiply out to.
const maxAlternatives = 4096

// alternatives multiplies out the braces of a valid glob, and reports whether
// that stayed in bounds. A brace may hold a slash, so this has to come before
// the glob is split into segments. Unlike the watch, it takes the shell's {1..3} too.
func alternatives(glob string) (all []string, bounded bool) {
	word := &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: glob}}}
	syntax.SplitBraces(word)
	for choice, err := range expand.BracesSeq(nil, word) {
		if err != nil || len(all) == maxAlternatives {
			return nil, false
		}
		all = append(all, choice.Lit())
	}
	return all, true
}
