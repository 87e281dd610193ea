package protect

import (
	"io/fs"
	"path/filepath"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/fsys"
)

// A Zone is a real location to which a rule applies: where its base resolves,
// or where a link found in it leads.
type Zone struct {
	*Rule
	Trail     files.Trail
	LinkPlace string // the link's place under the rule's base
	Linked    bool
}

// Relative returns a real path's place under the rule's base, if it lies in the zone.
func (z *Zone) Relative(path string) (rel string, ok bool) {
	rest, ok := files.Below(path, z.Trail.Path)
	return fsys.Join(z.LinkPlace, rest), ok
}

// Locate says whether the zone protects a real path. See [Rule.Locate].
func (z *Zone) Locate(path string) (s Position, depth int) {
	rel, ok := z.Relative(path)
	if !ok {
		return outside, 0
	}
	return z.Rule.Locate(rel)
}

// A Found is a name that a walk came upon.
type Found struct {
	Dir, Name string
	kind      fs.FileMode
	Position  Position
}

// Walk visits what lies under a zone's top and is, or may lead to, something
// protected. It follows no link. enter is called before a folder is listed,
// and failed when that did not work.
func (z *Zone) Walk(at *fsys.Cursor, enter func(dir string), visit func(Found) error, failed func(dir string, err error)) error {
	for todo := []string{z.Trail.Path}; len(todo) > 0; {
		dir := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		enter(dir)
		var stop error
		err := at.List(dir, func(name string, kind fs.FileMode) error {
			f := Found{dir, name, kind, Inside}
			if !z.whole() {
				f.Position, _ = z.Locate(fsys.Join(dir, name))
			}
			if f.Position == outside || f.Position == Above && kind&(fs.ModeDir|fs.ModeSymlink) == 0 {
				return nil
			}
			if kind.IsDir() {
				todo = append(todo, fsys.Join(dir, name))
			}
			stop = visit(f)
			return stop
		})
		if stop != nil {
			return stop
		} else if err != nil && !fsys.Absent(err) {
			failed(dir, err)
		}
	}
	return nil
}

// occupied reports whether anything protected is in the zone. A dangling link is something.
func (z *Zone) occupied(at *fsys.Cursor) (found bool, err error) {
	if position, _ := z.Locate(z.Trail.Path); position == Inside {
		if _, err = files.Lstat(z.base); z.Linked || err == nil {
			found = true
		}
		if _, err = files.Lstat(z.Trail.Path); err != nil && !fsys.Absent(err) {
			return false, &UnreadableError{Path: z.Trail.Path, Err: err}
		}
		return found || err == nil, nil
	}
	_ = z.Walk(at, func(string) {}, func(f Found) error { // the error only ends the walk
		if found = f.Position == Inside; found {
			return filepath.SkipAll
		}
		return nil
	}, func(dir string, cause error) { err = &UnreadableError{Path: dir, Err: cause} })
	return found, err
}
