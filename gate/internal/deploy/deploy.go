// Package deploy installs captured files in a folder, wholly or not at all.
//
// [Install] replaces each file atomically, the subject last, and undoes its work
// if it fails or is cancelled. Before it changes anything it writes a record and
// backups to the state folder, so that after a kill or a crash [Pending] finds
// the deployment and [Recover] rolls it back.
//
// The set of files does not change atomically: a program that starts during a
// deployment can see new includes beside the old subject. Replaced files lose
// their hard links, ACLs and extended attributes, also when rolled back.
package deploy

import (
	"context"
	"errors"
	"fmt"

	"github.com/legate-ci/legate/gate/internal/capture"
)

// A Result says what a deployment did. Names are relative to Target.
type Result struct {
	Target    string   // absolute, with links resolved
	Installed []string // in the order in which they were put in place
	Unchanged []string // already had these bytes and this mode, and were not touched
}

// An Error is a deployment that failed.
type Error struct {
	Target   string
	Cause    error
	Rollback error // nil if the target is as it was; otherwise the deployment is pending
}

func (e *Error) Error() string {
	if e.Rollback != nil {
		return fmt.Sprintf("deploy to %s: %v; the rollback failed too: %v; run `legate recover`", e.Target, e.Cause, e.Rollback)
	}
	return fmt.Sprintf("deploy to %s: %v; the target is as it was", e.Target, e.Cause)
}

func (e *Error) Unwrap() error { return e.Cause }

// Install puts files in targetDir, which it creates if need be, ending with the
// one named main. Other files there are left alone. It waits for its turn behind
// other deployments, and returns a [*PendingError] if a killed one left the same
// folder half done. Once it has begun, every failure is an [*Error].
func Install(ctx context.Context, stateDir, targetDir string, files []capture.File, main string) (*Result, error) {
	return new(deployment).install(ctx, stateDir, targetDir, files, main)
}

// A deployment is the state of one call to Install.
type deployment struct {
	// after lets a test fail or kill the process once a named step is done.
	after func(step string) error

	record  *record
	target  *target
	sources []capture.File // parallel to record.Files
	placed  int            // how many of them have been renamed into place
}

func (d *deployment) install(ctx context.Context, stateDir, targetDir string, files []capture.File, main string) (*Result, error) {
	files, err := subjectLast(files, main)
	if err != nil {
		return nil, err
	}
	turn, err := takeTurn(ctx, stateDir)
	if err != nil {
		return nil, err
	}
	defer turn.Close()
	dir, missing, err := resolveFolder(targetDir)
	if err != nil {
		return nil, err
	}
	if open, err := Pending(stateDir, dir); err != nil {
		return nil, err
	} else if len(open) > 0 {
		return nil, &PendingError{open}
	}
	if d.record, err = newRecord(ctx, stateDir, dir); err != nil {
		return nil, err
	}
	defer d.record.release()
	d.target = &target{path: dir}
	defer d.target.close()

	result := &Result{Target: dir}
	for _, phase := range []func() error{
		func() error { return d.enter(ctx, missing) },
		func() error { return d.plan(files, result) },
		func() error { return d.stage(ctx) },
		func() error { return d.place(ctx) },
		d.commit,
	} {
		if err := phase(); err != nil {
			return nil, &Error{Target: dir, Cause: err, Rollback: d.abandon()}
		}
	}
	return result, nil
}

// reached marks the end of a step, where the deployment may be cancelled.
func (d *deployment) reached(ctx context.Context, step string) error {
	if d.after != nil {
		if err := d.after(step); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// enter creates the target's missing folders, and waits until it has the target to itself.
func (d *deployment) enter(ctx context.Context, missing []string) error {
	if len(missing) > 0 {
		for _, folder := range missing {
			d.record.Parents = append(d.record.Parents, rawPath(folder))
		}
		if err := d.record.save(); err != nil {
			return err
		}
		if err := makeFolders(d.target.path, 0o755); err != nil {
			return err
		}
	}
	if err := d.target.open(ctx); err != nil {
		return err
	}
	return d.reached(ctx, "enter")
}

// stage makes the record durable, and then writes every file beside its
// destination, so that a full disk is met before anything is replaced.
func (d *deployment) stage(ctx context.Context) error {
	if err := d.record.save(); err != nil {
		return err
	}
	if err := d.reached(ctx, "record"); err != nil {
		return err
	}
	for _, folder := range d.record.Folders {
		if err := d.target.mkdir(string(folder)); err != nil {
			return err
		}
	}
	for i, e := range d.record.Files {
		if err := d.target.write(d.record.temporary(i), e.After, d.sources[i].Reader()); err != nil {
			return fmt.Errorf("write %s: %w", e.Name, err)
		}
		if err := d.reached(ctx, "stage "+string(e.Name)); err != nil {
			return err
		}
	}
	return nil
}

// place renames the staged files over their destinations. Each rename is synced
// before the next, so that the subject is last after a power cut too.
func (d *deployment) place(ctx context.Context) error {
	for i, e := range d.record.Files {
		name := string(e.Name)
		if !d.target.look(name).same(e.Before) {
			return fmt.Errorf("someone else changed %s during the deployment", name)
		}
		if err := d.target.root.Rename(d.record.temporary(i), name); err != nil {
			return err
		}
		d.placed++
		if err := d.target.syncAbove(name); err != nil {
			return err
		}
		if err := d.reached(ctx, "place "+name); err != nil {
			return err
		}
	}
	return nil
}

func (d *deployment) commit() error {
	if !d.target.inPlace() {
		return errors.New("the folder was moved or replaced during the deployment")
	}
	return d.record.discard()
}

// abandon undoes a deployment that failed. Its record stays unless all is back.
func (d *deployment) abandon() error {
	u := undo{record: d.record, target: d.target, after: d.after}
	problems := []error{u.removeTemporaries()}
	for i := d.placed - 1; i >= 0; i-- {
		e := d.record.Files[i]
		if d.target.look(string(e.Name)).same(e.After) {
			problems = append(problems, u.restore(i))
		} else {
			problems = append(problems, fmt.Errorf("someone else changed %s after it was installed", e.Name))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return fmt.Errorf("%w (the backups are in %s)", err, d.record.dir)
	}
	return u.finish()
}
