package watch

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/legate-ci/legate/watch/internal/fsys"
)

// An entry is the stamp of one real path. Once in a snapshot it is not changed.
type entry struct {
	dir, name string
	fsys.Stat
	sum    fsys.Sum
	target string // of a symlink
	xattrs fsys.Xattrs
	err    error // why it could not be read or entered
	claim

	hashed    bool // sum is of the bytes that go with this Stat
	hasXattrs bool // xattrs were read
	unproven  bool // read so soon after a change that another could hide behind the same ctime
	idle      bool // a link that a glob would pass through, if it led to a folder
}

// A claim says on whose account a path is watched, and how.
type claim struct {
	rule       *rule
	way        bool // not protected itself, but on the way to something that is
	busy       bool
	stampsOnly bool
}

func (e *entry) path() string { return fsys.Join(e.dir, e.name) }

// guarded reports whether a change to e matters in itself. A link on the way
// does, since it decides what the protected path means.
func (e *entry) guarded() bool { return e != nil && (!e.way || e.IsLink() && !e.idle) }

func (e *entry) isDir() bool  { return e != nil && e.IsDir() }
func (e *entry) isLink() bool { return e != nil && e.IsLink() }

// A snapshot is a list of entries in which a folder's children stand together,
// after the folder.
type snapshot []*entry

func byPlace(a, b *entry) int {
	if a.dir != b.dir {
		return strings.Compare(a.dir, b.dir)
	}
	return strings.Compare(a.name, b.name)
}

func (s snapshot) search(dir, name string) (int, bool) {
	return slices.BinarySearchFunc(s, &entry{dir: dir, name: name}, byPlace)
}

// find returns the entry at path, or nil.
func (s snapshot) find(path string) *entry {
	if i, ok := s.search(fsys.Split(path)); ok {
		return s[i]
	}
	return nil
}

// tree yields the entry at top and those under it.
func (s snapshot) tree(top string) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		if e := s.find(top); e != nil && !yield(e) {
			return
		}
		i, _ := s.search(top, "\x00")
		for ; i < len(s) && strings.HasPrefix(s[i].dir, top); i++ {
			if _, ok := fsys.Under(top, s[i].dir); ok && !yield(s[i]) {
				return
			}
		}
	}
}

// pairs yields the two snapshots' entries place by place; one side may be nil.
func pairs(a, b snapshot) iter.Seq2[*entry, *entry] {
	return func(yield func(x, y *entry) bool) {
		for len(a) > 0 || len(b) > 0 {
			order := cmp.Compare(len(b), len(a))
			if len(a) > 0 && len(b) > 0 {
				order = byPlace(a[0], b[0])
			}
			var x, y *entry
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

// merge makes a snapshot of what choose returns for each place, nil being nothing.
func merge(a, b snapshot, choose func(x, y *entry) *entry) snapshot {
	out := make(snapshot, 0, max(len(a), len(b)))
	for x, y := range pairs(a, b) {
		if e := choose(x, y); e != nil {
			out = append(out, e)
		}
	}
	return out
}

func either(x, y *entry) *entry { return cmp.Or(x, y) }

// ancestors yields the folders above a real path, innermost first.
func ancestors(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for path != "/" {
			if path, _ = fsys.Split(path); !yield(path) {
				return
			}
		}
	}
}
