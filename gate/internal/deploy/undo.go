package deploy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/legate-ci/legate/watch/files"
)

// An undo holds the steps that take back an unfinished change. Each can be
// repeated, so an undo that is itself cut short is finished by the next.
type undo struct {
	record *record
	target *target
	after  func(step string) error // as in deployment
}

// removeTemporaries comes first, because it frees the space that a restore needs.
func (u undo) removeTemporaries() error {
	var problems []error
	for i := range u.record.Files {
		if name := u.record.temporary(i); u.target.has(name) {
			problems = append(problems, u.target.root.Remove(name))
		}
	}
	return errors.Join(problems...)
}

// restore puts file i back as it was before the deployment.
func (u undo) restore(i int) error {
	name := string(u.record.Files[i].Name)
	if err := u.replace(i, name); err != nil {
		return fmt.Errorf("restore %s: %w", name, err)
	}
	if err := u.target.syncAbove(name); err != nil || u.after == nil {
		return err
	}
	return u.after("restore " + name)
}

func (u undo) replace(i int, name string) error {
	before := u.record.Files[i].Before
	if before.Type != typeAbsent {
		if err := u.target.mkdir(filepath.Dir(name)); err != nil {
			return err
		}
	}
	temporary := u.record.temporary(i)
	if err := u.target.prepare(temporary, before, u.record.source(i)); err != nil {
		_ = u.target.root.Remove(temporary)
		return err
	}
	return u.target.put(temporary, name, before)
}

// finish removes the folders that the deployment created, and closes the record.
func (u undo) finish() error {
	if err := u.removeFolders(u.record); err != nil {
		return err
	}
	return u.record.discard()
}

// removeFolders removes the folders that were created under r, but for those
// that now hold someone else's files.
func (u undo) removeFolders(r *record) error {
	for _, folder := range slices.Backward(r.Folders) {
		if u.target.root == nil {
			break
		}
		if info, err := u.target.root.Lstat(string(folder)); files.IsFault(err) {
			return err
		} else if err == nil && info.IsDir() {
			if err := u.target.root.Remove(string(folder)); !settled(err) {
				return err
			}
		}
	}
	for _, folder := range slices.Backward(r.Parents) {
		if info, err := os.Lstat(string(folder)); files.IsFault(err) {
			return err
		} else if err == nil && info.IsDir() {
			if err := os.Remove(string(folder)); !settled(err) {
				return err
			}
		}
	}
	return nil
}

// settled reports whether removing a folder left nothing more to do.
func settled(err error) bool {
	return err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTEMPTY) || errors.Is(err, syscall.EEXIST)
}
