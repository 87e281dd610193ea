// Package paths compares clean paths by their text, and touches no disk.
package paths

import "strings"

// Below returns path relative to dir, if it is dir or lies under it.
func Below(path, dir string) (rel string, ok bool) {
	if path == dir {
		return ".", true
	}
	return strings.CutPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// Within reports whether path is dir or lies under it.
func Within(path, dir string) bool {
	_, ok := Below(path, dir)
	return ok
}
