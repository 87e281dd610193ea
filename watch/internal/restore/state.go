package restore

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/internal/fsys"
	"github.com/legate-ci/legate/watch/internal/journal"
	"github.com/legate-ci/legate/watch/internal/stamps"
)

// removeNewParents removes the folders that were made on the way to state that
// did not exist. One that holds anything else stays.
func (r *restorer) removeNewParents() {
	for _, e := range slices.Backward(r.now) {
		if e.OnTheWay && e.IsDir() && r.base.Find(e.Path()) == nil && (r.timeline == nil || !r.timeline.after(e.Path(), e.Ctime)) {
			if at, err := r.at.Dir(e.Dir); err == nil {
				_ = unix.Unlinkat(at, e.Name, unix.AT_REMOVEDIR) // it fails unless the folder is empty
			}
		}
	}
}

// Clear empties the real path top of all that base has a backup of, so that
// [Undo] can bring it back. A folder at top itself stays. Before it removes
// anything, it makes sure that it could bring all of it back.
func Clear(rec *journal.Record, base stamps.Snapshot, top string) error {
	var doomed []*stamps.Entry
	for e := range base.Tree(top) {
		switch {
		case e.OnTheWay || e.IsDir() && e.Path() == top:
		case e.IsDir() || e.IsLink() || e.IsFile() && e.Hashed:
			doomed = append(doomed, e)
		default:
			return fmt.Errorf("%s could not be put back afterwards; leave it out with except", e.Path())
		}
	}
	r := newRepairer(rec)
	defer r.close()
	for _, e := range slices.Backward(doomed) {
		// A folder stays if it holds what is excepted.
		if _, err := r.at.Stat(e.Dir, e.Name); fsys.Absent(err) {
			continue // the seed of state around this one has taken its place
		}
		if err := r.clear(stamps.Diff{Now: e}); err != nil && (!e.IsDir() || !errors.Is(err, unix.ENOTEMPTY)) {
			return fmt.Errorf("cannot remove %s: %w", e.Path(), err)
		}
	}
	return nil
}
