// Package preflight finds what must stop a run before its first leg: places that
// it would really write and that hold live state, work that a killed run left
// half done, and settings that the fence cannot honour. It changes nothing.
package preflight

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/legate-ci/legate/gate/internal/capture"
	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/deploy"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
	"github.com/legate-ci/legate/watch/files"
)

const targetHint = "deploy to a folder that holds no live state"

// overlap returns a refusal if writing in path could really write a protected path.
func overlap(g *config.Gate, what, path, hint string) []reports.Refusal {
	if g.Watched == nil || path == "" {
		return nil
	}
	protected, overlaps := g.Watched.Overlaps(config.Absolute(path))
	if !overlaps {
		return nil
	}
	kind := "protected path"
	if slices.ContainsFunc(g.State.Paths(), func(p watch.Path) bool { return p.Path == protected }) {
		kind = "state"
	}
	return []reports.Refusal{{
		Reason: reports.ReasonOverlap, Path: protected, Hint: hint,
		Message: fmt.Sprintf("%s, %s, overlaps the %s %s", what, path, kind, protected),
	}}
}

// ReportDir refuses a report folder that overlaps live state.
func ReportDir(g *config.Gate, dir string) []reports.Refusal {
	return overlap(g, "the report folder", dir, "choose another with --report-dir")
}

// Sandbox refuses a scratch folder that overlaps live state.
func Sandbox(g *config.Gate, scratch string) []reports.Refusal {
	return overlap(g, "the sandbox", scratch, "set TMPDIR to another folder")
}

// Golden refuses a golden file that --update could not write without changing live state.
func Golden(g *config.Gate, path string) []reports.Refusal {
	return overlap(g, "the golden file", path, "keep golden files apart from live state")
}

// Overlaps checks every place, but for the report folder, that the run may really write.
func Overlaps(g *config.Gate, opts config.Options, scratch string) (refusals []reports.Refusal, err error) {
	state, _ := opts.StateFolder() // a run that needs one and has none says so later
	refusals = slices.Concat(
		overlap(g, "the state folder", state, "set XDG_STATE_HOME to another folder"),
		Sandbox(g, scratch),
		overlap(g, "the deploy target", opts.Target, targetHint))
	if opts.Update {
		for _, golden := range g.Manifest.Goldens() {
			refusals = append(refusals, Golden(g, golden)...)
		}
	}
	for _, path := range g.Manifest.Writable {
		found := overlap(g, "the writable path", path, "narrow `writable` to what legs must really write")
		if found == nil {
			var failed error
			found, failed = otherNames(g, files.Resolve(path))
			err = errors.Join(err, failed)
		}
		refusals = append(refusals, found...)
	}
	return refusals, err
}

// otherNames looks in a writable folder for another name of something
// protected: a hard link or a bind mount, which a write would go through.
func otherNames(g *config.Gate, writable string) (refusals []reports.Refusal, err error) {
	err = filepath.WalkDir(writable, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return problem.New("make it readable, or narrow `writable`", "cannot look for links to live files in a writable folder: %v", err)
		case !entry.IsDir() && !entry.Type().IsRegular():
			return nil
		}
		found := overlap(g, "another name of live state in a writable folder", path, "remove it, or replace it with a copy")
		refusals = append(refusals, found...)
		if found != nil && entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return refusals, err
}

// Targets checks each file that a deployment to target would replace. An empty target has none.
func Targets(g *config.Gate, target string, installed []capture.File) (refusals []reports.Refusal, err error) {
	if target == "" {
		return nil, nil
	}
	targets, err := deploy.Targets(target, installed)
	for _, path := range targets {
		refusals = append(refusals, overlap(g, "the deployed file", path, targetHint)...)
	}
	return refusals, err
}
