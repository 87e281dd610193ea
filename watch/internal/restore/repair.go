package restore

import (
	"errors"
	"iter"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/fsys"
	"github.com/legate-ci/legate/watch/internal/journal"
	"github.com/legate-ci/legate/watch/internal/stamps"
)

// A repairer makes the changes on disk that a restore has decided on.
type repairer struct {
	at     fsys.Cursor
	backup fsys.Store
	buf    []byte
	temp   string // the name under which a new file is made; a rerun uses the same

	displacedRoot string            // where displaced files go, in a numbered folder for each round
	displaced     string            // displacedRoot, once it holds something
	kept          map[string]string // the first copy of each displaced path
	isState       bool
	movedOut      map[string]bool // the displaced paths that were kept by moving them
	otherNames    map[files.ID]*stamps.Entry
	dirty         map[string]bool // what must be durable before the backup may go
}

func newRepairer(rec *journal.Record) repairer {
	id := rec.ID()
	return repairer{
		backup: fsys.Store{Root: rec.File(journal.BackupFolder)}, buf: make([]byte, files.BufferSize),
		temp: ".legate-" + id, displacedRoot: filepath.Join(rec.StateDir(), "displaced", id),
		kept: map[string]string{}, isState: rec.IsState(), movedOut: map[string]bool{}, dirty: map[string]bool{},
	}
}

func (r *repairer) close() {
	r.at.Close()
	r.backup.Close()
}

// repair undoes todo, which is sorted outermost first.
func (r *repairer) repair(todo []stamps.Diff, base, now stamps.Snapshot, fail func(path string, err error)) {
	failed := map[string]bool{}
	each := func(order iter.Seq2[int, stamps.Diff], do func(stamps.Diff) error) {
		for _, d := range order {
			if failed[d.Path()] {
				continue
			}
			if err := do(d); err != nil {
				failed[d.Path()] = true
				if !errors.Is(err, errMoved) && !errors.Is(err, journal.ErrChanging) {
					fail(d.Path(), err)
				}
			}
		}
	}
	outermostFirst, innermostFirst := slices.All(todo), slices.Backward(todo)

	store := r.nextStore()
	defer store.Close()
	defer clear(r.movedOut)
	each(outermostFirst, func(d stamps.Diff) error { return r.keep(store, d) })
	flushErr := store.Flush()
	each(outermostFirst, func(d stamps.Diff) error {
		if d.Now == nil || !d.Replaces() {
			return nil
		} else if flushErr != nil && !r.movedOut[d.Path()] {
			return notKept(flushErr)
		}
		if r.displaced = r.displacedRoot; r.kept[d.Path()] == "" {
			r.kept[d.Path()] = store.Path(d.Path())
		}
		return flushErr
	})
	r.findOtherNames(base, now)
	each(innermostFirst, r.clear)
	each(outermostFirst, r.rebuild)
	each(innermostFirst, r.reset)
}

// findOtherNames notes which inodes that had several protected names still have one.
func (r *repairer) findOtherNames(base, now stamps.Snapshot) {
	r.otherNames = map[files.ID]*stamps.Entry{}
	for was, is := range stamps.Pairs(base, now) {
		if was != nil && was.IsFile() && was.Links > 1 && !was.OnTheWay && stamps.Moved(was, is)&stamps.Identity == 0 {
			r.otherNames[was.ID] = was
		}
	}
}

// unmoved makes sure that a file still holds what was kept of it. Its ctime
// may have moved by the repair of another of its names.
func (r *repairer) unmoved(d stamps.Diff) error {
	st, err := r.at.Stat(d.Entry().Dir, d.Entry().Name)
	switch {
	case d.Now == nil && fsys.Absent(err):
		return nil
	case err != nil && !fsys.Absent(err):
		return err
	case d.Now != nil && st.ID == d.Now.ID && (st.IsDir() || st == d.Now.Stamp):
		return nil
	case d.Now != nil && st.ID == d.Now.ID && d.Now.Links > 1 && st.Size == d.Now.Size && st.Mtime == d.Now.Mtime:
		return nil
	}
	return errMoved
}

// errMoved sends a path to the next round, which keeps its new content first.
var errMoved = errors.New("it changed during the restore")

