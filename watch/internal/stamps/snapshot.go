// Package stamps looks at the paths of a plan, and tells what differs between
// two looks. It changes nothing on disk.
//
// A [Scan] makes a [Snapshot], which has an [Entry] for each path. [Compare]
// turns two snapshots into a list of [Diff].
package stamps

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/fsys"
	"github.com/legate-ci/legate/watch/internal/protect"
)

// An Entry is the stamp of one real path. Once in a snapshot it is not changed.
type Entry struct {
	Dir, Name string
	files.Stamp
	Sum    fsys.Sum
	Target string // of a symlink
	Xattrs files.Xattrs
	Err    error // why it could not be read or entered
	protect.Policy

	Hashed       bool // Sum is of the bytes that go with this Stamp
	HasXattrs    bool // Xattrs were read
	WasYoung     bool // read so soon after a change that another could hide behind the same ctime
	LeadsNowhere bool // a link that a glob would pass through, if it led to a folder
}

// Path returns the real path.
func (e *Entry) Path() string { return fsys.Join(e.Dir, e.Name) }

// Guarded reports whether a change to e matters in itself. A link on the way
// does, since it decides what the protected path means.
func (e *Entry) Guarded() bool { return e != nil && (!e.OnTheWay || e.IsLink() && !e.LeadsNowhere) }

// IsDir reports whether e is a folder. A nil entry stands for nothing there.
func (e *Entry) IsDir() bool { return e != nil && e.Stamp.IsDir() }

// IsLink reports whether e is a symlink; e may be nil.
func (e *Entry) IsLink() bool { return e != nil && e.Stamp.IsLink() }

// A Snapshot is a list of entries in which a folder's children stand together,
// after the folder.
type Snapshot []*Entry

// Order is the order of a snapshot.
func Order(a, b *Entry) int {
	if a.Dir != b.Dir {
		return strings.Compare(a.Dir, b.Dir)
	}
	return strings.Compare(a.Name, b.Name)
}

func (s Snapshot) search(dir, name string) (int, bool) {
	return slices.BinarySearchFunc(s, &Entry{Dir: dir, Name: name}, Order)
}

// Find returns the entry at path, or nil.
func (s Snapshot) Find(path string) *Entry {
	if i, ok := s.search(fsys.Split(path)); ok {
		return s[i]
	}
	return nil
}

// Tree yields the entry at top and those under it.
func (s Snapshot) Tree(top string) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		if e := s.Find(top); e != nil && !yield(e) {
			return
		}
		// Its children stand together, and so do all that lie deeper.
		for i, _ := s.search(top, "\x00"); top != "/" && i < len(s) && s[i].Dir == top; i++ {
			if !yield(s[i]) {
				return
			}
		}
		deeper := strings.TrimSuffix(top, "/") + "/"
		for i, _ := s.search(deeper, "\x00"); i < len(s) && strings.HasPrefix(s[i].Dir, deeper); i++ {
			if !yield(s[i]) {
				return
			}
		}
	}
}

// Pairs yields the two snapshots' entries place by place; one side may be nil.
func Pairs(a, b Snapshot) iter.Seq2[*Entry, *Entry] {
	return func(yield func(x, y *Entry) bool) {
		for len(a) > 0 || len(b) > 0 {
			order := cmp.Compare(len(b), len(a))
			if len(a) > 0 && len(b) > 0 {
				order = Order(a[0], b[0])
			}
			var x, y *Entry
			if order <= 0 {
				x, a = a[0], a[1:]
			}
			if order >= 0 {
				y, b = b[0], b[1:]
			}
			if !yield(x, y) {
				return
			}
		}
	}
}

// Merge makes a snapshot of what choose returns for each place, nil being nothing.
func Merge(a, b Snapshot, choose func(x, y *Entry) *Entry) Snapshot {
	out := make(Snapshot, 0, max(len(a), len(b)))
	for x, y := range Pairs(a, b) {
		if e := choose(x, y); e != nil {
			out = append(out, e)
		}
	}
	return out
}

// Union joins two snapshots. Where both have an entry, it takes a's.
func Union(a, b Snapshot) Snapshot {
	return Merge(a, b, func(x, y *Entry) *Entry { return cmp.Or(x, y) })
}

// StartsDevice reports whether e is a folder on another device than its parent.
// A file's device tells nothing: on an overlay it is its layer's.
func (s Snapshot) StartsDevice(e *Entry) bool {
	if !e.IsDir() {
		return false
	}
	if parent := s.Find(e.Dir); parent != nil {
		return e.Dev != parent.Dev
	}
	parent, err := files.Lstat(e.Dir) // the root, which is seldom stamped
	return err == nil && e.Dev != parent.Dev
}

// Outwait returns once a write to any file whose bytes are never read is sure
// to move its stamp. On a coarse clock, one made too soon would go unseen.
func (s Snapshot) Outwait() {
	for _, e := range s {
		if e.WasYoung && e.StampsOnly && !e.Busy && !e.OnTheWay && e.IsFile() && e.Young(time.Now()) {
			e.Outwait()
			if e.Young(time.Now()) {
				return // its ctime lies in the future, and waiting for each such file would never end
			}
		}
	}
}
