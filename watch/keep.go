package watch

import (
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/legate-ci/legate/watch/internal/fsys"
)

// nextShelf returns an unused folder for displaced files, so that no round and
// no rerun overwrites what an earlier one kept.
func (r *repairer) nextShelf() *fsys.Store {
	for n := 1; ; n++ {
		root := filepath.Join(r.shelf, strconv.Itoa(n))
		if _, err := fsys.Lstat(root); err != nil {
			return &fsys.Store{Root: root}
		}
	}
}

func notKept(err error) error {
	return fmt.Errorf("what is there now could not be kept first, so it was left: %w", err)
}

// keep copies what undoing d would destroy.
func (r *repairer) keep(store *fsys.Store, d diff) (err error) {
	if d.now == nil || !d.replaces() {
		return nil
	}
	switch e := d.now; {
	case e.IsFile():
		err = storeFile(store, &r.at, e, r.buf)
	case e.IsDir():
		err = store.PutDir(e.path())
	case e.IsLink(): // as text, so that nothing in the state folder leads to live data
		err = store.PutText(e.path(), "symlink to "+e.target+"\n")
	default:
		err = store.PutText(e.path(), fmt.Sprintf("special file of mode %o\n", e.Mode))
	}
	if err != nil {
		return notKept(err)
	}
	return nil
}
