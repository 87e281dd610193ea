package fsys

import (
	"iter"
	"strings"
)

// Join joins two path parts without cleaning them. Either may be empty, and name may be ".".
func Join(dir, name string) string {
	switch {
	case name == "" || name == ".":
		return dir
	case dir == "" || dir == "/":
		return dir + name
	}
	return dir + "/" + name
}

// Split undoes Join for a clean absolute path.
func Split(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 1)], path[i+1:]
}

// Ancestors yields the folders above a real path, innermost first.
func Ancestors(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for path != "/" {
			if path, _ = Split(path); !yield(path) {
				return
			}
		}
	}
}
