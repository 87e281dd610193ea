// Package mirror lays live paths out under a sandbox folder, so that they keep their names and their
// places relative to one another. [Plan] looks at the live paths once; [Layout.Build] makes their
// parents and seeds in any number of sandboxes. No link that it makes leads out of the sandbox.
package mirror

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// maxLinks is where the kernel, too, gives up on a path.
const maxLinks = 40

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
		p.Real = Resolve(p.Entry)
		l.Paths = append(l.Paths, p)
	}
	// A live path that is itself a link becomes a plain file or folder, unless something else in the
	// mirror lies where it leads.
	for _, p := range l.Paths {
		shared := slices.ContainsFunc(l.Paths, func(q Path) bool {
			return q.Entry != p.Entry && (within(q.Real, p.Real) || within(p.Real, q.Real))
		})
		if p.Entry != p.Real && (shared || within(l.root, p.Real)) {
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

// Build makes the links, the parents of every path, and the seeds under dir.
// Files that are already there stay as they are.
func (l *Layout) Build(dir string, seeds []Seed) error {
	for _, p := range l.Paths {
		if err := os.MkdirAll(dir+path.Dir(l.place(p)), 0o755); err != nil {
			return err
		}
	}
	for link, target := range l.links {
		if err := os.MkdirAll(dir+path.Dir(link), 0o755); err != nil {
			return err
		}
		// A captured file may lie under the link's name; then that is the one to use.
		if err := os.Symlink(dir+target, dir+link); err != nil && !os.IsExist(err) {
			return err
		}
	}
	return l.plant(dir, seeds)
}

// Resolve follows the links in an absolute path as far as it exists. Dangling links are followed too.
func Resolve(name string) string { return resolve(name, nil) }

// resolve also notes in links each link that name itself goes through.
func resolve(name string, links map[string]string) string {
	resolved := "/"
	for part := range strings.SplitSeq(name, "/") {
		entry, budget := path.Join(resolved, part), maxLinks
		resolved = follow(entry, &budget)
		if budget < 0 {
			resolved = entry // a loop leads nowhere
		}
		if resolved != entry && links != nil {
			links[entry] = resolved
		}
	}
	return resolved
}

// follow resolves an entry whose parent has no links in it.
func follow(entry string, budget *int) string {
	target, err := os.Readlink(entry)
	if err != nil {
		return entry
	}
	if *budget--; *budget < 0 {
		return entry
	}
	resolved := path.Dir(entry)
	if path.IsAbs(target) {
		resolved = "/"
	}
	for part := range strings.SplitSeq(target, "/") {
		resolved = follow(path.Join(resolved, part), budget)
	}
	return resolved
}

func within(name, dir string) bool {
	_, ok := lang.Under(name, dir)
	return ok
}
