package capture

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is the kernel's own limit on links in one path.
const maxLinks = 40

// A place is one step in resolving a path: a folder, a link or the file at the
// end. Its chain of previous steps is everything that the path depends on.
type place struct {
	stamp
	path     string // absolute, with no link above its last component
	previous *place
}

// resolve follows path, from the folder start if it is relative, to what it
// finally names.
func resolve(start *place, path string) (*place, error) {
	at, rest := start, components(path)
	folder := "/"
	if start != nil {
		folder = start.path
	}
	for links := 0; len(rest) > 0; {
		if rest[0] == "/" {
			folder = "/"
		}
		next := filepath.Join(folder, rest[0])
		rest = rest[1:]
		st, err := lstat(next)
		if err != nil {
			return nil, err
		}
		at = &place{stamp: st, path: next, previous: at}
		if !st.isLink() {
			if len(rest) > 0 && !st.isDir() {
				return nil, unix.ENOTDIR
			}
			folder = next
			continue
		}
		if links++; links > maxLinks {
			return nil, unix.ELOOP
		}
		target, err := os.Readlink(next)
		if err != nil {
			return nil, err
		}
		rest = append(components(target), rest...)
	}
	return at, nil
}

// components splits a path, keeping a leading slash as the first component.
func components(path string) []string {
	parts := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	if filepath.IsAbs(path) {
		return append([]string{"/"}, parts...)
	}
	return parts
}
