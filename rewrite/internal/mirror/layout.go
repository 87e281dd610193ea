// Package mirror lays live paths out under a sandbox folder, so that they keep their names and their
// places relative to one another. [Plan] looks at the live paths once; [Layout.Build] makes their
// parents in any number of sandboxes, and [Layout.Plant] their seeds. No link that it makes leads out
// of the sandbox, unless the caller asks for that.
package mirror

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/legate-ci/legate/watch/files"
)

// Layout is the shape of the live paths, links included.
type Layout struct {
	Paths []Path
	root  string
	// links maps each link on the way to a live path to where it ends. The mirror has them too, so
	// that all spellings of a path are one file there, as they are outside.
	links map[string]string
}

// Path is one live path.
type Path struct {
	Declared string
	Entry    string // with the links in its parent resolved
	Real     string // with all links resolved
}

// Spellings returns the ways to write the path, the declared one first.
func (p Path) Spellings() []string {
	spellings := slices.Compact([]string{p.Declared, p.Entry, p.Real})
	return slices.DeleteFunc(spellings, func(s string) bool { return s == "/" })
}

// Plan resolves the links in lives, which need not exist. root is the subject's folder.
func Plan(root string, lives []string) *Layout {
	l := &Layout{root: path.Clean(root), links: map[string]string{}}
	for _, live := range lives {
		p := Path{Declared: path.Clean(live)}
		p.Entry = path.Join(resolve(path.Dir(p.Declared), l.links), path.Base(p.Declared))
		p.Real = target(p.Entry)
		l.Paths = append(l.Paths, p)
	}
	// A live path that is itself a link becomes a plain file or folder, unless something else in the
	// mirror lies where it leads.
	for _, p := range l.Paths {
		shared := slices.ContainsFunc(l.Paths, func(q Path) bool {
			return q.Entry != p.Entry && (files.Within(q.Real, p.Real) || files.Within(p.Real, q.Real))
		})
		if p.Entry != p.Real && (shared || files.Within(l.root, p.Real)) {
			l.links[p.Entry] = p.Real
		}
	}
	return l
}

// place returns where a path's content lies in the mirror, with no link on the way.
func (l *Layout) place(p Path) string {
	if _, linked := l.links[p.Entry]; linked {
		return p.Real
	}
	return p.Entry
}

// Build makes the links and the parents of every path under dir.
// Files that are already there stay as they are.
func (l *Layout) Build(dir string) error {
	for _, p := range l.Paths {
		if err := os.MkdirAll(dir+path.Dir(l.place(p)), 0o755); err != nil {
			return err
		}
	}
	for link, to := range l.links {
		if err := os.MkdirAll(dir+path.Dir(link), 0o755); err != nil {
			return err
		}
		// A captured file may lie under the link's name; then that is the one to use.
		if err := os.Symlink(dir+to, dir+link); err != nil && !os.IsExist(err) {
			return err
		}
	}
	return nil
}

// resolve follows the links in an absolute path as far as it exists, and notes in links each link
// that name itself goes through.
func resolve(name string, links map[string]string) string {
	resolved := "/"
	for part := range strings.SplitSeq(name, "/") {
		entry := path.Join(resolved, part)
		if resolved = target(entry); resolved != entry {
			links[entry] = resolved
		}
	}
	return resolved
}

// target returns where an entry leads. A loop of links leads nowhere, so that is the entry itself.
func target(entry string) string {
	if trail := files.Follow(entry); !errors.Is(trail.Err, syscall.ELOOP) {
		return trail.Path
	}
	return entry
}
