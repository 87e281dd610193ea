// Package subject captures the script under test, and works out its rewrite.
package subject

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/capture"
	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/rewrite"
	"github.com/legate-ci/legate/watch/files"
)

// A Subject is a captured script. It does not change once it is prepared.
type Subject struct {
	*capture.Capture
	// Lent holds data files that it has from the candidate, for lack of its own.
	Lent []capture.File
	// Aliases are other scripts that legs name, and that this one stands in for.
	Aliases []Alias
	// Program is its rewrite, and nil until [Subject.Prepare] has succeeded.
	Program *rewrite.Program
}

// An Alias is a script's path, and the root of the files that travel with it.
type Alias struct{ Path, Root string }

// Path is where the original is.
func (s *Subject) Path() string { return filepath.Join(s.Root, s.Main) }

// Holds reports whether path is the original or one of its includes.
func (s *Subject) Holds(path string) bool {
	return path == s.Path() || slices.ContainsFunc(s.Files, func(f capture.File) bool { return f.Path == path })
}

// otherState tells the state that must not be deployed with the subject: all but that which the subject itself lies in.
func otherState(g *config.Gate) func(string) bool {
	own, _ := g.State.Covers(g.Manifest.Subject.Path)
	return func(path string) bool {
		state, covered := g.State.Covers(path)
		return covered && state != own
	}
}

// allReports returns the folder of a call's many reports, if dir is that of one of them, and otherwise "".
func allReports(dir string) string {
	parent := filepath.Dir(dir)
	isDir := func(report string) bool { return filepath.Dir(report) == filepath.Clean(dir) }
	if dir == "" || !slices.ContainsFunc(reports.Standing(parent), isDir) {
		return ""
	}
	return parent
}

// Take captures the manifest's subject, or the one at path in its place. A folder
// stands for the root of such a subject. A refusal is a [problem.Refused].
func Take(g *config.Gate, opts config.Options, path string, withData bool) (*Subject, error) {
	declared := g.Manifest.Subject
	request := capture.Request{
		Subject: declared.Path, Root: declared.Root, ManifestDir: g.Manifest.Dir, Include: declared.Include, SkipTrust: opts.NoTrustCheck,
		Protected: g.IsProtected, DataOnly: otherState(g),
	}
	if withData {
		request.Data = declared.Data
	}
	// Reports are no part of a subject, wherever this run's own go.
	for _, dir := range []string{allReports(opts.ReportDir), opts.ReportDir, "legate-report", g.Manifest.Dir + "/legate-report"} {
		if dir = config.Absolute(dir); dir != "" && !files.Within(declared.Path, dir) {
			request.Exclude = append(request.Exclude, dir)
		}
	}
	var aliases []Alias
	if path != "" {
		name, err := filepath.Rel(declared.Root, declared.Path)
		if err != nil {
			return nil, err
		}
		request.Subject = config.Absolute(path)
		if info, err := os.Stat(request.Subject); err == nil && info.IsDir() {
			request.Subject = filepath.Join(request.Subject, name)
		}
		request.Root = request.Subject
		for range strings.SplitSeq(name, "/") {
			request.Root = filepath.Dir(request.Root)
		}
		aliases = []Alias{{filepath.Clean(declared.Path), files.Resolve(declared.Root)}}
	}
	taken, err := capture.Take(request)
	if err != nil {
		return nil, AsRefusal(err)
	}
	return &Subject{Capture: taken, Aliases: aliases}, nil
}

// TakeDeployed captures the subject given to --against. A deployment holds no
// data files, so where they are missing it is lent the candidate's.
func TakeDeployed(g *config.Gate, opts config.Options, candidate *Subject) (*Subject, error) {
	s, err := Take(g, opts, opts.Against, true)
	if err != nil || len(s.Data) == 0 {
		if s, err = Take(g, opts, opts.Against, false); err != nil {
			return nil, err
		}
		s.Lent = slices.DeleteFunc(slices.Clone(candidate.Data), func(data capture.File) bool {
			return slices.ContainsFunc(s.Files, func(f capture.File) bool { return f.Name == data.Name })
		})
	}
	if opts.Subject != "" {
		s.Aliases = append(s.Aliases, Alias{candidate.Path(), candidate.Root})
	}
	return s, nil
}

// AsRefusal turns a capture's error into a [problem.Refused] if a safety rule caused it.
func AsRefusal(err error) error {
	var refusals problem.Refused
	var untrusted *capture.UntrustedError
	if errors.As(err, &untrusted) {
		for _, path := range untrusted.Paths {
			refusals = append(refusals, reports.Refusal{
				Reason: reports.ReasonUntrusted, Path: path,
				Message: "any user of this host may write " + path + ", and so choose what is gated",
				Hint:    "run " + untrusted.Chmod() + ", or pass --no-trust-check, which the report records",
			})
		}
	}
	var failed *capture.Error
	if errors.As(err, &failed) {
		for _, f := range failed.Failures {
			refusals = append(refusals, reports.Refusal{Reason: reports.ReasonCaptureFailed, Path: f.Path, Kind: string(f.Kind), Message: f.Message()})
		}
	}
	if refusals == nil {
		return err
	}
	return refusals
}
