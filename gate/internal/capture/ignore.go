package capture

import (
	"path"
	"strings"
)

// isRepository reports whether name is version control's own, which a pattern
// reaches only by spelling it out.
func isRepository(name string) bool { return name == ".git" || name == ".hg" || name == ".svn" }

// isTemporary reports whether name is a bytecode cache or an editor's swap, lock
// or backup file. These come and go, and each time the fingerprint would change.
func isTemporary(name string) bool {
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
