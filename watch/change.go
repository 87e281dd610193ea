package watch

import (
	"slices"
	"strings"

	"github.com/legate-ci/legate/watch/internal/stamps"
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

func changeOf(d stamps.Diff) Change {
	e := d.Entry()
	c := Change{Path: e.Path(), Protected: e.Rule.Path, Kind: Metadata, Fields: d.Own.Names(), Busy: e.Busy, Breach: d.Undo != 0}
	switch {
	case d.Was == nil:
		c.Kind = Created
	case d.Now == nil:
		c.Kind = Deleted
	case d.Rewritten() || d.Moved&stamps.Inode != 0:
		c.Kind = Modified
	}
	return c
}

// changes returns the diffs worth telling, by path.
func changes(diffs []stamps.Diff) (list []Change) {
	for _, d := range diffs {
		if d.Own != 0 {
			list = append(list, changeOf(d))
		}
	}
	slices.SortFunc(list, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return list
}
