package config

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/watch/files"
)

// IsProtected reports whether an absolute path is one that no leg may write.
func (g *Gate) IsProtected(path string) bool {
	_, covered := g.Protected.Covers(path)
	return covered
}

// IsState reports whether a directory entry is state, which legs work on at its own path.
func (g *Gate) IsState(path string) bool {
	_, covered := g.State.CoversEntry(path)
	return covered
}

// WritesRealState reports whether legs behind a fence write the real files of their state.
func (g *Gate) WritesRealState(fence legs.Fence) bool {
	return len(g.Manifest.State) > 0 && !fence.Traits().HasLayer
}

// InState is [Gate.IsState], and holds for the exceptions of state too.
func (g *Gate) InState(path string) bool {
	return g.IsState(path) || slices.ContainsFunc(g.Manifest.State, func(s manifest.State) bool { return files.Within(path, files.Resolve(s.Path)) })
}

// IsLog reports whether a directory entry is state that a dry run may write.
func (g *Gate) IsLog(path string) bool {
	if g.amongLogs != nil {
		if _, covered := g.amongLogs.CoversEntry(path); covered {
			return false
		}
	}
	_, covered := g.Logs.CoversEntry(path)
	return covered
}

// IsWritable reports whether a real path lies in one of the manifest's writable paths.
func (g *Gate) IsWritable(path string) bool {
	return slices.ContainsFunc(g.Manifest.Writable, func(dir string) bool { return files.Within(path, files.Resolve(dir)) })
}

// Shown spells a path as the manifest would.
func (g *Gate) Shown(path string) string { return Relative(g.Manifest.Dir, path) }

// Relative spells a path from dir if it lies below it, and otherwise leaves it as it is.
func Relative(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, dir+"/"); ok && dir != "" {
		return rest
	}
	return path
}

// Absolute makes a path of the user's absolute, and leaves "" as it is.
func Absolute(path string) string {
	if path == "" {
		return ""
	}
	abs, _ := filepath.Abs(path)
	return cmp.Or(abs, path)
}

// Declared lists the real paths, other than state, that the manifest says the subject writes. Their exceptions are declared too.
func (g *Gate) Declared() (paths []string) {
	for _, path := range g.Manifest.Writable {
		paths = append(paths, files.Resolve(path))
	}
	for _, c := range g.Manifest.Rewrite {
		paths = append(paths, files.Resolve(c.Live))
	}
	return paths
}
