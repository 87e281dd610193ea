package watch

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

	"github.com/legate-ci/legate/watch/internal/fsys"
)

// A scan stamps everything in a plan. It follows no link and opens nothing but
// files and folders.
type scan struct {
	plan   *plan
	claims *plan            // the whole plan, when plan is a part of it
	prior  snapshot         // what need not be read again while its stamp stands
	reread func(*rule) bool // whose bytes are read even so
	mode   Restore
}

func always(*rule) bool { return true }
func never(*rule) bool  { return false }

// run returns the snapshot. An entry that is there but cannot be read has its err set.
func (s scan) run(ctx context.Context) (snapshot, error) {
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
		if e.Mode == 0 && e.err != nil {
			i, ok := found.search(fsys.Split(e.dir))
			if !ok || e.name == "" {
				return nil, &UnreadableError{e.path(), e.err}
			}
			parent := *found[i]
			parent.err = e.err
			found[i] = &parent
		}
	}
	return slices.DeleteFunc(found, func(e *entry) bool { return e.Mode == 0 }), nil
}

// list names the places to stamp.
func (s scan) list() (snapshot, error) {
	var found snapshot
	add := func(path string, c claim, err error) {
		dir, name := fsys.Split(path)
		found = append(found, &entry{dir: dir, name: name, claim: c, err: err})
	}
	for path, r := range s.plan.ways {
		if s.plan.tops[path] == nil {
			add(path, r.claim(above), nil)
		}
	}
	for _, e := range s.prior {
		if e.way && s.plan.ways[e.path()] == nil {
			add(e.path(), e.claim, nil) // a file in its place would not be listed
		}
	}
	var at fsys.Cursor
	defer at.Close()
	for _, z := range s.plan.zones {
		standing, _ := z.judge(z.trail.path)
		add(z.trail.path, z.claim(standing), nil)
		if top, err := fsys.Lstat(z.trail.path); err == nil && !top.IsDir() || fsys.Absent(err) {
			continue // one system call, where a walk would take two for each folder above
		}
		err := z.walk(&at, func(string) {}, func(f find) error {
			if found = append(found, &entry{dir: f.dir, name: f.name, claim: z.claim(f.standing)}); len(found) > z.limit+len(s.plan.ways) {
				return tooMany(z.rule)
			}
			return nil
		}, func(dir string, err error) { add(dir, z.claim(above), err) })
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(found, byPlace)
	unique := found[:0]
	for _, e := range found {
		if n := len(unique); n > 0 && byPlace(unique[n-1], e) == 0 {
			unique[n-1].claim = s.plan.claim(e.path())
			unique[n-1].err = errors.Join(unique[n-1].err, e.err)
		} else {
			unique = append(unique, e)
		}
	}
	if s.claims != nil {
		for _, e := range unique {
			e.claim = s.claims.claim(e.path())
		}
	}
	return slices.DeleteFunc(unique, func(e *entry) bool { return e.rule == nil }), nil
}

var buffers = sync.Pool{New: func() any { return new([fsys.BufferSize]byte) }}

// stampAll fills the entries in, on several threads if there are many.
func (s scan) stampAll(ctx context.Context, found snapshot) {
	const batch = 32
	var next atomic.Int64
	work := func() {
		var at fsys.Cursor
		defer at.Close()
		buf := buffers.Get().(*[fsys.BufferSize]byte)
		defer buffers.Put(buf)
		for ctx.Err() == nil {
			start := int(next.Add(batch)) - batch
			if start >= len(found) {
				return
			}
			p, _ := s.prior.search(found[start].dir, found[start].name)
			for i := start; i < min(start+batch, len(found)); i++ {
				for p < len(s.prior) && byPlace(s.prior[p], found[i]) < 0 {
					p++
				}
				prior := &entry{}
				if p < len(s.prior) && byPlace(s.prior[p], found[i]) == 0 {
					prior = s.prior[p]
				}
				s.stamp(ctx, &at, found[i], prior, buf[:])
				if found[i].err == nil && *found[i] == *prior {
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

// stamp fills e in. Its Stat stays zero if nothing is there.
func (s scan) stamp(ctx context.Context, at *fsys.Cursor, e, prior *entry, buf []byte) {
	blank := *e
	name := e.name
	if name == "" {
		name = "."
	}
	for range 3 {
		*e = blank
		now := time.Now()
		var err error
		if e.Stat, err = at.Stat(e.dir, name); err != nil {
			if e.err = err; fsys.Absent(err) {
				e.err = nil
			}
			return
		}
		if e.Size > smallBytes && e.IsFile() && !e.busy && !e.stampsOnly && e.Young(now) {
			// Waiting out the clock's tick is cheaper than reading it all a second time.
			time.Sleep(fsys.Tick)
			now = time.Now()
		}
		e.unproven = e.Young(now)
		steady := true
		if e.IsLink() {
			e.target, err = at.Readlink(e.dir, name)
			steady = !fsys.Absent(err) && !errors.Is(err, unix.EINVAL)
			if e.way && s.plan.ways[e.path()] == nil {
				info, statErr := os.Stat(e.path())
				e.idle = statErr != nil || !info.IsDir()
			}
		} else if !e.way && (e.IsFile() || e.IsDir()) {
			steady, err = s.read(ctx, at, e, prior, name, buf)
		}
		if steady {
			e.err = errors.Join(e.err, err)
			return
		}
		// It changed under the reader. The stamp is from before, so the next scan will see that.
		if e.hashed, e.unproven = false, true; e.busy && e.Size > smallBytes {
			return
		}
	}
}

// read adds a file's or folder's digest and extended attributes to its stamp,
// and reports whether the stamp stood still meanwhile.
func (s scan) read(ctx context.Context, at *fsys.Cursor, e, prior *entry, name string, buf []byte) (steady bool, err error) {
	known := prior.Stat == e.Stat && !prior.unproven && prior.err == nil
	if known {
		e.sum, e.hashed, e.xattrs, e.hasXattrs = prior.sum, prior.hashed, prior.xattrs, prior.hasXattrs
	}
	// A busy file's bytes are expected to move, and are never put back. A small one's
	// are read all the same, to tell a time that was set back from a write.
	stampWillDo := e.busy && s.mode != RestoreAll && e.Size > smallBytes
	wantBytes := e.IsFile() && !e.stampsOnly && (s.reread(e.rule) || !e.hashed && !stampWillDo)
	wantXattrs := s.mode != RestoreNothing && !e.hasXattrs
	if !wantBytes && !wantXattrs {
		return true, nil
	}
	fd, err := at.Open(e.dir, name)
	if err != nil {
		e.hashed = false
		if e.stampsOnly && errors.Is(err, os.ErrPermission) {
			return true, nil
		}
		return !fsys.Absent(err) && !errors.Is(err, unix.ENXIO), err
	}
	defer unix.Close(fd)
	if wantXattrs {
		e.xattrs, err = fsys.ReadXattrs(fd)
		e.hasXattrs = err == nil
	}
	if wantBytes && err == nil {
		e.sum, err = fsys.Read(fd, e.Size, buf, func([]byte, int64) error { return ctx.Err() })
		e.hashed = err == nil
	}
	after, statErr := fsys.Fstat(fd)
	return after == e.Stat || e.IsDir() || statErr != nil, errors.Join(err, statErr)
}

// unreadable returns an error for the first entry that could not be read, other
// than one that was shut away since base: that is a change.
func unreadable(base, current snapshot) error {
	for _, e := range current {
		if e.err == nil {
			continue
		}
		if base != nil && errors.Is(e.err, os.ErrPermission) {
			if was := base.find(e.path()); was == nil || was.err != nil || moved(was, e)&(fType|fInode|fMode|fOwner|fCtime.when(!e.way)) != 0 {
				continue
			}
		}
		return &UnreadableError{e.path(), e.err}
	}
	return nil
}
