package capture

import (
	"path"
	"slices"
	"strings"
)

func isGlob(name string) bool { return strings.ContainsAny(name, `*?[{\`) }

// isRepository reports whether name is version control's own, which a pattern
// reaches only by spelling it out.
func isRepository(name string) bool { return name == ".git" || name == ".hg" || name == ".svn" }

// isLitter reports whether name is a bytecode cache or an editor's swap, lock
// or backup file. These come and go, and would make the fingerprint do so too.
func isLitter(name string) bool {
	switch ext := path.Ext(name); {
	case name == "__pycache__", ext == ".swp", ext == ".swo", ext == ".kate-swp":
		return true
	case strings.HasPrefix(name, "#"):
		return strings.HasSuffix(name, "#")
	case strings.HasPrefix(name, ".#"), strings.HasSuffix(name, "~"):
		return true
	default: // vim counts down from .swp, on hidden names
		return strings.HasPrefix(name, ".") && len(ext) == 4 && strings.HasPrefix(ext, ".sw")
	}
}

// maxAlternatives bounds what the braces of one glob may multiply out to.
const maxAlternatives = 4096

// alternatives multiplies out the braces of a valid glob, and reports whether
// that stayed in bounds. A brace may hold a slash, so this has to come before
// the glob is split into segments.
func alternatives(glob string) ([]string, bool) {
	all := []string{glob}
	for i := 0; i < len(all) && len(all) <= maxAlternatives; {
		if choices := splitBrace(all[i]); choices != nil {
			all = slices.Replace(all, i, i+1, choices...)
		} else {
			i++
		}
	}
	return all, len(all) <= maxAlternatives
}

// splitBrace returns a glob for each choice in the first brace, or nil if there is none.
func splitBrace(glob string) []string {
	var cuts []int // the outermost brace and its commas
	depth, inClass := 0, false
	for i := 0; i < len(glob); i++ {
		switch c := glob[i]; {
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
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			cuts = append(cuts, i)
			var all []string
			for k := range len(cuts) - 1 {
				all = append(all, glob[:cuts[0]]+glob[cuts[k]+1:cuts[k+1]]+glob[i+1:])
			}
			return all
		}
	}
	return nil
}
