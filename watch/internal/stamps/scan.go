package stamps

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/fsys"
	"github.com/legate-ci/legate/watch/internal/protect"
)

// A Scan stamps everything in a plan. It follows no link and opens nothing but
// files and folders.
type Scan struct {
	Plan   *protect.Plan
	Whole  *protect.Plan            // the whole plan, when Plan is a part of it
	Prior  Snapshot                 // what need not be read again while its stamp stands
	Reread func(*protect.Rule) bool // whose bytes are read even so; nil means nobody's
	Mode   Reach
}

// SmallBytes is the size up to which reading a file again costs next to nothing.
const SmallBytes = 1 << 20

// Always is a choice for Reread.
func Always(*protect.Rule) bool { return true }

// Run returns the snapshot. An entry that is there but cannot be read has its Err set.
func (s Scan) Run(ctx context.Context) (Snapshot, error) {
	found, err := s.list()
	if err != nil {
		return nil, err
	}
	s.stampAll(ctx, found)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// What cannot even be stamped is its folder's fault.
	for _, e := range slices.Backward(found) {
		if e.Mode == 0 && e.Err != nil {
			i, ok := found.search(fsys.Split(e.Dir))
			if !ok || e.Name == "" {
				return nil, &protect.UnreadableError{Path: e.Path(), Err: e.Err}
			}
			parent := *found[i]
			parent.Err = e.Err
			found[i] = &parent
		}
	}
	return slices.DeleteFunc(found, func(e *Entry) bool { return e.Mode == 0 }), nil
}

// list names the places to stamp.
func (s Scan) list() (Snapshot, error) {
	var found Snapshot
	add := func(path string, c protect.Policy, err error) {
		dir, name := fsys.Split(path)
		found = append(found, &Entry{Dir: dir, Name: name, Policy: c, Err: err})
	}
	for path, r := range s.Plan.Ways {
		if s.Plan.Tops[path] == nil {
			add(path, r.PolicyAt(protect.Above), nil)
		}
	}
	for _, e := range s.Prior {
		if e.OnTheWay && s.Plan.Ways[e.Path()] == nil {
			add(e.Path(), e.Policy, nil) // a file in its place would not be listed
		}
	}
	var at fsys.Cursor
	defer at.Close()
	for _, z := range s.Plan.Zones {
		position, _ := z.Locate(z.Trail.Path)
		add(z.Trail.Path, z.PolicyAt(position), nil)
		if top, err := files.Lstat(z.Trail.Path); err == nil && !top.IsDir() || fsys.Absent(err) {
			continue // one system call, where a walk would take two for each folder above
		}
		err := z.Walk(&at, func(string) {}, func(f protect.Found) error {
			if found = append(found, &Entry{Dir: f.Dir, Name: f.Name, Policy: z.PolicyAt(f.Position)}); len(found) > z.Limit+len(s.Plan.Ways) {
				return protect.TooMany(z.Rule)
			}
			return nil
		}, func(dir string, err error) { add(dir, z.PolicyAt(protect.Above), err) })
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(found, Order)
	unique := found[:0]
	for _, e := range found {
		if n := len(unique); n > 0 && Order(unique[n-1], e) == 0 {
			unique[n-1].Policy = s.Plan.PolicyOf(e.Path())
			unique[n-1].Err = errors.Join(unique[n-1].Err, e.Err)
		} else {
			unique = append(unique, e)
		}
	}
	if s.Whole != nil {
		for _, e := range unique {
			e.Policy = s.Whole.PolicyOf(e.Path())
		}
	}
	return slices.DeleteFunc(unique, func(e *Entry) bool { return e.Rule == nil }), nil
}

var buffers = sync.Pool{New: func() any { return new([files.BufferSize]byte) }}

// stampAll fills the entries in, on several threads if there are many.
func (s Scan) stampAll(ctx context.Context, found Snapshot) {
	const batch = 32
	var next atomic.Int64
	work := func() {
		var at fsys.Cursor
		defer at.Close()
		buf := buffers.Get().(*[files.BufferSize]byte)
		defer buffers.Put(buf)
		for ctx.Err() == nil {
			start := int(next.Add(batch)) - batch
			if start >= len(found) {
				return
			}
			p, _ := s.Prior.search(found[start].Dir, found[start].Name)
			for i := start; i < min(start+batch, len(found)); i++ {
				for p < len(s.Prior) && Order(s.Prior[p], found[i]) < 0 {
					p++
				}
				prior := &Entry{}
				if p < len(s.Prior) && Order(s.Prior[p], found[i]) == 0 {
					prior = s.Prior[p]
				}
				s.stamp(ctx, &at, found[i], prior, buf[:])
				if found[i].Err == nil && *found[i] == *prior {
					found[i] = prior // one copy in memory serves both snapshots
				}
			}
		}
	}
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 8, len(found)/batch) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
}

