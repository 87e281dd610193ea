package watch

import (
	"errors"
	"iter"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/internal/fsys"
)

// A repairer makes the changes on disk that a restore has decided on.
type repairer struct {
	at     fsys.Cursor
	backup fsys.Store
	buf    []byte
	temp   string // the name under which a new file is made; a rerun uses the same

	shelf     string            // where displaced files go, in a numbered folder for each round
	displaced string            // shelf, once it holds something
	kept      map[string]string // the first copy of each displaced path
	twins     map[fsys.ID]*entry
	dirty     map[string]bool // what must be durable before the backup may go
}

func newRepairer(rec *record) repairer {
	id := filepath.Base(rec.Dir)
	return repairer{
		backup: fsys.Store{Root: rec.File(backupFolder)}, buf: make([]byte, fsys.BufferSize),
		temp: ".legate-" + id, shelf: filepath.Join(rec.StateDir(), "displaced", id),
		kept: map[string]string{}, dirty: map[string]bool{},
	}
}

func (r *repairer) close() {
	r.at.Close()
	r.backup.Close()
}

// replaces reports whether undoing d destroys what is there now. A file on
// another inode is replaced even if its bytes are right: it may be a hard link
// to a stranger, whose mode and times are not ours to set.
func (d diff) replaces() bool {
	if d.undo&^fAccess == 0 {
		return false
	}
	return d.rewritten() || d.moved&fInode != 0 && !d.now.IsDir()
}

// repair undoes todo, which is sorted outermost first.
func (r *repairer) repair(todo []diff, base, now snapshot, fail func(path string, err error)) {
	failed := map[string]bool{}
	each := func(order iter.Seq2[int, diff], do func(diff) error) {
		for _, d := range order {
			if failed[d.path()] {
				continue
			}
			if err := do(d); err != nil {
				failed[d.path()] = true
				if !errors.Is(err, errMoved) && !errors.Is(err, errChanging) {
					fail(d.path(), err)
				}
			}
		}
	}
	outermostFirst, innermostFirst := slices.All(todo), slices.Backward(todo)

	store := r.nextShelf()
	defer store.Close()
	each(outermostFirst, func(d diff) error { return r.keep(store, d) })
	flushErr := store.Flush()
	each(outermostFirst, func(d diff) error {
		if d.now == nil || !d.replaces() {
			return nil
		} else if flushErr != nil {
			return notKept(flushErr)
		}
		if r.displaced = r.shelf; r.kept[d.path()] == "" {
			r.kept[d.path()] = store.Path(d.path())
		}
		return nil
	})
	r.findTwins(base, now)
	each(innermostFirst, r.clear)
	each(outermostFirst, r.rebuild)
	each(innermostFirst, r.reset)
}

// findTwins notes which inodes that had several protected names still have one.
func (r *repairer) findTwins(base, now snapshot) {
	r.twins = map[fsys.ID]*entry{}
	for was, is := range pairs(base, now) {
		if was != nil && was.IsFile() && was.Links > 1 && !was.way && moved(was, is)&(fPresence|fType|fInode) == 0 {
			r.twins[was.ID] = was
		}
	}
}

// unmoved makes sure that a file still holds what was kept of it. Its ctime
// may have moved by the repair of another of its names.
func (r *repairer) unmoved(d diff) error {
	st, err := r.at.Stat(d.entry().dir, d.entry().name)
	switch {
	case d.now == nil && fsys.Absent(err):
		return nil
	case err != nil && !fsys.Absent(err):
		return err
	case d.now != nil && st.ID == d.now.ID && (st.IsDir() || st == d.now.Stat):
		return nil
	case d.now != nil && st.ID == d.now.ID && d.now.Links > 1 && st.Size == d.now.Size && st.Mtime == d.now.Mtime:
		return nil
	}
	return errMoved
}

// errMoved sends a path to the next round, which keeps its new content first.
var errMoved = errors.New("it changed during the restore")

// clear removes what should not be there, unless a rename can replace it in one step.
func (r *repairer) clear(d diff) error {
	if d.now == nil || d.was != nil && d.was.IsDir() == d.now.IsDir() && (d.was.guarded() || d.was.IsDir()) {
		return nil
	}
	if err := r.unmoved(d); err != nil {
		return err
	}
	flags := 0
	if d.now.IsDir() {
		flags = unix.AT_REMOVEDIR
	}
	return r.inFolder(d.now.dir, func(at int) error { return unix.Unlinkat(at, d.now.name, flags) })
}

