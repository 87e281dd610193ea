package shadow

import (
	"path"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/watch/files"
)

// A request is a call that changes a file, with its caller and the places of its paths.
type request struct {
	notify.FileCall
	call     *notify.Call
	caller   caller
	to, from *spot // Path and From
}

// A spot is a name in an open folder of the view. Acting through the folder, and
// never by a path, keeps a link that a leg has just made from leading the warden out of the view.
type spot struct {
	notify.Path
	dir  int
	base string
	backing
	mountPoint bool
	locks      uint64
}

// A backing is what stands behind one mount of the view. With neither a layer nor
// real files it is read-only.
type backing struct {
	mount uint64
	layer *layer
	real  bool // the sandbox, or a writable path
}

// prepareRequest finds the caller and the spots. If it cannot, the call is left to the kernel.
func (w *World) prepareRequest(r *request) bool {
	var err error
	if r.caller, err = w.callerOf(r.call); err != nil {
		w.unheard = "a process of the leg made a sandbox of its own, or hid its system calls"
		return false
	}
	locate := func(p notify.Path) (*spot, error) {
		dir, err := r.call.Folder(path.Dir(p.Name))
		if err != nil {
			return nil, err
		}
		return w.spotIn(dir, p)
	}
	if r.to, err = locate(r.Path); err == nil && r.From.Name != "" {
		r.from, err = locate(r.From)
	}
	return err == nil
}

// changes reports whether the call would change anything, were it allowed.
func (r *request) changes() bool {
	switch {
	case r.Op != notify.Open && r.Op != notify.Truncate:
		return true
	case !r.Path.Exists():
		return r.Op == notify.Open && r.Flags&unix.O_CREAT != 0
	}
	return r.Path.IsFile() && (r.Op == notify.Truncate || r.Flags&(unix.O_ACCMODE|unix.O_TRUNC) != 0)
}

func (r *request) removes() bool { return r.Op == notify.Unlink || r.Op == notify.Rmdir }

// write says what the call would do to its Path.
func (r *request) write() fence.Write {
	write := fence.Write{Path: r.Path.Name, Change: fence.Metadata, Dir: r.Path.IsDir() || r.Op == notify.Mkdir || r.From.IsDir()}
	switch {
	case r.removes():
		write.Change = fence.Deleted
	case !r.Path.Exists():
		write.Change = fence.Created
	case r.Op == notify.Open || r.Op == notify.Truncate || r.Op == notify.Rename:
		write.Change = fence.Modified
	}
	return write
}

// spotAt is the spot of a path of the view as it is now. It is to be closed.
func (w *World) spotAt(name string) (*spot, error) {
	dir, err := files.OpenFolder(int(w.top.Fd()), "."+path.Dir(name))
	if err != nil {
		return nil, err
	}
	stamp, _ := files.Lstat(w.root + name)
	s, err := w.spotIn(dir, notify.Path{Name: name, Stamp: stamp})
	if err != nil {
		_ = unix.Close(dir)
	}
	return s, err
}

// spotIn is the spot of a path whose folder is open.
func (w *World) spotIn(dir int, p notify.Path) (*spot, error) {
	s := &spot{Path: p, dir: dir, base: path.Base(p.Name)}
	if p.Name == "/" {
		s.base = "."
	}
	name := ""
	if p.Exists() && p.Handle == "" {
		name = s.base
	}
	mount, attributes, err := mountOf(dir, name)
	if err != nil {
		return nil, err
	}
	if s.mount = mount; name != "" {
		s.mountPoint, s.locks = attributes&unix.STATX_ATTR_MOUNT_ROOT != 0, attributes&locks
	}
	s.backing = w.backingOf(s)
	return s, nil
}

// beside returns a spot for another name in the same folder. It shares the folder, and is not to be closed.
func (s *spot) beside(base string) *spot {
	return &spot{Path: notify.Path{Name: path.Join(path.Dir(s.Name), base)}, dir: s.dir, base: base, backing: s.backing}
}

func (s *spot) close() { _ = unix.Close(s.dir) }

func (w *World) backingOf(s *spot) backing {
	b, known := w.backings[s.mount]
	if !known {
		var fs unix.Statfs_t
		b = backing{mount: s.mount, real: !special(s.Name) && unix.Statfs(w.root+s.anchor(), &fs) == nil && fs.Flags&unix.ST_RDONLY == 0}
		w.backings[s.mount] = b
	}
	if b.layer != nil && !files.Within(s.Name, b.layer.at) {
		return backing{mount: s.mount} // the mount has moved with a folder above it
	}
	return b
}

// anchor is a path that exists on the spot's mount.
func (s *spot) anchor() string {
	if s.mountPoint {
		return s.Name
	}
	return path.Dir(s.Name)
}
