package restore

import (
	"fmt"

	"github.com/legate-ci/legate/watch/internal/fsys"
	"github.com/legate-ci/legate/watch/internal/stamps"
)

// remounted returns an error if a file system has come or gone at or above path
// since the baseline. What is in view there is then not what was backed up: a
// restore would wreck someone else's files, or fill a bare mount point and give
// up the backup while the real files are still harmed.
func (r *restorer) remounted(path string) error {
	if path == "/" {
		return nil
	}
	err, known := r.mounts[path]
	if !known {
		dir, _ := fsys.Split(path)
		if err = r.remounted(dir); err == nil {
			err = r.mountChange(r.base.Find(path), r.now.Find(path))
		}
		r.mounts[path] = err
	}
	return err
}

func (r *restorer) mountChange(was, is *stamps.Entry) error {
	switch {
	case was != nil && is != nil && was.Ino == is.Ino && (was.Dev == is.Dev || r.rebooted):
		return nil
	case is != nil && (fsys.IsMountRoot(is.Path()) || r.now.StartsDevice(is)):
		return fmt.Errorf("another file system has been mounted at %s; put the mounts back as they were", is.Path())
	case r.base.StartsDevice(was):
		return fmt.Errorf("the file system that was at %s is not mounted; mount it again", was.Path())
	}
	return nil
}