// stamp fills e in. Its Stamp stays zero if nothing is there.
func (s Scan) stamp(ctx context.Context, at *fsys.Cursor, e, prior *Entry, buf []byte) {
	blank := *e
	name := e.Name
	if name == "" {
		name = "."
	}
	for range 3 {
		*e = blank
		now := time.Now()
		var err error
		if e.Stamp, err = at.Stat(e.Dir, name); err != nil {
			e.Err = err
			if fsys.Absent(err) {
				e.Err = nil
			}
			return
		}
		if e.Size > SmallBytes && e.IsFile() && !e.Busy && !e.StampsOnly && e.Young(now) {
			// Waiting out the clock's tick is cheaper than reading it all a second time.
			time.Sleep(files.Tick)
			now = time.Now()
		}
		e.WasYoung = e.Young(now)
		steady := true
		if e.IsLink() {
			e.Target, err = at.Readlink(e.Dir, name)
			steady = !fsys.Absent(err) && !errors.Is(err, unix.EINVAL)
			if e.OnTheWay && s.Plan.Ways[e.Path()] == nil {
				info, statErr := os.Stat(e.Path())
				e.LeadsNowhere = statErr != nil || !info.IsDir()
			}
		} else if !e.OnTheWay && (e.IsFile() || e.IsDir()) {
			steady, err = s.read(ctx, at, e, prior, name, buf)
		}
		if steady {
			e.Err = errors.Join(e.Err, err)
			return
		}
		// It changed under the reader. The stamp is from before, so the next scan will see that.
		e.Hashed, e.WasYoung = false, true
		if e.Busy && e.Size > SmallBytes {
			return
		}
	}
}

// read adds a file's or folder's digest and extended attributes to its stamp,
// and reports whether the stamp stood still meanwhile.
func (s Scan) read(ctx context.Context, at *fsys.Cursor, e, prior *Entry, name string, buf []byte) (steady bool, err error) {
	known := prior.Stamp == e.Stamp && !prior.WasYoung && prior.Err == nil
	if known {
		e.Sum, e.Hashed, e.Xattrs, e.HasXattrs = prior.Sum, prior.Hashed, prior.Xattrs, prior.HasXattrs
	}
	// A busy file's bytes are expected to move, and are never put back. A small one's
	// are read all the same, to tell a time that was set back from a write.
	stampWillDo := e.Busy && s.Mode != ReachAll && e.Size > SmallBytes
	wantBytes := e.IsFile() && !e.StampsOnly && (s.Reread != nil && s.Reread(e.Rule) || !e.Hashed && !stampWillDo)
	wantXattrs := s.Mode != ReachNothing && !e.HasXattrs
	if !wantBytes && !wantXattrs {
		return true, nil
	}
	fd, err := at.Open(e.Dir, name)
	if err != nil {
		e.Hashed = false
		if e.StampsOnly && errors.Is(err, os.ErrPermission) {
			return true, nil
		}
		return !fsys.Absent(err) && !errors.Is(err, unix.ENXIO), err
	}
	defer unix.Close(fd)
	if wantXattrs {
		e.Xattrs, err = files.ReadXattrs(fd)
		e.HasXattrs = err == nil
	}
	if wantBytes && err == nil {
		e.Sum, err = fsys.Hash(ctx, fd, e.Size, buf)
		e.Hashed = err == nil
	}
	after, statErr := files.Fstat(fd)
	return after == e.Stamp || e.IsDir() || statErr != nil, errors.Join(err, statErr)
}

// Unreadable returns an error for the first entry that could not be read, other
// than one that was shut away since base: that is a change.
func Unreadable(base, current Snapshot) error {
	for _, e := range current {
		if e.Err == nil {
			continue
		}
		if base != nil && errors.Is(e.Err, os.ErrPermission) {
			if was := base.Find(e.Path()); was == nil || was.Err != nil || Moved(was, e)&(Type|Inode|Mode|Owner|Ctime.when(!e.OnTheWay)) != 0 {
				continue
			}
		}
		return &protect.UnreadableError{Path: e.Path(), Err: e.Err}
	}
	return nil
}
