package mirror

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/legate-ci/legate/watch/files"
)

// Seed is what a path in the mirror starts as.
type Seed struct {
	Name   string // for errors
	Path   int    // index into Layout.Paths
	From   string
	Live   bool // From is the live path, which may be absent
	Except []string
}

// A Loss is something that the copy of a live path lacks.
type Loss struct {
	Path string // in the sandbox
	What string
}

// tree is a folder or file outside, and where it lies in the sandbox.
type tree struct{ from, to string }

// planter copies the seeds of one sandbox.
type planter struct {
	*Layout
	dir      string
	keepLink func(target string) bool // may be nil
	copier   files.Copier
	planted  []string // the places of the seeds that are done
	losses   []Loss

	// These are about the seed that is being copied.
	seed   Seed
	top    string // its place in the sandbox
	copied []tree // links into these are pointed at the copies
}

// Plant copies the seeds into a mirror that has been built under dir. A link to
// something outside stays a link if keepLink accepts its target.
func (l *Layout) Plant(dir string, seeds []Seed, keepLink func(target string) bool) ([]Loss, error) {
	p := &planter{Layout: l, dir: dir, keepLink: keepLink}
	p.copier = files.Copier{Skip: p.leavesOut, Link: p.copyLink, Lost: func(to, what string) {
		if p.seed.Live {
			p.losses = append(p.losses, Loss{to, what})
		}
	}}
	// Inner seeds go first, so that a folder's seed does not displace those inside it.
	place := func(s Seed) string { return dir + l.place(l.Paths[s.Path]) }
	for _, seed := range slices.SortedStableFunc(slices.Values(seeds), func(a, b Seed) int { return len(place(b)) - len(place(a)) }) {
		p.seed, p.top, p.copied, p.copier.Live = seed, place(seed), nil, seed.Live
		from, err := filepath.EvalSymlinks(seed.From)
		if seed.Live && files.IsAbsent(err) {
			continue
		}
		if err == nil {
			err = p.copyTree(from, p.top)
		}
		if err != nil {
			return nil, fmt.Errorf("seeding %s from %s: %w", seed.Name, seed.From, err)
		}
		p.planted = append(p.planted, p.top)
	}
	return p.losses, nil
}

// copyTree copies from, which is no link.
func (p *planter) copyTree(from, to string) error {
	p.copied = append(p.copied, tree{from, to})
	return p.copier.Copy(from, to)
}

// leavesOut reports whether an entry is one that the seed does not hold.
func (p *planter) leavesOut(from, to string, _ files.Stamp) bool {
	bytecode := path.Base(from) == "__pycache__" && files.Within(to, p.dir+p.root)
	return bytecode || from == path.Dir(p.dir) || slices.Contains(p.planted, to) || to != p.top && p.excepted(to)
}

func (p *planter) excepted(to string) bool {
	relative := strings.TrimPrefix(to, p.top+"/")
	return slices.ContainsFunc(p.seed.Except, func(glob string) bool {
		name := relative
		if glob = strings.TrimSuffix(glob, "/"); path.IsAbs(glob) {
			name = path.Join(p.Paths[p.seed.Path].Declared, relative)
		} else if !strings.Contains(glob, "/") {
			name = path.Base(relative)
		}
		matched, _ := doublestar.Match(path.Clean(glob), name)
		return matched
	})
}

// copyLink points a link at the sandbox's copy of its target. Where there is none, it keeps the link
// if it may, and else puts a copy in the link's place. It then drops a link that leads nowhere, or
// to a folder above the seed.
func (p *planter) copyLink(from, to string) error {
	trail := files.FollowFrom(path.Dir(from), path.Base(from))
	if len(trail.Visited) == 0 || errors.Is(trail.Err, syscall.ELOOP) || trail.Visited[0].Target == "" {
		return nil
	}
	text, target := trail.Visited[0].Target, trail.Path
	if inside, ok := p.counterpart(target); ok {
		if !path.IsAbs(text) && p.staysInside(trail, to) {
			return os.Symlink(text, to)
		}
		relative, err := filepath.Rel(path.Dir(to), inside)
		if err != nil {
			return err
		}
		return os.Symlink(relative, to)
	}
	switch {
	case files.Within(p.dir, target):
		return nil
	case p.keepLink != nil && p.keepLink(target):
		if path.IsAbs(text) {
			target = text
		}
		return os.Symlink(target, to)
	case errors.Is(trail.Err, fs.ErrPermission):
		return &fs.PathError{Op: "follow", Path: from, Err: trail.Err}
	case trail.Err != nil, slices.ContainsFunc(p.copied, func(t tree) bool { return files.Within(t.from, target) && files.Within(to, t.to) }):
		return nil
	}
	return p.copyTree(target, to)
}

// staysInside reports whether a link, whose copy is to, passes only through names in the tree that
// holds it. Its text then means the same in the copy of that tree.
func (p *planter) staysInside(trail files.Trail, to string) bool {
	return slices.ContainsFunc(p.copied, func(t tree) bool {
		leaves := func(s files.Step) bool { return s.Path == t.from || !files.Within(s.Path, t.from) }
		copied, _ := files.Rebase(trail.Visited[0].Path, t.from, t.to)
		return copied == to && files.Within(trail.Path, t.from) && !slices.ContainsFunc(trail.Visited, leaves)
	})
}

// counterpart returns the place in the sandbox that stands for a real path.
func (p *planter) counterpart(real string) (string, bool) {
	trees := slices.Clone(p.copied)
	for _, other := range p.Paths {
		if to := p.dir + p.place(other); !files.Within(to, p.top) {
			trees = append(trees, tree{other.Real, to})
		}
	}
	for _, t := range trees {
		if inside, ok := files.Rebase(real, t.from, t.to); ok {
			return inside, true
		}
	}
	return "", false
}
