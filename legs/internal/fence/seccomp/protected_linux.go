package seccomp

import (
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/watch/files"
)

// breaches reports whether a call would change something protected, and records it if so.
func (e *enforcer) breaches(c notify.FileCall) (found bool) {
	move := func(name string, away bool) {
		if m := (fence.Move{Path: name, Away: away}); !slices.Contains(e.moves, m) {
			e.moves = append(e.moves, m)
		}
		found = true
	}
	check := func(from, to string) {
		if !found && e.covers(from) {
			move(from, true)
		}
		if !found && e.covers(to) {
			move(to, false)
		}
	}
	// A symbolic link in the place of a folder gives the protected paths below it new contents.
	linkAt := func(name string) {
		if found || !e.above(name) {
			return
		}
		for _, root := range e.protectedRoots() {
			if files.Within(root, name) && e.covers(root) {
				move(root, false)
			}
		}
	}
	switch {
	case isTemporary(c): // it has no name until it is linked
	case c.Op == notify.Rename:
		if check(c.From.Name, c.Path.Name); !found && !movesOneFile(c) && (e.above(c.From.Name) || e.above(c.Path.Name)) {
			eachMoved(c, check)
			eachMoved(c, func(from, to string) {
				if isLink(from) {
					linkAt(to)
				}
				if c.Flags&unix.RENAME_EXCHANGE != 0 && isLink(to) {
					linkAt(from)
				}
			})
		}
	default:
		// A new hard link changes the file that it leads to, too.
		for _, p := range []notify.Path{c.Path, c.From} {
			if p.Name != "" && e.covers(p.Name) {
				e.noteAttempt(c, p)
				found = true
			}
		}
	}
	if c.Op == notify.Symlink || c.Op == notify.Link && c.From.IsLink() {
		linkAt(c.Path.Name)
	}
	return found
}

// noteNewWay is told of each call that is let through. One that may put a link where a protected
// glob passes, or give a dangling link there its target, can give the glob new matches.
// The set is then checked at the next call, and unless it is large at every later one.
func (e *enforcer) noteNewWay(c notify.FileCall) {
	movesLink := c.Op == notify.Symlink || c.From.Name != "" && !movesOneFile(c)
	intoGlob := movesLink && (e.above(filepath.Dir(c.Path.Name)) || c.From.Name != "" && e.above(filepath.Dir(c.From.Name)))
	if intoGlob || (movesLink || c.Op == notify.Mkdir) && e.protected.Awaits(c.Path.Name) {
		e.protected.CheckSparingly(false)
	}
}

func isLink(name string) bool {
	stamp, _ := files.Lstat(name)
	return stamp.IsLink()
}

// protectedRoots spares a leg with many denied writes a survey of the protected trees for each.
func (e *enforcer) protectedRoots() []string {
	if e.roots == nil {
		e.roots = e.protected.Roots()
	}
	return e.roots
}

func (e *enforcer) covers(name string) bool {
	_, covered := e.protected.CoversEntry(name)
	return covered
}

func (e *enforcer) above(name string) bool {
	_, above := e.protected.Above(name)
	return above
}

// besideProtected reports whether a denied write may have been the first step to a protected
// path: a temporary file in the same folder, or a folder on the way to it.
func (e *enforcer) besideProtected(c notify.FileCall, p notify.Path) bool {
	if c.Op == notify.Open && p.Kind() == unix.S_IFIFO {
		return false // nothing is kept in one
	}
	folder := filepath.Dir(p.Name)
	if isTemporary(c) {
		folder = p.Name
	}
	return e.covers(folder) || e.above(p.Name) || slices.ContainsFunc(e.protectedRoots(), func(root string) bool {
		if e.covers(root) {
			return filepath.Dir(root) == folder
		}
		return files.Within(folder, root) && e.above(folder) // root is a glob's folder
	})
}
