package shadow

import (
	"bytes"
	"crypto/sha256"
	"io"
	"maps"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/watch/files"
)

// An entry is a file of a layer, or of the folder below it.
type entry struct {
	files.Stamp
	file     string // where its bytes really are
	below    bool   // which is below the layer
	young    bool   // it was read so soon after a change that the next may leave the same stamp
	xattrs   map[string]string
	digest   []byte // for a small file of a layer, whose bytes a later leg may replace
	children map[string]bool

	// The kernel's notes.
	opaque   bool   // a folder that was removed and made again, and hides the one below
	metacopy bool   // a file whose bytes are still below the layer
	redirect string // the name that it has below the layer, if it was renamed
}

func (e *entry) isDir() bool { return e != nil && e.IsDir() }

// isWhiteout reports whether e is the mark that a deletion leaves.
func (e *entry) isWhiteout() bool { return e.Kind() == unix.S_IFCHR && e.Size == 0 }

func (e *entry) hasOtherNames() bool { return e != nil && e.Links > 1 && !e.IsDir() && !e.isWhiteout() }

const smallFile = 1 << 20

// newEntry reads a file of the layer, which was stamped no sooner than at.
func (l *layer) newEntry(name string, s files.Stamp, at time.Time) *entry {
	e := &entry{Stamp: s, file: l.upper + name, young: s.Young(at)}
	if e.isWhiteout() {
		e.young = false
		return e
	}
	notes := e.readXattrs(l.xattrPrefix)
	_, e.metacopy = notes["metacopy"]
	e.opaque, e.redirect = notes["opaque"] == "y", notes["redirect"]
	switch {
	case e.metacopy || e.IsDir():
	case s.Size <= smallFile:
		e.digest = e.hash()
	default: // it is cheaper to wait until its stamp can be trusted than to hash it twice
		for limit := time.Now().Add(2 * time.Second); s.Young(time.Now()) && time.Now().Before(limit); {
			time.Sleep(time.Millisecond)
		}
		e.young = false
	}
	return e
}

// readXattrs fills in the file's own attributes, and returns those of the overlay, which have the prefix.
func (e *entry) readXattrs(prefix string) (notes map[string]string) {
	all, _ := files.PathXattrs(e.file) // those that cannot be read are the same before and after
	e.xattrs = all.Map()
	delete(e.xattrs, "security.selinux") // a label follows where the file lies, not what a leg did
	for name, value := range e.xattrs {
		if note, ok := strings.CutPrefix(name, prefix); ok {
			put(&notes, note, value)
			delete(e.xattrs, name)
		}
	}
	return notes
}

// isLike reports whether two readings of one stamp found the same.
func (e *entry) isLike(other *entry) bool {
	return bytes.Equal(e.digest, other.digest) && maps.Equal(e.xattrs, other.xattrs) &&
		e.opaque == other.opaque && e.metacopy == other.metacopy && e.redirect == other.redirect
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
		// Hiding the file's WriteTo lets a small file do with a small buffer.
		if _, err := io.CopyBuffer(digest, struct{ io.Reader }{f}, make([]byte, min(e.Size+1, 64<<10))); err != nil {
			return nil
		}
	}
	return digest.Sum(nil)
}

// sameContent reports whether a path is known to hold what it held before.
func sameContent(before, after *entry) bool {
	switch {
	case before.below && after.below && before.file == after.file:
		return true
	case before.Kind() != after.Kind() || before.Size != after.Size:
		return false
	case before.digest == nil && !before.below:
		return before.Ino == after.Ino && before.Mtime == after.Mtime // the old bytes are gone
	}
	old, fresh := before.digest, after.digest
	if old == nil {
		old = before.hash()
	}
	if fresh == nil {
		fresh = after.hash()
	}
	return old != nil && bytes.Equal(old, fresh)
}

// classify names the difference between two states of one path.
func classify(before, after *entry) string {
	switch {
	case before == nil:
		return fence.Created
	case after == nil:
		return fence.Deleted
	case before.isDir() && after.isDir():
	case !sameContent(before, after):
		return fence.Modified
	}
	mtime := before.Mtime
	if second := int64(time.Second); before.below && after.Ctime%second == 0 {
		mtime -= mtime % second // the layer's file system keeps no more of it
	}
	// A folder's mtime follows its children forwards, but never past its ctime.
	timeSet := mtime != after.Mtime && (!after.isDir() || after.Mtime < mtime || after.Mtime > after.Ctime)
	if timeSet || before.Mode != after.Mode || before.UID != after.UID || before.GID != after.GID || !maps.Equal(before.xattrs, after.xattrs) {
		return fence.Metadata
	}
	return fence.Touched
}
