package restore

import (
	"fmt"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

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
	case r.isState && d.Was == nil && r.moveOut(store, d):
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

// moveOut keeps a new file and removes it in one step, which takes no room and little
// time: legs may have filled their state with such files. It reports whether that could be done.
func (r *repairer) moveOut(store *fsys.Store, d stamps.Diff) bool {
	e := d.Now
	if !e.IsFile() || e.Links > 1 || e.Perm()&(unix.S_ISUID|unix.S_ISGID) != 0 || r.unmoved(d) != nil {
		return false // the state folder is to hold nothing that leads to live data, or gives rights
	}
	r.movedOut[d.Path()] = r.inFolder(e.Dir, func(at int) error { return store.Move(e.Path(), at, e.Name) }) == nil
	return r.movedOut[d.Path()]
}