// rebuild puts back content: a folder, a link, a special file or a file's bytes.
func (r *repairer) rebuild(d diff) error {
	was := d.was
	switch {
	case was == nil || !d.replaces() || !was.guarded() && !was.IsDir():
		return nil
	case was.IsDir():
		err := r.inFolder(was.dir, func(at int) error { return unix.Mkdirat(at, was.name, 0o700) })
		if err == nil { // early, in case this process is killed; reset reports what fails here
			_, _ = r.chown(was), r.chmod(was, was.Perm()|0o700)
		}
		return err
	case was.IsFile() && d.moved&(fPresence|fType|fInode) == 0:
		return r.overwrite(d)
	}
	if d.now.isDir() {
		d.now = nil // cleared
	}
	return r.inFolder(was.dir, func(int) error {
		err := r.makeTemp(was)
		if err == nil {
			err = r.unmoved(d)
		}
		at, dirErr := r.at.Dir(was.dir)
		if dirErr != nil {
			return dirErr
		}
		if err == nil {
			err = unix.Renameat(at, r.temp, at, was.name)
		}
		_ = unix.Unlinkat(at, r.temp, 0) // gone already, if all went well
		if err == nil && was.IsFile() && was.Links > 1 {
			r.twins[was.ID] = was
		}
		return err
	})
}

// makeTemp makes what was, under the temporary name in its folder.
func (r *repairer) makeTemp(was *entry) error {
	at, err := r.at.Dir(was.dir)
	if err != nil {
		return err
	}
	_ = unix.Unlinkat(at, r.temp, 0) // a killed restore may have left one
	switch {
	case was.IsLink():
		return unix.Symlinkat(was.target, at, r.temp)
	case was.Kind() == unix.S_IFSOCK:
		return errors.New("only its server can make a socket again")
	case !was.IsFile():
		return fsys.Mknod(at, r.temp, was.Stat)
	}
	if twin := r.twins[was.ID]; twin != nil {
		var other fsys.Cursor
		defer other.Close()
		if from, err := other.Dir(twin.dir); err == nil && unix.Linkat(from, twin.name, at, r.temp, 0) == nil {
			return nil
		}
	}
	src, err := openBackup(&r.backup, was, r.buf)
	if err != nil {
		return err
	}
	defer unix.Close(src)
	dst, err := r.at.OpenFile(was.dir, r.temp, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	_, err = fsys.Copy(dst, src, was.Size, r.buf)
	// Its readers should never find it private. reset reports what fails here.
	_, _ = dst.Chown(int(was.UID), int(was.GID)), unix.Fchmod(int(dst.Fd()), was.Perm()&0o777)
	return errors.Join(err, dst.Close())
}

// overwrite puts bytes back in place, for the sake of the file's other names
// and of those who hold it open. It truncates last, so that it needs no room
// that the file does not have already.
func (r *repairer) overwrite(d diff) error {
	was := d.was
	src, err := openBackup(&r.backup, was, r.buf)
	if err != nil {
		return err
	}
	defer unix.Close(src)
	if err := r.unmoved(d); err != nil {
		return err
	}
	const flags = unix.O_WRONLY | unix.O_NONBLOCK
	dst, err := r.at.OpenFile(was.dir, was.name, flags)
	if errors.Is(err, unix.EACCES) && r.chmod(was, d.now.Perm()|0o600) == nil {
		dst, err = r.at.OpenFile(was.dir, was.name, flags)
	}
	if err != nil {
		return err
	}
	_, err = fsys.Read(src, was.Size, r.buf, func(piece []byte, offset int64) error {
		_, err := dst.WriteAt(piece, offset)
		return err
	})
	if err == nil {
		err = dst.Truncate(was.Size)
	}
	return errors.Join(err, dst.Close())
}

// inFolder changes a folder's listing, making it writable for the moment if need be.
func (r *repairer) inFolder(dir string, do func(at int) error) error {
	try := func() error {
		at, err := r.at.Dir(dir)
		if err != nil {
			return err
		}
		return do(at)
	}
	r.dirty[dir] = true
	err := try()
	if !errors.Is(err, unix.EACCES) {
		return err
	}
	folder := &entry{}
	folder.dir, folder.name = fsys.Split(dir)
	st, statErr := r.at.Stat(folder.dir, folder.name)
	if statErr != nil || r.chmod(folder, st.Perm()|0o700) != nil {
		return err
	}
	return errors.Join(try(), r.chmod(folder, st.Perm()))
}
