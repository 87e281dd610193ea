// Package glob answers the questions about a doublestar pattern that a plain
// match cannot: whether a path lies under a match, or above a possible one.
// [Compile] makes a [Pattern].
package glob

import (
	"errors"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	wildcards       = "*?[{"
	maxAlternatives = 4096
)

// A Pattern is a relative glob: its brace alternatives, each cut at its slashes.
type Pattern [][]string

// Split cuts an absolute glob into its fixed folder, unescaped, and the rest.
// The rest is empty if the glob has no wildcard.
func Split(pattern string) (folder, rest string) {
	var fixed []byte
	fixedEnd, restStart := 0, 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\' && i+1 < len(pattern):
			i++
		case c == '/':
			fixedEnd, restStart = len(fixed), i+1
		case strings.IndexByte(wildcards, c) >= 0:
			return string(fixed[:max(fixedEnd, 1)]), pattern[restStart:]
		}
		fixed = append(fixed, pattern[i])
	}
	return string(fixed), ""
}

// Compile checks a relative glob and prepares it.
func Compile(pattern string) (Pattern, error) {
	if !doublestar.ValidatePattern(pattern) {
		return nil, errors.New("a bracket or brace is not closed, or a backslash escapes nothing")
	}
	var p Pattern
	for todo := []string{pattern}; len(todo) > 0; todo = todo[1:] {
		if more := expand(todo[0]); more != nil {
			if todo = append(todo, more...); len(todo)+len(p) > maxAlternatives {
				return nil, errors.New("its braces have too many alternatives")
			}
			continue
		}
		parts := slices.DeleteFunc(strings.Split(todo[0], "/"), func(s string) bool { return s == "" || s == "." })
		if slices.Contains(parts, "..") {
			return nil, errors.New(`".." in it can match nothing`)
		}
		p = append(p, parts)
	}
	return p, nil
}

// expand multiplies out the first pair of braces, or returns nil if there is none.
func expand(pattern string) (out []string) {
	var cuts []int
	depth, inClass := 0, false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '{':
			if depth++; depth == 1 {
				cuts = append(cuts, i)
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 0:
			if depth--; depth > 0 {
				continue
			}
			for n, end := range append(cuts[1:], i) {
				out = append(out, pattern[:cuts[0]]+pattern[cuts[n]+1:end]+pattern[i+1:])
			}
			return out
		}
	}
	return nil
}

// Match returns how many leading names make the shortest match, or -1 if none
// do. In that case, deeper tells whether a match could lie under the path.
func (p Pattern) Match(names []string) (length int, deeper bool) {
	length = -1
	for _, parts := range p {
		n, d := match(parts, names)
		if n >= 0 && (length < 0 || n < length) {
			length = n
		}
		deeper = deeper || d
	}
	return length, deeper
}

// match tracks every position in parts that the names so far can reach, so
// that several ** cost no backtracking.
func match(parts, names []string) (length int, deeper bool) {
	at, next := make([]bool, len(parts)+1), make([]bool, len(parts)+1)
	at[0] = true
	for n := 0; ; n++ {
		for i, part := range parts {
			at[i+1] = at[i+1] || at[i] && part == "**"
		}
		if at[len(parts)] {
			return n, false
		}
		if n == len(names) {
			return -1, slices.Contains(at, true)
		}
		clear(next)
		for i, part := range parts {
			if at[i] && part == "**" {
				next[i] = true
			} else if at[i] && doublestar.MatchUnvalidated(part, names[n]) {
				next[i+1] = true
			}
		}
		at, next = next, at
	}
}

// MayMeet reports whether a match of p could be, hold or lie under a match of
// q, where q starts in the folder that names lead to from p's. In doubt it says yes.
func (p Pattern) MayMeet(names []string, q Pattern) bool {
	if n, deeper := p.Match(names); n >= 0 || !deeper {
		return n >= 0
	}
	for _, a := range p {
		skip := min(len(names), len(a))
		if slices.Contains(a[:skip], "**") {
			return true
		}
		if slices.ContainsFunc(q, func(b []string) bool { return !apart(a[skip:], b) }) {
			return true
		}
	}
	return false
}

// apart reports whether, at some depth, the two demand different first or last letters.
func apart(a, b []string) bool {
	const special = wildcards + `]\`
	head := func(s string) string { return s[:strings.IndexAny(s+"*", special)] }
	tail := func(s string) string { return s[strings.LastIndexAny(s, special)+1:] }
	for i := 0; i < min(len(a), len(b)) && a[i] != "**" && b[i] != "**"; i++ {
		ha, hb, ta, tb := head(a[i]), head(b[i]), tail(a[i]), tail(b[i])
		if !strings.HasPrefix(ha, hb) && !strings.HasPrefix(hb, ha) || !strings.HasSuffix(ta, tb) && !strings.HasSuffix(tb, ta) {
			return true
		}
	}
	return false
}

// MayMatchChild reports whether some name directly in the folder could match.
func (p Pattern) MayMatchChild(names []string) bool {
	return slices.ContainsFunc(p, func(parts []string) bool {
		if len(parts) == 0 {
			return false
		}
		return doublestar.MatchUnvalidated(strings.Join(parts[:len(parts)-1], "/"), strings.Join(names, "/"))
	})
}
