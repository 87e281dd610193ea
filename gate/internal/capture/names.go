package capture

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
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