// clear removes what should not be there, unless a rename can replace it in one step.
func (r *repairer) clear(d stamps.Diff) error {
	if d.Now == nil || r.movedOut[d.Path()] || d.Was != nil && d.Was.IsDir() == d.Now.IsDir() && (d.Was.Guarded() || d.Was.IsDir()) {
		return nil
	}
	if err := r.unmoved(d); err != nil {
		return err
	}
	flags := 0
	if d.Now.IsDir() {
		flags = unix.AT_REMOVEDIR
	}
	return r.inFolder(d.Now.Dir, func(at int) error { return unix.Unlinkat(at, d.Now.Name, flags) })
}

// rebuild puts back content: a folder, a link, a special file or a file's bytes.
func (r *repairer) rebuild(d stamps.Diff) error {
	was := d.Was
	switch {
	case was == nil || !d.Replaces() || !was.Guarded() && !was.IsDir():
		return nil
	case was.IsDir():
		err := r.inFolder(was.Dir, func(at int) error { return unix.Mkdirat(at, was.Name, 0o700) })
		if err == nil { // early, in case this process is killed; reset reports what fails here
			_, _ = r.chown(was), r.chmod(was, was.Perm()|0o700)
		}
		return err
	case was.IsFile() && d.Moved&stamps.Identity == 0:
		return r.overwrite(d)
	}
	if d.Now.IsDir() {
		d.Now = nil // cleared
	}
	return r.inFolder(was.Dir, func(int) error {
		err := r.makeTemp(was)
		if err == nil {
			err = r.unmoved(d)
		}
		at, dirErr := r.at.Dir(was.Dir)
		if dirErr != nil {
			return dirErr
		}
		if err == nil {
			err = unix.Renameat(at, r.temp, at, was.Name)
		}
		_ = unix.Unlinkat(at, r.temp, 0) // gone already, if all went well
		if err == nil && was.IsFile() && was.Links > 1 {
			r.otherNames[was.ID] = was
		}
		return err
	})
}

// makeTemp makes what was, under the temporary name in its folder.
func (r *repairer) makeTemp(was *stamps.Entry) error {
	at, err := r.at.Dir(was.Dir)
	if err != nil {
		return err
	}
	_ = unix.Unlinkat(at, r.temp, 0) // a killed restore may have left one
	switch {
	case was.IsLink():
		return unix.Symlinkat(was.Target, at, r.temp)
	case was.Kind() == unix.S_IFSOCK:
		return errors.New("only its server can make a socket again")
	case !was.IsFile():
		return fsys.Mknod(at, r.temp, was.Stamp)
	}
	if twin := r.otherNames[was.ID]; twin != nil {
		var other fsys.Cursor
		defer other.Close()
		if from, err := other.Dir(twin.Dir); err == nil && unix.Linkat(from, twin.Name, at, r.temp, 0) == nil {
			return nil
		}
	}
	src, err := journal.OpenBackup(&r.backup, was, r.buf)
	if err != nil {
		return err
	}
	defer unix.Close(src)
	dst, err := r.at.OpenFile(was.Dir, r.temp, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	err = files.CopyData(dst, src, was.Size, r.buf, nil)
	// Its readers should never find it private. reset reports what fails here.
	_, _ = dst.Chown(int(was.UID), int(was.GID)), unix.Fchmod(int(dst.Fd()), was.Perm()&0o777)
	return errors.Join(err, dst.Close())
}

// overwrite puts bytes back in place, for the sake of the file's other names
// and of those who hold it open. It needs no more room than the file once had.
func (r *repairer) overwrite(d stamps.Diff) error {
	was := d.Was
	src, err := journal.OpenBackup(&r.backup, was, r.buf)
	if err != nil {
		return err
	}
	defer unix.Close(src)
	if err := r.unmoved(d); err != nil {
		return err
	}
	const flags = unix.O_WRONLY | unix.O_NONBLOCK
	dst, err := r.at.OpenFile(was.Dir, was.Name, flags)
	if errors.Is(err, unix.EACCES) && r.chmod(was, d.Now.Perm()|0o600) == nil {
		dst, err = r.at.OpenFile(was.Dir, was.Name, flags)
	}
	if err != nil {
		return err
	}
	return errors.Join(files.CopyData(dst, src, was.Size, r.buf, nil), dst.Close())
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
	folder := &stamps.Entry{}
	folder.Dir, folder.Name = fsys.Split(dir)
	st, statErr := r.at.Stat(folder.Dir, folder.Name)
	if statErr != nil || r.chmod(folder, st.Perm()|0o700) != nil {
		return err
	}
	return errors.Join(try(), r.chmod(folder, st.Perm()))
}
