package draft

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/legate-ci/legate/watch/files"
)

// MarkBusy notes that something else writes path. It reports whether that was not known.
func (d *Draft) MarkBusy(path string) (changed bool) {
	for _, e := range slices.Concat(d.Rewrite, d.State, d.Protect) {
		if !d.isBusy(e) && covers(d.resolve(e.Path), d.resolve(path)) {
			changed = true
		}
	}
	if changed {
		d.busy = append(d.busy, d.resolve(path))
		d.Note("something else writes %s, so the path that holds it is marked busy", path)
	}
	return changed
}

func (d *Draft) isBusy(e Entry) bool {
	return slices.ContainsFunc(d.busy, func(path string) bool { return covers(d.resolve(e.Path), path) })
}

// FindBusy marks as busy the paths that have changed since a time, or that a process holds open for writing.
// No run under the fence changes a real file, so that is someone else's doing.
func (d *Draft) FindBusy(since time.Time) {
	for _, e := range slices.Concat(d.Rewrite, d.State, d.Protect) {
		walk(e.Path, func(path string, stamp files.Stamp) bool {
			changed := stamp.Ctime > since.UnixNano() && stamp.Ctime <= time.Now().UnixNano()
			if changed {
				d.MarkBusy(path)
			}
			return !changed
		})
	}
	handles, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, handle := range handles {
		// The link's own mode says how the file is open.
		if info, err := os.Lstat(handle); err == nil && info.Mode()&0o200 != 0 {
			if path, err := os.Readlink(handle); err == nil && filepath.IsAbs(path) && exists(path) {
				d.MarkBusy(path)
			}
		}
	}
}
