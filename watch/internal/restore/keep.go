package restore

import (
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/fsys"
	"github.com/legate-ci/legate/watch/internal/journal"
	"github.com/legate-ci/legate/watch/internal/stamps"
)

// nextStore returns an unused folder for displaced files, so that no round and
// no rerun overwrites what an earlier one kept.
func (r *repairer) nextStore() *fsys.Store {
	for n := 1; ; n++ {
		root := filepath.Join(r.displacedRoot, strconv.Itoa(n))
		if _, err := files.Lstat(root); err != nil {
			return &fsys.Store{Root: root}
		}
	}
}

func notKept(err error) error {
	return fmt.Errorf("what is there now could not be kept first, so it was left: %w", err)
}

// keep copies what undoing d would destroy.
func (r *repairer) keep(store *fsys.Store, d stamps.Diff) (err error) {
	if d.Now == nil || !d.Replaces() {
		return nil
	}
	switch e := d.Now; {
	case e.IsFile():
		err = journal.StoreFile(store, &r.at, e, r.buf)
	case e.IsDir():
		err = store.PutDir(e.Path())
	case e.IsLink(): // as text, so that nothing in the state folder leads to live data
		err = store.PutText(e.Path(), "symlink to "+e.Target+"\n")
	default:
		err = store.PutText(e.Path(), fmt.Sprintf("special file of mode %o\n", e.Mode))
	}
	if err != nil {
		return notKept(err)
	}
	return nil
}
