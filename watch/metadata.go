package watch

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/internal/fsys"
)

// reset puts back owner, extended attributes, mode and mtime, in that order:
// chown drops capabilities and the set-id bits, and an ACL moves the mode.
func (r *repairer) reset(d diff) error {
	was := d.was
	if was == nil || !was.guarded() && !was.IsDir() {
		return nil
	}
	st, err := r.at.Stat(was.dir, was.name)
	if err != nil {
		return err
	}
	if st.Kind() != was.Kind() {
		return errMoved
	}
	if !d.replaces() {
		// Metadata is put back only on the inode that was judged, and an mtime
		// never over a write that came after the judgement.
		if st.ID != d.now.ID || st.IsFile() && d.undo&fMtime != 0 && (st.Mtime != d.now.Mtime || st.Size != d.now.Size) {
			return errMoved
		}
	}
	var errs []error
	failed := func(what string, err error) {
		if err != nil {
			errs = append(errs, fmt.Errorf("cannot put back its %s: %w", what, err))
		}
	}
	if st.UID != was.UID || st.GID != was.GID {
		failed("owner", r.chown(was))
	}
	if was.hasXattrs && (d.replaces() || d.undo&(fXattrs|fOwner) != 0) {
		failed("extended attributes", r.setXattrs(was, st))
	}
	if st, err = r.at.Stat(was.dir, was.name); err == nil && st.Perm() != was.Perm() && !was.IsLink() {
		err = r.chmod(was, was.Perm())
	}
	failed("mode", err)
	if st.Mtime != was.Mtime && (d.replaces() || d.undo&fMtime != 0) {
		at, err := r.at.Dir(was.dir)
		if err == nil {
			err = fsys.SetMtime(at, was.name, was.Mtime)
		}
		failed("mtime", err)
	}
	if was.IsFile() || was.IsDir() {
		r.dirty[was.path()] = true
	}
	return errors.Join(errs...)
}

// reopen gives back access to something unreadable: the old owner and mode if
// it is the same thing as before, else enough for it to be kept.
func (r *repairer) reopen(d diff) error {
	if d.moved&(fPresence|fType|fInode) != 0 {
		return r.chmod(d.now, d.now.Perm()|0o700)
	}
	if d.moved&fOwner != 0 {
		if err := r.chown(d.was); err != nil {
			return err
		}
	}
	return r.chmod(d.was, d.was.Perm())
}

func (r *repairer) chmod(e *entry, perm uint32) error {
	at, err := r.at.Dir(e.dir)
	if err != nil {
		return err
	}
	return fsys.Chmod(at, e.name, perm)
}

func (r *repairer) chown(e *entry) error {
	at, err := r.at.Dir(e.dir)
	if err != nil {
		return err
	}
	return unix.Fchownat(at, e.name, int(e.UID), int(e.GID), unix.AT_SYMLINK_NOFOLLOW)
}

func (r *repairer) setXattrs(was *entry, now fsys.Stat) error {
	fd, err := r.at.Open(was.dir, was.name)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	err = was.xattrs.Apply(fd)
	if errors.Is(err, unix.EACCES) && unix.Fchmod(fd, now.Perm()|0o200) == nil {
		return was.xattrs.Apply(fd) // they can be set only on what is writable
	}
	return err
}
