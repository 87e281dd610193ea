package shadow

import (
	"errors"
	"io/fs"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// A reading brings a layer's entries up to date.
type reading struct {
	*layer
	began  time.Time
	was    map[string]*entry // what each entry that has changed was before; nil if it is new
	done   map[string]bool   // true for a name that was read with all below it
	linked bool              // a file with several names has changed
	err    error
}

// read reads the layer, and returns what the entries that have changed were before.
// The paths in always are read whatever the listener has heard.
func (l *layer) read(always []string) (was map[string]*entry, err error) {
	r := &reading{layer: l, began: time.Now(), was: map[string]*entry{}, done: map[string]bool{}}
	if !l.isReadWhole() {
		for _, p := range always {
			if files.Within(p, l.at) {
				r.visitFromTop(l.relative(p))
			}
		}
		for name := range l.dirty {
			r.visitFromTop(name)
		}
	}
	if l.isReadWhole() || r.linked {
		r.visit("", true)
	}
	l.dirty, l.readWhole, l.wasFull = nil, false, false
	return r.was, step("read the layer over "+l.at, r.err)
}

func (r *reading) visitFromTop(name string) {
	for i, c := range name {
		if c == '/' && !r.visit(name[:i], false).isDir() {
			return
		}
	}
	r.visit(name, true)
}

// visit reads one name, and with deep all that is below it.
func (r *reading) visit(name string, deep bool) *entry {
	wasDeep, seen := r.done[name]
	e := r.entries[name]
	if !seen {
		old := e
		e = r.reread(name)
		// Nothing is known of what lies in a folder that is not the one it was.
		deep = deep || e.isDir() && (old == nil || old.ID != e.ID)
	}
	if r.done[name] = deep || wasDeep; !deep || wasDeep || !e.isDir() {
		return e
	}
	children, err := namesIn(r.top, "."+name)
	if !errors.Is(err, unix.ENOENT) { // a service may just have removed it
		r.err = errors.Join(r.err, err)
	}
	for child := range e.children {
		r.visit(name+"/"+child, true)
	}
	for _, child := range children {
		r.visit(name+"/"+child, true)
	}
	return e
}

func (r *reading) reread(name string) *entry {
	old := r.entries[name]
	s, err := files.StatAt(r.top, "."+name)
	if errors.Is(err, unix.ENOENT) {
		r.set(name, nil)
		return nil
	} else if err != nil {
		r.err = errors.Join(r.err, &fs.PathError{Op: "lstat", Path: r.absolute(name), Err: err})
		return old
	}
	if old != nil && old.Stamp == s && !old.young {
		return old
	}
	e := r.newEntry(name, s, r.began)
	if old != nil && old.Stamp == s && old.isLike(e) {
		old.young = e.young
		return old
	}
	r.set(name, e)
	return e
}

// set replaces an entry, or with nil removes it.
func (r *reading) set(name string, e *entry) {
	old := r.entries[name]
	if old == e {
		return
	}
	if _, noted := r.was[name]; !noted {
		r.was[name] = old
	}
	r.linked = r.linked || old.hasOtherNames() || e.hasOtherNames()
	if old.isDir() && e.isDir() {
		e.children = old.children
	} else if old.isDir() {
		for child := range old.children {
			r.set(name+"/"+child, nil)
		}
	}
	if put(&r.entries, name, e); e == nil {
		delete(r.entries, name)
	}
	if parent, base, ok := split(name); ok && e == nil {
		delete(r.entries[parent].children, base)
	} else if ok {
		put(&r.entries[parent].children, base, true)
	}
}

// split parts a layer's name for a path. It is false for the top folder.
func split(name string) (parent, base string, ok bool) {
	i := strings.LastIndexByte(name, '/')
	return name[:max(i, 0)], name[i+1:], i >= 0
}
