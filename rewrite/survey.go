package rewrite

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// Findings is what [Survey] could tell about a script. It is a first draft for a person to check.
type Findings struct {
	// Language and Interpreter are empty, like all the rest, for a file in no known language.
	Language, Interpreter string
	// Launcher is the command on its #! line, if that is one such as `uv run`, which also
	// provides the script's packages. Interpreter then only parses it.
	Launcher []string
	// Constants are the names that seem to hold paths, each once, in source order.
	Constants []Candidate
	// Env names the environment variables that the script reads, sorted.
	Env []string
	// Helpers are the absolute paths of existing files that it imports or sources, sorted.
	// Survey each of them to find theirs.
	Helpers []string
	// Options are the strings in it that look like command-line options, sorted.
	Options []string
}

// Candidate is a constant that may be worth rewriting.
type Candidate struct {
	Name string
	Line int
	// Value is the path as a manifest would spell it, such as ${APP_HOME:-~}/data/x.json, or empty
	// if it cannot be worked out. The script's own location is spelled out as an absolute path.
	// A relative Value is relative to the working directory of the script.
	Value string
	// DerivedFrom names the constant that this one is built from, if any.
	DerivedFrom string
	// Written is whether the script appears to write, move or remove this path, or one under
	// it that has no constant of its own.
	Written bool
}

// Survey reads a script, never running it, for someone about to write its manifest.
// script.Name is its absolute path. A script that does not parse is an error.
func Survey(ctx context.Context, script File, exec Exec) (*Findings, error) {
	if !path.IsAbs(script.Name) {
		return nil, fmt.Errorf("the script %q must be given by its absolute path", script.Name)
	}
	dir := path.Dir(script.Name)
	s, err := detect(dir, File{Name: path.Base(script.Name), Data: script.Data}, "", "")
	if err != nil || s.language == nil {
		return &Findings{}, err
	}
	s.defaultInterpreter(s)
	survey, err := s.language.Survey(ctx, s.Source, lang.Exec(exec))
	for err != nil && ctx.Err() == nil && s.fallBack() {
		if again, retryErr := s.language.Survey(ctx, s.Source, lang.Exec(exec)); retryErr == nil {
			survey, err = again, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", script.Name, err)
	}
	found := &Findings{
		Language: s.language.Identity().Name, Interpreter: s.Interpreter, Launcher: s.launcher,
		Constants: mergeCandidates(survey.Constants), Env: sortedSet(survey.Env), Options: sortedSet(survey.Options),
	}
	for _, helper := range survey.Helpers {
		helper = lang.Absolute(helper, dir, "")
		matches, _ := fs.Glob(os.DirFS(path.Dir(helper)), path.Base(helper)) // a bad pattern may be a plain name
		for _, name := range append(matches, path.Base(helper)) {
			name = path.Join(path.Dir(helper), name)
			if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() && name != s.Path {
				found.Helpers = append(found.Helpers, name)
			}
		}
	}
	found.Helpers = sortedSet(found.Helpers)
	return found, nil
}

// mergeCandidates keeps, for each name, the first binding whose value is known.
func mergeCandidates(bindings []lang.Candidate) []Candidate {
	var merged []Candidate
	for _, b := range bindings {
		i := slices.IndexFunc(merged, func(c Candidate) bool { return c.Name == b.Name })
		if i < 0 {
			merged = append(merged, Candidate(b))
			continue
		}
		written := merged[i].Written || b.Written
		if merged[i].Value == "" && b.Value != "" {
			merged[i] = Candidate(b)
		}
		merged[i].Written = written
	}
	return merged
}

func sortedSet(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
