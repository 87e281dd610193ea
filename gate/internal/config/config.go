// Package config holds what a run is given and never changes: a [Gate] and its [Options].
package config

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/watch"
	"github.com/legate-ci/legate/watch/files"
)

// A Gate is a checked manifest, with what it takes from the environment.
type Gate struct {
	Manifest *manifest.Manifest
	// Protected is what no leg may write: rewrite and protect. State is what legs work on at its
	// own paths, and Logs the part of that which a dry run may write. Watched is all of them:
	// the real files that never change. They are nil in a gate whose manifest could not be read.
	Protected, State, Logs, Watched *watch.Set
	// amongLogs is the state that is no log, and lies in a folder of logs. It is nil if there is none.
	amongLogs *watch.Set

	Masker    *output.Replacer // hides the manifest's secrets
	Inherited []string         // what legs get of the environment, as it was at Load

	// FileEnv holds the variables of the manifest's env files. EnvError says why they could
	// not be read, which stops a run, but not the commands that need only the manifest.
	FileEnv  []string
	EnvError error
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
	return New(m)
}

// New returns the gate of a checked manifest.
func New(m *manifest.Manifest) (_ *Gate, err error) {
	if err := checkState(m); err != nil {
		return nil, err
	}
	var protected, state, logs []watch.Path
	for _, c := range m.Rewrite {
		protected = append(protected, watch.Path{Path: c.Live, Except: c.Except, Busy: c.Busy, StampsOnly: c.StampsOnly})
	}
	for _, p := range m.Protect {
		protected = append(protected, watchPath(p))
	}
	for _, s := range m.State {
		state = append(state, watchPath(s.Protect))
		if s.Log {
			logs = append(logs, watchPath(s.Protect))
		}
	}
	fileEnv, envError := readEnvFiles(m)
	secrets := hiddenValues(m, fileEnv)
	for _, name := range m.Secrets {
		secrets = append(secrets, os.Getenv(name))
	}
	g := &Gate{Manifest: m, Masker: output.NewMasker(secrets...), Inherited: legs.Inherited(slices.Concat(m.PassEnv, m.Secrets))}
	g.FileEnv, g.EnvError = fileEnv, envError
	set := func(paths []watch.Path) *watch.Set {
		s, failed := watch.NewSet(paths)
		err = cmp.Or(err, failed)
		return s
	}
	g.Protected, g.State, g.Logs = set(protected), set(state), set(logs)
	if among := stateAmongLogs(m.State); among != nil {
		g.amongLogs = set(among)
	}
	g.Watched = g.Protected
	if state != nil { // a set surveys its folders, so two alike would double that work
		g.Watched = set(slices.Concat(protected, state))
	}
	if err != nil {
		return nil, err
	}
	return g, nil
}

// checkState finds state entries that no run could honour.
func checkState(m *manifest.Manifest) (err error) {
	for _, s := range m.State {
		switch path := files.Resolve(s.Path); {
		case path == "/":
			err = errors.Join(err, problem.New("list the folders that the script works on; `legate try` shows which they are",
				"%s:%d: state cannot be /, since every file in it would be watched, the sandbox too", m.Path, s.Line))
		case s.SeedPath != "" && (files.Within(files.Resolve(m.Subject.Path), path) || files.Within(files.Resolve(m.Dir), path)):
			err = errors.Join(err, problem.New("seed only the folders that hold the script's data",
				"%s:%d: the seed of %s would take the place of the subject or of the manifest's folder", m.Path, s.Line, s.Path))
		}
	}
	return err
}

func stateAmongLogs(state []manifest.State) (paths []watch.Path) {
	for _, s := range state {
		holds := func(log manifest.State) bool { return log.Log && log.Path != s.Path && files.Within(s.Path, log.Path) }
		if !s.Log && slices.ContainsFunc(state, holds) {
			paths = append(paths, watchPath(s.Protect))
		}
	}
	return paths
}

func watchPath(p manifest.Protect) watch.Path {
	return watch.Path{Path: p.Path, Glob: p.Glob, Except: p.Except, Busy: p.Busy, StampsOnly: p.StampsOnly}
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
