package watch

import (
	"fmt"

	"github.com/legate-ci/legate/watch/internal/fsys"
)

// remounted returns an error if a file system has come or gone at or above path
// since the baseline. What is in view there is then not what was backed up: a
// restore would wreck a stranger's files, or fill a bare mount point and give
// up the backup while the real files are still harmed.
func (r *restorer) remounted(path string) error {
	if path == "/" {
		return nil
	}
	err, known := r.mounts[path]
	if !known {
		dir, _ := fsys.Split(path)
		if err = r.remounted(dir); err == nil {
			err = r.mountChange(r.base.find(path), r.now.find(path))
		}
		r.mounts[path] = err
	}
	return err
}

func (r *restorer) mountChange(was, is *entry) error {
	switch {
	case was != nil && is != nil && was.Ino == is.Ino && (was.Dev == is.Dev || r.rebooted):
		return nil
	case is != nil && (fsys.IsMountRoot(is.path()) || r.now.startsDevice(is)):
		return fmt.Errorf("another file system has been mounted at %s; put the mounts back as they were", is.path())
	case r.base.startsDevice(was):
		return fmt.Errorf("the file system that was at %s is not mounted; mount it again", was.path())
	}
	return nil
}

// startsDevice reports whether e is a folder on another device than its parent.
// A file's device tells nothing: on an overlay it is its layer's.
func (s snapshot) startsDevice(e *entry) bool {
	if !e.isDir() {
		return false
	}
	if parent := s.find(e.dir); parent != nil {
		return e.Dev != parent.Dev
	}
	parent, err := fsys.Lstat(e.dir) // the root, which is seldom stamped
	return err == nil && e.Dev != parent.Dev
}
