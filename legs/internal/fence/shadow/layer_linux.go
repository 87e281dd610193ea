package shadow

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// A layer takes the writes to one part of the view.
type layer struct {
	at           string // where it is in the view
	lower, upper string // what it is over, and where its files are
	top          int    // a descriptor of upper, which a thread in the view has no path to
	made         int64  // when, in nanoseconds
	last         snapshot
}

// A snapshot holds a layer's entries by their path inside it: "" for its top
// folder, "/a/b" below.
type snapshot map[string]*entry

// An entry is a file of a layer, or of the folder below it.
type entry struct {
	files.Stamp
	file   string // where it really is
	opaque bool   // a folder that was removed and made again, and hides the one below
	xattrs map[string]string
	digest []byte // for a small file of a layer, whose bytes a later leg may replace
}

func (e *entry) isDir() bool { return e != nil && e.IsDir() }

// isWhiteout reports whether e is the mark that a deletion leaves.
func (e *entry) isWhiteout() bool { return e.Kind() == unix.S_IFCHR && e.Size == 0 }

func (l *layer) relative(p string) string {
	if p == l.at {
		return ""
	}
	return strings.TrimPrefix(p, strings.TrimSuffix(l.at, "/"))
}

func (l *layer) absolute(name string) string {
	if name == "" {
		return l.at
	}
	return strings.TrimSuffix(l.at, "/") + name
}

func newEntry(file string, s files.Stamp) *entry {
	all, _ := files.PathXattrs(file) // those that cannot be read are the same before and after
	e := &entry{Stamp: s, file: file, xattrs: all.Map()}
	e.opaque = e.xattrs["user.overlay.opaque"] == "y"
	// A label follows where the file lies, not what a leg did.
	maps.DeleteFunc(e.xattrs, func(name, _ string) bool {
		return name == "security.selinux" || strings.HasPrefix(name, "user.overlay.")
	})
	return e
}

// unchanged reports whether the layer is as it was last read. A new name moves
// its folder's stamp, so no folder needs to be listed.
func (l *layer) unchanged() bool {
	for name, e := range l.last {
		if now, err := files.StatAt(l.top, "."+name); err != nil || now != e.Stamp {
			return false
		}
	}
	return true
}

const smallFile = 1 << 20

// read takes a snapshot of the layer.
func (l *layer) read() (snapshot, error) {
	now := snapshot{}
	var visit func(name string) error
	visit = func(name string) error {
		file := l.upper + name
		s, err := files.Lstat(file)
		if err != nil {
			return &fs.PathError{Op: "lstat", Path: file, Err: err}
		}
		e := l.last[name]
		if e == nil || e.Stamp != s {
			if e = newEntry(file, s); s.Size <= smallFile {
				e.digest = e.hash()
			}
		}
		if now[name] = e; !e.isDir() {
			return nil
		}
		children, err := os.ReadDir(file)
		for _, child := range children {
			err = errors.Join(err, visit(name+"/"+child.Name()))
		}
		return err
	}
	return now, step("read the layer over "+l.at, visit(""))
}

// hash returns a digest of a file's bytes or a link's target, or nil if there
// is none to be had.
func (e *entry) hash() []byte {
	digest := sha256.New()
	switch e.Kind() {
	case unix.S_IFLNK:
		target, err := os.Readlink(e.file)
		if err != nil {
			return nil
		}
		digest.Write([]byte(target))
	case unix.S_IFREG:
		f, err := os.OpenFile(e.file, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
		if err != nil {
			return nil
		}
		defer f.Close()
		if _, err := io.Copy(digest, f); err != nil {
			return nil
		}
	}
	return digest.Sum(nil)
}

// sameContent reports whether a path is known to hold what it held before.
func sameContent(before, after *entry) bool {
	if before.Kind() != after.Kind() || before.Size != after.Size {
		return false
	}
	old, fresh := before.digest, after.digest
	if old == nil && before.file == after.file {
		return before.Ino == after.Ino && before.Mtime == after.Mtime // the old bytes are gone
	}
	if old == nil {
		old = before.hash()
	}
	if fresh == nil {
		fresh = after.hash()
	}
	return old != nil && bytes.Equal(old, fresh)
}
