package capture

import (
	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// A place is one step in resolving a path: a folder, a link or the file at the
// end. Its chain of previous steps is everything that the path depends on.
type place struct {
	files.Stamp
	path     string // absolute, with no link above its last component
	target   string // the text of a link
	previous *place
}

// resolve follows path, from the folder start if it is relative, to what it
// finally names. A nil start stands for "/".
func resolve(start *place, path string) (at *place, err error) {
	if at = start; at == nil {
		at = &place{path: "/"}
		if at.Stamp, err = files.Lstat("/"); err != nil {
			return nil, err
		}
	}
	trail := files.FollowFrom(at.path, path)
	if trail.Err != nil {
		return nil, trail.Err
	}
	for _, step := range trail.Visited {
		at = &place{step.Stamp, step.Path, step.Target, at}
	}
	if at.path != trail.Path { // the path ends in ".."
		at = &place{path: trail.Path, previous: at}
		at.Stamp, err = files.Lstat(at.path)
	}
	return at, err
}

// typeName names a file that is not regular.
func (p *place) typeName() string {
	switch p.Kind() {
	case unix.S_IFDIR:
		return "folder"
	case unix.S_IFIFO:
		return "FIFO"
	case unix.S_IFSOCK:
		return "socket"
	default:
		return "device"
	}
}
