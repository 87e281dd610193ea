package stamps

import (
	"cmp"

	"github.com/legate-ci/legate/watch/internal/fsys"
	"github.com/legate-ci/legate/watch/internal/protect"
)

// A Reach is what the watched work is able to change, and so what a restore puts back.
type Reach int

// The reaches. Records hold these numbers.
const (
	ReachNothing Reach = iota
	ReachMetadata
	ReachAll
)

// fields is a set of the parts of a stamp.
type fields uint16

// The parts of a stamp, and groups of them.
const (
	Type fields = 1 << iota
	Bytes
	Target
	Size
	Inode
	Links
	Mode
	Owner
	Xattrs
	Mtime
	Ctime
	Presence

	Times    = Mtime | Ctime
	Identity = Presence | Type | Inode // it is no longer the same file
	Access   = Mode | Owner | Xattrs
	Lasting  = Inode | Links | Ctime // no restore can put these back
)

// Names returns the words that reports use for the fields.
func (f fields) Names() (names []string) {
	for i, name := range [...]string{"type", "bytes", "target", "size", "inode", "links", "mode", "owner", "xattrs", "mtime", "ctime"} {
		if f&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

func (f fields) when(moved bool) fields {
	if moved {
		return f
	}
	return 0
}

// Moved is the whole of change detection: the parts in which two stamps of one
// path differ. The times of a FIFO, socket or device only show traffic.
func Moved(was, now *Entry) fields {
	if was == nil || now == nil {
		return Presence.when(was != now)
	}
	if was.Kind() != now.Kind() {
		return Type
	}
	timed := was.IsFile() || was.IsDir() || was.IsLink()
	return Bytes.when(was.Hashed && now.Hashed && was.Sum != now.Sum) |
		Target.when(was.Target != now.Target) |
		Size.when(!was.IsDir() && was.Size != now.Size) |
		Inode.when(was.Ino != now.Ino) |
		Links.when(!was.IsDir() && was.Links != now.Links) |
		Mode.when(was.Perm() != now.Perm()) |
		Owner.when(was.UID != now.UID || was.GID != now.GID) |
		Xattrs.when(was.HasXattrs && now.HasXattrs && was.Xattrs != now.Xattrs) |
		Mtime.when(timed && was.Mtime != now.Mtime) |
		Ctime.when(timed && was.Ctime != now.Ctime)
}

// A Diff is a path whose stamp moved.
type Diff struct {
	Was, Now *Entry
	Moved    fields
	Own      fields // moved, less a folder's times that its children explain
	Undo     fields // what the watched work may have moved
}

// Entry returns the path as it was, or if it is new, as it is.
func (d Diff) Entry() *Entry { return cmp.Or(d.Was, d.Now) }

// Path returns the real path.
func (d Diff) Path() string { return d.Entry().Path() }

// unread reports whether it is a file whose bytes could not be compared.
func (d Diff) unread() bool { return d.Was.IsFile() && (!d.Was.Hashed || !d.Now.Hashed) }

// Rewritten reports whether the content differs, or may for all that is known.
func (d Diff) Rewritten() bool {
	return d.Moved&(Presence|Type|Bytes|Target|Size) != 0 || d.Moved&Mtime != 0 && d.unread()
}

// backdated reports whether the same content now bears an earlier mtime, which no write explains.
func (d Diff) backdated() bool {
	return d.Own&Mtime != 0 && d.Now.Mtime < d.Was.Mtime && !d.Rewritten()
}

// undoable returns the fields that work running under this mode can have moved.
func (m Reach) undoable(d Diff) fields {
	switch {
	case m == ReachAll:
		return d.Moved
	case m == ReachNothing || d.Moved&Identity != 0:
		return 0
	case d.Was.Busy && !d.backdated() || d.Rewritten() && d.unread():
		return d.Own & Access
	case d.Rewritten() || d.Own&^Ctime == Links:
		return 0
	}
	return d.Own
}

// Compare lists what differs between two snapshots under a plan.
func Compare(p *protect.Plan, mode Reach, base, current Snapshot) []Diff {
	var diffs []Diff
	var relisted map[string]bool
	blind := unenteredFolders(current)
	for was, now := range Pairs(base, current) {
		if was == now || now == nil && blind.hides(was) {
			continue
		}
		d := Diff{Was: was, Now: now, Moved: Moved(was, now)}
		if !was.Guarded() && !now.Guarded() {
			// A folder on the way matters only when it shuts the way.
			if !was.IsDir() || !now.IsDir() || now.Err == nil {
				continue
			}
			d.Moved &= Mode | Owner
		}
		if d.Moved == 0 {
			continue
		}
		if d.Moved&Identity != 0 {
			if relisted == nil {
				relisted = map[string]bool{}
			}
			relisted[d.Entry().Dir] = true
		}
		diffs = append(diffs, d)
	}
	for i := range diffs {
		d := &diffs[i]
		d.Own = d.Moved
		isFolder := d.Was.IsDir() && d.Now.IsDir()
		// A name that comes or goes sets both of its folder's times to one instant.
		byOthers := isFolder && d.Moved&Mtime != 0 && d.Now.Mtime == d.Now.Ctime && p.Shares(d.Path())
		if isFolder && relisted[d.Path()] || byOthers {
			d.Own &^= Times
		}
		if d.Own != 0 || relisted[d.Path()] {
			d.Undo = mode.undoable(*d)
		}
	}
	return diffs
}

// unentered is the set of folders that could not be entered. What they held is not
// known to be gone.
type unentered map[string]bool

func unenteredFolders(s Snapshot) (blind unentered) {
	for _, e := range s {
		if e.Err != nil && e.IsDir() {
			if blind == nil {
				blind = unentered{}
			}
			blind[e.Path()] = true
		}
	}
	return blind
}

func (b unentered) hides(e *Entry) bool {
	if len(b) > 0 {
		for dir := range fsys.Ancestors(e.Path()) {
			if b[dir] {
				return true
			}
		}
	}
	return false
}

// Replaces reports whether undoing d destroys what is there now. A file on
// another inode is replaced even if its bytes are right: it may be a hard link
// to some other file, whose mode and times are not ours to set.
func (d Diff) Replaces() bool {
	if d.Undo&^Access == 0 {
		return false
	}
	return d.Rewritten() || d.Moved&Inode != 0 && !d.Now.IsDir()
}
