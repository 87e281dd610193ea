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
	"github.com/otiai10/copy"

	"github.com/legate-ci/legate/watch/files"
)

// Seed is what a path in the mirror starts as.
type Seed struct {
	Name     string // for errors
	Path     int    // index into Layout.Paths
	From     string
	Optional bool // From may be absent
	Except   []string
}

// tree is a folder or file outside, and where it lies in the sandbox.
type tree struct{ from, to string }

// planter copies one seed.
type planter struct {
	*Layout
	dir     string
	seed    Seed
	top     string   // the seed's place in the sandbox
	planted []string // the places of the seeds before it
	copied  []tree   // links into these are pointed at the copies
}

// plant copies inner seeds first, so that a folder's seed does not displace those inside it.
func (l *Layout) plant(dir string, seeds []Seed) error {
	place := func(s Seed) string { return dir + l.place(l.Paths[s.Path]) }
	seeds = slices.Clone(seeds)
	slices.SortStableFunc(seeds, func(a, b Seed) int { return len(place(b)) - len(place(a)) })
	var planted []string
	for _, seed := range seeds {
		p := planter{Layout: l, dir: dir, seed: seed, top: place(seed), planted: planted}
		from, err := filepath.EvalSymlinks(seed.From)
		if seed.Optional && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)) {
			continue
		}
		if err == nil {
			err = p.copyTree(from, p.top)
		}
		if err != nil {
			return fmt.Errorf("seeding %s from %s: %w", seed.Name, seed.From, err)
		}
		planted = append(planted, p.top)
	}
	return nil
}

// copyTree copies from, which is no link, with its modes and times.
func (p *planter) copyTree(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil || p.leavesOut(info, from, to) {
		return err
	}
	p.copied = append(p.copied, tree{from, to})
	return copy.Copy(from, to, copy.Options{
		PreserveTimes: true,
		Skip: func(info fs.FileInfo, from, to string) (bool, error) {
			switch {
			case p.leavesOut(info, from, to) || p.excepted(to):
				return true, nil
			case info.Mode()&fs.ModeSymlink != 0:
				return true, p.copyLink(from, to)
			}
			return false, nil
		},
		// An entry that has turned into a link since it was listed.
		OnSymlink: func(string) copy.SymlinkAction { return copy.Skip },
		OnError: func(from, _ string, err error) error {
			if err != nil && p.seed.Optional && !present(from) {
				return nil // live data may vanish while it is read
			}
			return err
		},
	})
}

// leavesOut reports whether an entry is one that no seed holds.
func (p *planter) leavesOut(info fs.FileInfo, from, to string) bool {
	special := info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
	bytecode := info.Name() == "__pycache__" && files.Within(to, p.dir+p.root)
	if special || bytecode || from == path.Dir(p.dir) || slices.Contains(p.planted, to) {
		return true
	}
	there, err := os.Lstat(to)
	return err == nil && (!there.IsDir() || !info.IsDir())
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

// copyLink points a link at the sandbox's copy of its target, and where there is none, puts a copy
// in the link's place. It drops a link that leads nowhere, or to a folder above the seed.
func (p *planter) copyLink(from, to string) error {
	target, err := filepath.EvalSymlinks(from)
	if errors.Is(err, fs.ErrPermission) {
		return err
	}
	if err != nil {
		return nil
	}
	if inside, ok := p.counterpart(target); ok {
		relative, err := filepath.Rel(path.Dir(to), inside)
		if err != nil {
			return err
		}
		return os.Symlink(relative, to)
	}
	if files.Within(p.dir, target) || slices.ContainsFunc(p.copied, func(t tree) bool { return files.Within(t.from, target) && files.Within(to, t.to) }) {
		return nil
	}
	return p.copyTree(target, to)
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

func present(name string) bool {
	_, err := os.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}
