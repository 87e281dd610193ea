package watch

import (
	"slices"
	"strings"
)

// A Kind says what happened to a path.
type Kind string

// The kinds of change.
const (
	Created  Kind = "created"
	Modified Kind = "modified" // other bytes, or another thing in its place
	Deleted  Kind = "deleted"
	Metadata Kind = "metadata" // the same inode and bytes
)

// A Change is one difference from the baseline.
type Change struct {
	Path      string // the real path that changed
	Protected string // the declared path on whose account it is watched
	Kind      Kind
	// Fields are those that moved, of: type, bytes, target, size, inode, links,
	// mode, owner, xattrs, mtime, ctime. Created and Deleted have none.
	Fields []string
	Busy   bool
	// Breach says that the watched work may have done it, and that Restore
	// undoes it. Any other change is someone else's, and is reported only once.
	Breach bool
}

// fields is a set of the parts of a stamp.
type fields uint16

const (
	fType fields = 1 << iota
	fBytes
	fTarget
	fSize
	fInode
	fLinks
	fMode
	fOwner
	fXattrs
	fMtime
	fCtime
	fPresence

	fTimes   = fMtime | fCtime
	fAccess  = fMode | fOwner | fXattrs
	fLasting = fInode | fLinks | fCtime // no restore can put these back
)

func (f fields) names() (names []string) {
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

// moved is the whole of change detection: the parts in which two stamps of one
// path differ. The times of a FIFO, socket or device only show traffic.
func moved(was, now *entry) fields {
	if was == nil || now == nil {
		return fPresence.when(was != now)
	}
	if was.Kind() != now.Kind() {
		return fType
	}
	timed := was.IsFile() || was.IsDir() || was.IsLink()
	return fBytes.when(was.hashed && now.hashed && was.sum != now.sum) |
		fTarget.when(was.target != now.target) |
		fSize.when(!was.IsDir() && was.Size != now.Size) |
		fInode.when(was.Ino != now.Ino) |
		fLinks.when(!was.IsDir() && was.Links != now.Links) |
		fMode.when(was.Perm() != now.Perm()) |
		fOwner.when(was.UID != now.UID || was.GID != now.GID) |
		fXattrs.when(was.hasXattrs && now.hasXattrs && was.xattrs != now.xattrs) |
		fMtime.when(timed && was.Mtime != now.Mtime) |
		fCtime.when(timed && was.Ctime != now.Ctime)
}

// A diff is a path whose stamp moved.
type diff struct {
	was, now *entry
	moved    fields
	own      fields // moved, less a folder's times that its children explain
	undo     fields // what the watched work may have moved
}

func (d diff) entry() *entry { return either(d.was, d.now) }
func (d diff) path() string  { return d.entry().path() }

// unread reports whether it is a file whose bytes could not be compared.
func (d diff) unread() bool { return d.was.IsFile() && (!d.was.hashed || !d.now.hashed) }

// rewritten reports whether the content differs, or may for all that is known.
func (d diff) rewritten() bool {
	return d.moved&(fPresence|fType|fBytes|fTarget|fSize) != 0 || d.moved&fMtime != 0 && d.unread()
}

// backdated reports whether the same content now bears an earlier mtime, which no write explains.
func (d diff) backdated() bool {
	return d.own&fMtime != 0 && d.now.Mtime < d.was.Mtime && !d.rewritten()
}

func (d diff) change() Change {
	e := d.entry()
	c := Change{Path: e.path(), Protected: e.rule.Path.Path, Kind: Metadata, Fields: d.own.names(), Busy: e.busy, Breach: d.undo != 0}
	switch {
	case d.was == nil:
		c.Kind = Created
	case d.now == nil:
		c.Kind = Deleted
	case d.rewritten() || d.moved&fInode != 0:
		c.Kind = Modified
	}
	return c
}

// undoable returns the fields that work running under this mode can have moved.
func (m Restore) undoable(d diff) fields {
	switch {
	case m == RestoreAll:
		return d.moved
	case m == RestoreNothing || d.moved&(fPresence|fType|fInode) != 0:
		return 0
	case d.was.busy && !d.backdated() || d.rewritten() && d.unread():
		return d.own & fAccess
	case d.rewritten() || d.own&^fCtime == fLinks:
		return 0
	}
	return d.own
}

// compare lists what differs between two snapshots under a plan.
func compare(p *plan, mode Restore, base, current snapshot) []diff {
	var diffs []diff
	var relisted map[string]bool
	blind := blindFolders(current)
	for was, now := range pairs(base, current) {
		if was == now || now == nil && blind.hides(was) {
			continue
		}
		d := diff{was: was, now: now, moved: moved(was, now)}
		if !was.guarded() && !now.guarded() {
			// A folder on the way matters only when it shuts the way.
			if !was.isDir() || !now.isDir() || now.err == nil {
				continue
			}
			d.moved &= fMode | fOwner
		}
		if d.moved == 0 {
			continue
		}
		if d.moved&(fPresence|fType|fInode) != 0 {
			if relisted == nil {
				relisted = map[string]bool{}
			}
			relisted[d.entry().dir] = true
		}
		diffs = append(diffs, d)
	}
	for i := range diffs {
		d := &diffs[i]
		d.own = d.moved
		isFolder := d.was.isDir() && d.now.isDir()
		// A name that comes or goes sets both of its folder's times to one instant.
		byStranger := isFolder && d.moved&fMtime != 0 && d.now.Mtime == d.now.Ctime && p.shares(d.path())
		if isFolder && relisted[d.path()] || byStranger {
			d.own &^= fTimes
		}
		if d.own != 0 || relisted[d.path()] {
			d.undo = mode.undoable(*d)
		}
	}
	return diffs
}

// blindSpots are the folders that could not be entered. What they held is not
// known to be gone.
type blindSpots map[string]bool

func blindFolders(s snapshot) (blind blindSpots) {
	for _, e := range s {
		if e.err != nil && e.IsDir() {
			if blind == nil {
				blind = blindSpots{}
			}
			blind[e.path()] = true
		}
	}
	return blind
}

func (b blindSpots) hides(e *entry) bool {
	if len(b) > 0 {
		for dir := range ancestors(e.path()) {
			if b[dir] {
				return true
			}
		}
	}
	return false
}

// changes returns the diffs worth telling, by path.
func changes(diffs []diff) (list []Change) {
	for _, d := range diffs {
		if d.own != 0 {
			list = append(list, d.change())
		}
	}
	slices.SortFunc(list, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return list
}
