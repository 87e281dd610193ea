package watch

import (
	"slices"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/protect"
)

// A Path is one thing to protect: a file, a folder or a glob. It need not exist.
type Path struct {
	// Path is absolute.
	Path string
	// Glob makes Path a doublestar pattern, with its literal parts escaped by
	// backslashes. A folder that matches is protected whole, and so is a match
	// that appears later.
	Glob bool
	// Except holds globs, relative to the folder, for what is not protected.
	// One without a slash matches a name at any depth.
	Except []string
	// Busy says that something else writes here.
	Busy bool
	// StampsOnly says that the bytes are never read: neither hashed nor backed up.
	StampsOnly bool
}

// A Set is a list of protected paths that knows them by any spelling. It
// follows the file system as it changes, and is safe for concurrent use.
type Set struct{ inner protect.Set }

// NewSet checks the paths' syntax. It does not touch the file system.
func NewSet(paths []Path) (*Set, error) {
	s := &Set{}
	for _, p := range paths {
		if err := s.inner.Add(protect.Declared(p)); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// CheckSparingly says whether the set is to spend at most a twentieth of the time on
// looking whether the file system has changed, as a large one always does.
func (s *Set) CheckSparingly(sparing bool) { s.inner.CheckSparingly(sparing) }

// Paths returns the paths that the set was made of, in their order.
func (s *Set) Paths() []Path {
	paths := make([]Path, len(s.inner.Rules))
	for i, r := range s.inner.Rules {
		paths[i] = Path(r.Declared)
		paths[i].Except = slices.Clone(r.Except)
	}
	return paths
}

// Covers reports whether abs is a protected path or lies under one, and gives
// that path as it was declared. It sees through "..", symlinks on either side,
// links inside protected folders, bind mounts and hard links. Neither side
// needs to exist.
func (s *Set) Covers(abs string) (protected string, ok bool) { return s.inner.Covers(abs) }

// CoversEntry is Covers for a directory entry that was itself written, replaced
// or removed. If that is a symlink it is not followed, and counts only when it
// is protected or on the way to something that is.
func (s *Set) CoversEntry(abs string) (protected string, ok bool) { return s.inner.CoversEntry(abs) }

// Above reports whether something protected lies, or could come to lie, under
// the directory entry abs. If that is a symlink it is not followed.
func (s *Set) Above(abs string) (protected string, ok bool) { return s.inner.Above(abs) }

// Awaits reports whether the set would lead further if something were put at the
// real path abs, as when that is the target of a dangling link that a glob passes.
func (s *Set) Awaits(abs string) bool { return s.inner.Awaits(abs) }

// Overlaps reports whether the set covers abs, or abs is a folder under which
// something protected lies or could come to lie. It is for places that will
// really be written, and so knows a file under another mount at any cost.
func (s *Set) Overlaps(abs string) (protected string, ok bool) { return s.inner.Overlaps(abs) }

// Roots returns the real locations of the protected paths, sorted, whether or
// not they exist: each path, each glob's fixed folder and present matches, and
// the targets of links in them.
func (s *Set) Roots() []string { return s.inner.Roots() }

// Existing returns the paths at which something is; for a glob, those with a
// match. A path that cannot be looked at is an [*UnreadableError], never absent.
func (s *Set) Existing() (paths []Path, err error) {
	exists, err := s.inner.Existing()
	if err != nil {
		return nil, exported(err)
	}
	for i, p := range s.Paths() {
		if exists[i] {
			paths = append(paths, p)
		}
	}
	return paths, nil
}

// Resolve returns the real location of an absolute path, as realpath does, but
// never fails: a missing tail is kept, a dangling link leads to where its
// target would be, and a loop ends at one of its links.
func Resolve(abs string) string { return files.Resolve(abs) }
