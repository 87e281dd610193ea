package watch

import (
	"os"
	"strings"

	"github.com/legate-ci/legate/watch/internal/fsys"
)

// maxLinks is the number of symlinks after which Linux gives a lookup up.
const maxLinks = 40

// Resolve returns the real location of an absolute path, as realpath does, but
// never fails: a missing tail is kept, a dangling link leads to where its
// target would be, and a loop ends at one of its links.
func Resolve(abs string) string { return follow(abs, true).path }

// A step is one name that a lookup visited. Its Stat is zero if lstat failed.
type step struct {
	path string
	fsys.Stat
}

// A trail is the course of one lookup.
type trail struct {
	step           // where it ended
	chain   []step // that place and the folders above it, outermost first, without the root
	visited []step // every name on the way, symlinks too
}

// follow looks a path up as the kernel would. With last false, a symlink that
// is the final name is not followed.
func follow(abs string, last bool) trail {
	t := trail{chain: make([]step, 0, 8), visited: make([]step, 0, 8)}
	for rest, links := abs, 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if name == ".." {
			t.chain = t.chain[:max(len(t.chain)-1, 0)]
		}
		if name == "" || name == "." || name == ".." {
			continue
		}
		parent := t.end()
		next := step{path: fsys.Join(parent.path, name)}
		if parent.IsDir() || parent.path == "/" {
			next.Stat, _ = fsys.Lstat(next.path) // what cannot be seen is taken as spelled
		}
		t.visited = append(t.visited, next)
		if next.IsLink() && links < maxLinks && (last || strings.Trim(rest, "/") != "") {
			if target, err := os.Readlink(next.path); err == nil {
				if strings.HasPrefix(target, "/") {
					t.chain = t.chain[:0]
				}
				rest, links = target+"/"+rest, links+1
				continue
			}
		}
		t.chain = append(t.chain, next)
	}
	t.step = t.end()
	return t
}

func (t *trail) end() step {
	if len(t.chain) == 0 {
		return step{path: "/"}
	}
	return t.chain[len(t.chain)-1]
}

// under returns t's place relative to top's, if it is that place or lies under
// it. Inodes are compared as well as names, which sees through bind mounts.
func (t *trail) under(top *trail) (rest string, ok bool) {
	if rest, ok := fsys.Under(top.path, t.path); ok {
		return rest, true
	}
	for i := len(top.chain) - 1; i >= 0; i-- {
		anchor := top.chain[i]
		if anchor.Mode == 0 {
			continue
		}
		for _, s := range t.chain {
			if s.Mode != 0 && s.ID == anchor.ID {
				return fsys.Under(top.path, anchor.path+t.path[len(s.path):])
			}
		}
		break
	}
	return "", false
}
