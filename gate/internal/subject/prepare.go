package subject

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/capture"
	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/rewrite"
)

// Prepare works out the rewrite, and checks it for the sandbox at the given path.
// A subject that cannot be rewritten gives a [problem.Refused].
func (s *Subject) Prepare(ctx context.Context, g *config.Gate, sandbox string) (err error) {
	m := g.Manifest
	source := rewrite.Subject{
		Root: s.Root, Main: s.Main, Files: sources(s.Files), Data: sources(slices.Concat(s.Data, s.Lent)),
		Module: m.Subject.Module, Language: m.Subject.Language,
	}
	if len(m.Subject.Interpreter) > 0 {
		source.Interpreter = m.Subject.Interpreter[0]
	}
	if len(s.Aliases) > 0 {
		source.Replaces = s.Aliases[0].Path
	}
	for _, a := range s.Aliases {
		if a.Root != s.Root {
			source.Aliases = append(source.Aliases, a.Root)
		}
	}
	var constants []rewrite.Constant
	for _, c := range m.Rewrite {
		constant := rewrite.Constant{Name: c.Name, Live: c.Live, Seed: c.SeedPath, Except: c.Except}
		if c.SeedLive {
			constant.Seed = rewrite.SeedLive
		}
		constants = append(constants, constant)
	}
	s.Program, err = rewrite.Prepare(ctx, source, constants, sandbox, s.Exec(g, sandbox))

	var problems rewrite.Problems
	if !errors.As(err, &problems) {
		return err
	}
	here, _ := os.Getwd() // without one, paths stay absolute
	var refusals problem.Refused
	for _, p := range problems {
		file := filepath.Join(s.Root, p.File)
		refusals = append(refusals, reports.Refusal{Reason: reports.Reason(p.Reason), Path: file, File: config.Relative(here, file), Line: p.Line, Message: p.Message})
	}
	return refusals
}

func sources(files []capture.File) []rewrite.File {
	out := make([]rewrite.File, len(files))
	for i, f := range files {
		out[i] = rewrite.File{Name: f.Name, Data: f.Bytes(), Mode: f.Mode}
	}
	return out
}

// Exec returns the way to run a parser or git for the subject. It finds the
// interpreter that legs would find.
func (s *Subject) Exec(g *config.Gate, sandbox string) rewrite.Exec {
	rules := legs.Rules{Protected: g.Protected, Dir: g.Manifest.Dir, Subject: legs.Subject{Original: s.Path()}}
	env := s.Env(g, sandbox)
	return func(ctx context.Context, argv []string, stdin []byte) ([]byte, []byte, int, error) {
		return rules.Ask(ctx, argv, env, stdin)
	}
}

// Env is what legs inherit, and those of the manifest's variables that decide which programs they find.
func (s *Subject) Env(g *config.Gate, sandbox string) []string {
	env := slices.Clone(g.Inherited)
	for _, entry := range g.FileEnv {
		if name, _, _ := strings.Cut(entry, "="); findsPrograms(name) {
			env = append(env, entry)
		}
	}
	for _, v := range (manifest.Leg{}).Expand(g.Manifest.Vars(s.Path(), sandbox, nil)).Env {
		if findsPrograms(v.Name) {
			env = append(env, v.Name+"="+v.Value)
		}
	}
	return env
}

func findsPrograms(variable string) bool {
	return variable == "PATH" || strings.HasSuffix(variable, "_VERSION")
}
