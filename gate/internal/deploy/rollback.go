package deploy

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// undoneFolder, in a rollback's record, is the deployment that it has taken off
// the history. It appears by the rename that completes the rollback.
const undoneFolder = "undone"

// RolledBack says what a rollback did. Its paths are absolute.
type RolledBack struct {
	Version           Version // the deployment that was undone
	Restored, Removed []string
	Kept              string // the folder that holds the changed files that were displaced, if any
	Warnings          []string
}

// Rollback undoes the newest deployment to targetDir, and takes it off the
// history. It is itself a deployment, of that one's backups, so a failure or a
// recovery leaves the newest in place. A file that has changed since stops it,
// unless force is set. The result is nil if, and only if, the target is as it was.
func Rollback(ctx context.Context, stateDir, targetDir string, force bool) (*RolledBack, error) {
	return new(deployment).rollBack(ctx, stateDir, targetDir, force)
}

func (d *deployment) rollBack(ctx context.Context, stateDir, targetDir string, force bool) (*RolledBack, error) {
	defer d.close()
	if err := d.begin(ctx, stateDir, targetDir); err != nil {
		return nil, err
	}
	last := d.history.newest()
	switch {
	case last == nil:
		return nil, fmt.Errorf("no deployment to %s is on record for this user, so there is nothing to roll back", d.target.path)
	case len(d.missing) > 0 && !force:
		return nil, fmt.Errorf("%s has been removed since the last deployment; --force puts back what that deployment replaced", d.target.path)
	}
	d.record.Version, d.record.Rollback = rollbackVersion, true
	done := &RolledBack{Version: last.asVersion()}
	plan := func() error { return d.planRollback(last, force) }
	commit := func() error { return moveFolder(last.dir, filepath.Join(d.record.dir, undoneFolder)) }
	if failure := d.apply(ctx, plan, commit); failure != nil {
		if failure.Rollback == nil {
			done = nil
		}
		return done, failure
	}
	_ = d.reached(ctx, "commit") // it is too late to cancel
	d.describeRollback(done)
	if err := (undo{record: d.record, target: d.target}).vacate(); err != nil {
		done.Warnings = append(done.Warnings, err.Error())
	}
	if len(d.record.Files) == 0 {
		return nil, fmt.Errorf("there was nothing to put back: %s is as it was before the deployment of %s. That deployment is now off the history, so another rollback undoes the one before",
			d.target.path, last.Fingerprint)
	}
	return done, nil
}

// planRollback plans the reverse of last, in reverse order, so that the target
// passes through no mixture of versions that the deployment did not.
func (d *deployment) planRollback(last *record, force bool) error {
	var changed []int
	var paths []string
	for i, e := range slices.Backward(last.Files) {
		found := d.target.look(string(e.Name))
		if found.same(e.Before) {
			continue
		}
		if !found.same(e.After) {
			changed, paths = append(changed, len(d.record.Files)), append(paths, d.target.abs(e.Name))
		}
		if err := d.include(entry{Name: e.Name, Before: found, After: e.Before}, last.source(i)); err != nil {
			return err
		}
	}
	if len(changed) > 0 && !force {
		return fmt.Errorf("someone has changed %s since the deployment (--force rolls back all the same, and keeps a copy)", strings.Join(paths, ", "))
	}
	for _, i := range changed {
		if err := d.record.keepBackup(i); err != nil {
			return fmt.Errorf("keep a copy of %s: %w", d.record.Files[i].Name, err)
		}
	}
	return nil
}

func (d *deployment) describeRollback(done *RolledBack) {
	done.Kept = d.record.kept
	for _, e := range d.record.Files {
		path := d.target.abs(e.Name)
		if e.After.Type == typeAbsent {
			done.Removed = append(done.Removed, path)
			continue
		}
		done.Restored = append(done.Restored, path)
		if want, got := e.After.Owner, d.target.look(string(e.Name)).Owner; want != nil && got != nil && *want != *got {
			done.Warnings = append(done.Warnings, fmt.Sprintf("%s belonged to %d:%d, and this user may not give it back", path, want.UID, want.GID))
		}
	}
}

// completed reports whether r is of a rollback that has only [undo.vacate] left to do.
func (r *record) completed() bool {
	return r.Rollback && hasRecord(filepath.Join(r.dir, undoneFolder))
}

// vacate ends a completed rollback: it removes the empty folders that the undone
// deployment made, and closes the record. A folder that will not go keeps
// nothing open, since every file is where it belongs.
func (u undo) vacate() error {
	undone, err := loadRecord(filepath.Join(u.record.dir, undoneFolder))
	if err == nil {
		err = errors.Join(u.removeFolders(u.record), u.removeFolders(undone))
	}
	return errors.Join(err, u.record.discard())
}
