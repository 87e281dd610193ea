package deploy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

// An Error is a deployment or a rollback that failed.
type Error struct {
	What     string // "deploy to" or "roll back"
	Target   string
	Cause    error
	Rollback error // nil if the target is as it was; otherwise the deployment is pending
}

func (e *Error) Error() string {
	if e.Rollback != nil {
		return fmt.Sprintf("%s %s: %v; undoing the attempt failed too: %v; run `legate recover`", e.What, e.Target, e.Cause, e.Rollback)
	}
	return fmt.Sprintf("%s %s: %v; the target is as it was", e.What, e.Target, e.Cause)
}

func (e *Error) Unwrap() error { return e.Cause }

// A deployment is the state of one change to a target: an installation, or a
// rollback, which installs what an earlier deployment replaced.
type deployment struct {
	// after lets a test fail or kill the process once a named step is done.
	after func(step string) error

	turn    *os.File
	target  *target
	missing []string // the target and the folders above it, if they did not exist
	history *history
	record  *record
	sources []source // parallel to record.Files
	placed  int      // how many of them have been put in place
}

// A source opens the bytes that a file is to get.
type source func() (io.ReadCloser, error)

// begin waits for the turn and reads the target's history. It does not touch the target.
func (d *deployment) begin(ctx context.Context, stateDir, targetDir string) (err error) {
	if d.turn, err = takeTurn(ctx, stateDir); err != nil {
		return err
	}
	d.target = &target{}
	if d.target.path, d.missing, err = resolveFolder(targetDir); err != nil {
		return err
	}
	if d.history, err = loadHistory(stateDir, d.target.path); err != nil {
		return err
	}
	d.record = newRecord(stateDir, d.target.path)
	open, err := Pending(stateDir, d.target.path)
	if err == nil && len(open) > 0 {
		return &PendingError{open}
	}
	return err
}

func (d *deployment) close() {
	if d.record != nil {
		d.record.release()
	}
	if d.turn != nil {
		d.target.close()
		d.turn.Close()
	}
}

// apply makes the change that plan enters in the record, or none of it. The
// change is complete once commit has succeeded.
func (d *deployment) apply(ctx context.Context, plan, commit func() error) *Error {
	for _, phase := range []func() error{
		func() error { return d.record.create(ctx) },
		func() error { return d.enter(ctx) },
		plan,
		func() error { return d.stage(ctx) },
		func() error { return d.place(ctx) },
		commit,
	} {
		if err := phase(); err != nil {
			failure := &Error{What: "deploy to", Target: d.target.path, Cause: err, Rollback: d.abandon()}
			if d.record.Rollback {
				failure.What = "roll back"
			}
			return failure
		}
	}
	return nil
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
func (d *deployment) enter(ctx context.Context) error {
	if len(d.missing) > 0 {
		for _, folder := range d.missing {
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
		if err := d.target.prepare(d.record.temporary(i), e.After, d.sources[i]); err != nil {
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
		if err := d.target.put(d.record.temporary(i), name, e.After); err != nil {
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
	if !d.target.inPlace() {
		return errors.New("the folder was moved or replaced during the deployment")
	}
	return nil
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
