// Package config holds what a run is given and never changes: a [Gate] and its [Options].
package config

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/watch"
)

// A Gate is a checked manifest, with what it takes from the environment.
type Gate struct {
	Manifest  *manifest.Manifest
	Protected *watch.Set       // nil only in a gate whose manifest could not be read
	Masker    *output.Replacer // hides the manifest's secrets
	Inherited []string         // what legs get of the environment, as it was at Load
}

// Load reads the manifest at path, or the one in that folder.
func Load(path string) (*Gate, error) {
	path, err := manifest.Find(path)
	if err != nil {
		return nil, err
	}
	m, err := manifest.Load(path, os.LookupEnv)
	if err != nil {
		return nil, err
	}
	var paths []watch.Path
	for _, c := range m.Rewrite {
		paths = append(paths, watch.Path{Path: c.Live, Except: c.Except, Busy: c.Busy, StampsOnly: c.StampsOnly})
	}
	for _, p := range m.Protect {
		paths = append(paths, watch.Path{Path: p.Path, Glob: p.Glob, Except: p.Except, Busy: p.Busy, StampsOnly: p.StampsOnly})
	}
	protected, err := watch.NewSet(paths)
	if err != nil {
		return nil, err
	}
	var secrets []string
	for _, name := range m.Secrets {
		secrets = append(secrets, os.Getenv(name))
	}
	inherited := legs.Inherited(slices.Concat(m.PassEnv, m.Secrets))
	return &Gate{Manifest: m, Protected: protected, Masker: output.NewMasker(secrets...), Inherited: inherited}, nil
}

// Unreadable stands for the gate at path when its manifest cannot be loaded, so that a report can say why.
func Unreadable(path string) *Gate {
	found, err := manifest.Find(path)
	if problems, ok := errors.AsType[manifest.Problems](err); ok {
		found = problems[0].File
	}
	return &Gate{Manifest: &manifest.Manifest{Path: found}}
}

// Mask hides the manifest's secrets in text.
func (g *Gate) Mask(text string) string { return g.Masker.String(text) }

// IsProtected reports whether an absolute path is live state.
func (g *Gate) IsProtected(path string) bool {
	_, covered := g.Protected.Covers(path)
	return covered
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
