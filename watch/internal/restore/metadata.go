package restore

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/fsys"
	"github.com/legate-ci/legate/watch/internal/stamps"
)

// reset puts back owner, extended attributes, mode and mtime, in that order:
// chown drops capabilities and the set-id bits, and an ACL moves the mode.
func (r *repairer) reset(d stamps.Diff) error {
	was := d.Was
	if was == nil || !was.Guarded() && !was.IsDir() {
		return nil
	}
	st, err := r.at.Stat(was.Dir, was.Name)
	if err != nil {
		return err
	}
	if st.Kind() != was.Kind() {
		return errMoved
	}
	if !d.Replaces() {
		// Metadata is put back only on the inode that was judged, and an mtime
		// never over a write that came after the judgement.
		if st.ID != d.Now.ID || st.IsFile() && d.Undo&stamps.Mtime != 0 && (st.Mtime != d.Now.Mtime || st.Size != d.Now.Size) {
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
	if was.HasXattrs && (d.Replaces() || d.Undo&(stamps.Xattrs|stamps.Owner) != 0) {
		failed("extended attributes", r.setXattrs(was, st))
	}
	if st, err = r.at.Stat(was.Dir, was.Name); err == nil && st.Perm() != was.Perm() && !was.IsLink() {
		err = r.chmod(was, was.Perm())
	}
	failed("mode", err)
	if st.Mtime != was.Mtime && (d.Replaces() || d.Undo&stamps.Mtime != 0) {
		at, err := r.at.Dir(was.Dir)
		if err == nil {
			err = fsys.SetMtime(at, was.Name, was.Mtime)
		}
		failed("mtime", err)
	}
	if was.IsFile() || was.IsDir() {
		r.dirty[was.Path()] = true
	}
	return errors.Join(errs...)
}

// reopen gives back access to something unreadable: the old owner and mode if
// it is the same thing as before, else enough for it to be kept.
func (r *repairer) reopen(d stamps.Diff) error {
	if d.Moved&stamps.Identity != 0 {
		return r.chmod(d.Now, d.Now.Perm()|0o700)
	}
	if d.Moved&stamps.Owner != 0 {
		if err := r.chown(d.Was); err != nil {
			return err
		}
	}
	return r.chmod(d.Was, d.Was.Perm())
}

func (r *repairer) chmod(e *stamps.Entry, perm uint32) error {
	at, err := r.at.Dir(e.Dir)
	if err != nil {
		return err
	}
	return fsys.Chmod(at, e.Name, perm)
}

func (r *repairer) chown(e *stamps.Entry) error {
	at, err := r.at.Dir(e.Dir)
	if err != nil {
		return err
	}
	return unix.Fchownat(at, e.Name, int(e.UID), int(e.GID), unix.AT_SYMLINK_NOFOLLOW)
}

func (r *repairer) setXattrs(was *stamps.Entry, now files.Stamp) error {
	fd, err := r.at.Open(was.Dir, was.Name)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	err = was.Xattrs.Apply(fd)
	if errors.Is(err, unix.EACCES) && unix.Fchmod(fd, now.Perm()|0o200) == nil {
		return was.Xattrs.Apply(fd) // they can be set only on what is writable
	}
	return err
}
