package deploy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// A Choice says what [Recover] does with a file that someone else has changed
// since the deployment.
type Choice int

// The choices.
const (
	Ask    Choice = iota // list such files, and leave their whole deployment open and untouched
	Force                // roll them back with the rest
	Accept               // leave them as they are, and roll back the rest
)

// A Recovery is what became of one open deployment. Its paths are absolute.
type Recovery struct {
	Open
	Closed    bool     // nothing of it is left to do
	Restored  []string // put back as they were, or removed if they were new
	Conflicts []string // changed by someone else
	Kept      string   // the folder that holds every version that was displaced, if any was
	Err       error    // what kept it open, other than conflicts under Ask
}

// Recover takes back every open deployment or rollback, newest first, but for a
// rollback that lacks only its tidying up, which it finishes. Whatever it
// replaces or removes is first copied to the state folder, and so is the backup
// of a file that it accepts. An error means that it could not look at the
// records at all.
func Recover(ctx context.Context, stateDir string, choice Choice) ([]Recovery, error) {
	return recoverer{choice: choice}.recoverAll(ctx, stateDir)
}

type recoverer struct {
	choice Choice
	after  func(step string) error // as in deployment
}

func (rc recoverer) recoverAll(ctx context.Context, stateDir string) ([]Recovery, error) {
	if dirs, err := recordFolders(stateDir); err != nil || len(dirs) == 0 {
		return nil, err
	}
	turn, err := takeTurn(ctx, stateDir)
	if err != nil {
		return nil, err
	}
	defer turn.Close()
	dirs, err := recordFolders(stateDir) // with the turn taken, none has a living owner
	if err != nil {
		return nil, err
	}
	var all []Recovery
	for _, dir := range slices.Backward(dirs) {
		switch r, err := loadRecord(dir); {
		case errors.Is(err, fs.ErrNotExist):
			_ = os.RemoveAll(dir) // killed before it changed anything, or after it was complete
		case err != nil:
			all = append(all, Recovery{Open: Open{Record: dir, Damage: err}, Err: err})
		default:
			out := Recovery{Open: r.summary()}
			out.Err = rc.rollBack(ctx, r, &out)
			out.Kept = r.kept
			all = append(all, out)
		}
	}
	return all, nil
}

func (rc recoverer) rollBack(ctx context.Context, r *record, out *Recovery) error {
	t := &target{path: string(r.Target)}
	defer t.close()
	if err := t.open(ctx); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; put the folder back, or remove %s to give up the rollback", err, r.dir)
	}
	u := undo{record: r, target: t, after: rc.after}
	if r.completed() {
		err := u.vacate()
		out.Closed = !hasRecord(r.dir)
		return err
	}
	found := make([]state, len(r.Files))
	for i, e := range r.Files {
		if found[i] = t.look(string(e.Name)); e.conflictsWith(found[i]) {
			out.Conflicts = append(out.Conflicts, filepath.Join(t.path, string(e.Name)))
		}
	}
	if len(out.Conflicts) > 0 && rc.choice == Ask {
		return nil
	}
	if len(out.Conflicts) > 0 && rc.choice == Force && t.root == nil {
		if err := errors.Join(makeFolders(t.path, 0o755), t.open(ctx)); err != nil {
			return err
		}
	}

	problems := []error{u.removeTemporaries()}
	for i, e := range slices.Backward(r.Files) {
		switch {
		case found[i].same(e.Before):
		case e.conflictsWith(found[i]) && rc.choice == Accept:
			problems = append(problems, r.keepBackup(i))
		default:
			problems = append(problems, out.displace(u, i, found[i]))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return fmt.Errorf("%w (the backups are in %s)", err, r.dir)
	}
	err := u.finish()
	out.Closed = err == nil
	return err
}

// conflictsWith reports whether s is neither what the deployment found nor what it wrote.
func (e entry) conflictsWith(s state) bool { return !s.same(e.Before) && !s.same(e.After) }

// displace restores file i, once what stands in its place is safe.
func (out *Recovery) displace(u undo, i int, found state) error {
	name := string(u.record.Files[i].Name)
	if found.Type == typeOther {
		return fmt.Errorf("%s cannot be restored: %w", name, found.problem)
	}
	if err := u.record.keep(name, found, func() (*os.File, error) { return u.target.read(name) }); err != nil {
		return fmt.Errorf("keep a copy of %s: %w", name, err)
	}
	if err := u.restore(i); err != nil {
		return err
	}
	out.Restored = append(out.Restored, filepath.Join(out.Target, name))
	return nil
}
