package shadow

import (
	"errors"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// A layer takes the writes to one part of the view. Its own names for paths are
// "" for its top folder and "/a/b" below.
type layer struct {
	at           string // where it is in the view
	lower, upper string // what it is over, and where its files are
	top          int    // a descriptor of upper, which a thread in the view has no path to
	mount        uint64
	made         time.Time
	xattrPrefix  string // of the attributes in which the kernel describes its entries
	indexed      bool   // the kernel keeps hard links together in it
	index        string // by a further link to each, in this folder

	entries map[string]*entry // as they were last read
	links   linkIndex
	shared  bool // some of its files have names outside it, by which they are written unheard

	// What the listener has learnt since the layer was last read.
	dirty       map[string]bool
	lastTouched string
	readWhole   bool
	wasFull     bool
}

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

// touch notes that a path of the view, and all below it, must be read again.
func (l *layer) touch(p string) {
	put(&l.dirty, l.relative(p), true)
	l.lastTouched = p
}

// holds reports whether the layer has an entry of its own for a path of the view.
func (l *layer) holds(p string) bool {
	_, err := files.StatAt(l.top, "."+l.relative(p))
	return err == nil
}

// lacksBytes reports whether the layer holds only the metadata of a path.
func (l *layer) lacksBytes(p string) bool {
	_, err := unix.Lgetxattr(l.upper+l.relative(p), l.xattrPrefix+"metacopy", nil)
	return err == nil
}

// appeared reports whether a name was made below the layer during the run, and the layer has nothing to say of it.
func (l *layer) appeared(name string) bool {
	below, err := files.Lstat(l.lower + name)
	return err == nil && below.Young(l.made) && !l.holds(l.absolute(name))
}

// room is how many bytes the layer can still take.
func (l *layer) room() int64 {
	var space unix.Statfs_t
	if unix.Fstatfs(l.top, &space) != nil || space.Blocks == 0 { // the latter has no limit
		return 1 << 62
	} else if space.Files > 0 && space.Ffree == 0 {
		return 0
	}
	return int64(space.Bavail) * space.Bsize
}

// isFull allows for file systems that refuse a write while a little is left.
func (l *layer) isFull() bool { return l.room() < 128<<10 }

func (l *layer) takesAttributes() bool {
	_, err := unix.Lgetxattr(l.upper, l.xattrPrefix+"opaque", nil)
	return !errors.Is(err, unix.ENOTSUP)
}

// smallLayer is the number of entries up to which a layer is read whole after each leg.
// Of a larger one, only the protected paths and what the listener heard of are read.
const smallLayer = 2000

func (l *layer) isReadWhole() bool { return len(l.entries) <= smallLayer || l.readWhole || l.shared }

// unchanged reports whether the layer is sure to be as it was last read. A new name
// moves its folder's stamp, so no folder needs to be listed.
func (l *layer) unchanged() bool {
	if len(l.dirty) > 0 || !l.isReadWhole() {
		return false
	}
	for name, e := range l.entries {
		if now, err := files.StatAt(l.top, "."+name); err != nil || now != e.Stamp || e.young {
			return false
		}
	}
	return true
}
