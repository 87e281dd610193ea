package deploy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/legate-ci/legate/watch/files"
)

// An Open is a deployment whose process is gone, and which was neither completed
// nor rolled back.
type Open struct {
	Record              string // the folder that holds its record and backups
	Target              string
	Started             time.Time
	Rollback, Completed bool  // it is a rollback; and all of its files are in place
	Damage              error // why the record cannot be read; Target and Started are then unknown
}

func (o Open) String() string {
	if o.Damage != nil {
		return fmt.Sprintf("the deployment recorded in %s was left unfinished, and %v", o.Record, o.Damage)
	}
	what, how := "deployment to", "was left unfinished"
	if o.Rollback {
		what = "rollback of"
	}
	if o.Completed {
		how = "put every file back, and was left to tidy up"
	}
	return fmt.Sprintf("the %s %s that began at %s %s", what, o.Target, o.Started.Format(time.RFC3339), how)
}

// A PendingError refuses a deployment to a folder that an earlier one left half done.
type PendingError struct {
	Open []Open
}

func (e *PendingError) Error() string {
	var text strings.Builder
	for _, o := range e.Open {
		fmt.Fprintf(&text, "%s; ", o)
	}
	return text.String() + "run `legate recover`"
}

// Pending lists the open deployments, oldest first. Given paths, it lists those
// whose target is, holds or lies in one of them, and any whose record cannot be
// read. A deployment that is still running is not open. Pending writes nothing.
func Pending(stateDir string, paths ...string) ([]Open, error) {
	dirs, err := recordFolders(stateDir)
	if err != nil {
		return nil, err
	}
	var open []Open
	for _, dir := range dirs {
		// An owner locks before it saves its record and removes the record before
		// it unlocks, so one that is there on both sides of the probe has no owner.
		if !hasRecord(dir) {
			continue
		}
		if running, _ := files.IsLocked(filepath.Join(dir, lockFile)); running { // in doubt, the record is listed
			continue
		}
		switch r, err := loadRecord(dir); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			open = append(open, Open{Record: dir, Damage: err})
		case len(paths) == 0 || slices.ContainsFunc(paths, r.overlaps):
			open = append(open, r.summary())
		}
	}
	return open, nil
}

func (r *record) summary() Open {
	return Open{Record: r.dir, Target: string(r.Target), Started: r.Started, Rollback: r.Rollback, Completed: r.completed()}
}

func (r *record) overlaps(path string) bool {
	if resolved, _, err := resolveFolder(path); err == nil {
		path = resolved
	} else if parent, _, err := resolveFolder(filepath.Dir(path)); err == nil {
		path = filepath.Join(parent, filepath.Base(path))
	}
	return files.Within(path, string(r.Target)) || files.Within(string(r.Target), path)
}

func hasRecord(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, recordFile))
	return !errors.Is(err, fs.ErrNotExist)
}

func recordFolders(stateDir string) ([]string, error) {
	parent := filepath.Join(stateDir, recordsFolder)
	if _, err := os.Lstat(parent); files.IsAbsent(err) || errors.Is(err, fs.ErrPermission) {
		return nil, nil // this user has left none in a place that they cannot reach, such as another's HOME
	}
	entries, err := os.ReadDir(parent)
	if err != nil {
		return nil, fmt.Errorf("look for unfinished deployments: %w", err)
	}
	var dirs []string
	for _, e := range entries {
		if e.IsDir() && e.Name() != keptFolder {
			dirs = append(dirs, filepath.Join(parent, e.Name()))
		}
	}
	return dirs, nil
}
