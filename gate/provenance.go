package gate

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/legate-ci/legate/gate/internal/capture"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
)

// environment is what is known of a run's surroundings without asking anyone.
func (g *Gate) environment(opts Options) reports.Environment {
	env := reports.Environment{Legate: opts.Version, OS: runtime.GOOS, Arch: runtime.GOARCH, Dir: g.manifest.Dir}
	for _, entry := range g.inherited {
		name, _, _ := strings.Cut(entry, "=")
		env.Inherited = append(env.Inherited, name)
	}
	env.Inherited = slices.Compact(slices.Sorted(slices.Values(slices.Concat(env.Inherited, g.manifest.OuterEnv))))
	return env
}

// startProvenance asks the interpreter and git about themselves while the run
// goes on, and returns the way to the answers. What cannot be learned is left out.
func (r *run) startProvenance(ctx context.Context, s *subject) func() reports.Environment {
	env, ask := r.report.Environment, r.helper(s)
	firstLine := func(argv ...string) string {
		stdout, _, exit, err := ask(ctx, argv, nil)
		if err != nil || exit != 0 {
			return ""
		}
		line, _, _ := strings.Cut(strings.TrimSpace(string(stdout)), "\n")
		return line
	}
	var asking sync.WaitGroup
	if interpreter := s.program.Interpreter(); interpreter != "" {
		env.Interpreter = legs.Locate(interpreter, r.manifest.Dir)
		// The POSIX shell has no option that tells its version.
		if name := filepath.Base(interpreter); name != "sh" && name != "dash" {
			asking.Go(func() { env.InterpreterVersion = firstLine(interpreter, "--version") })
		}
	}
	if inRepository(r.manifest.Dir) {
		asking.Go(func() { env.GitCommit = firstLine("git", "rev-parse", "--verify", "--quiet", "HEAD") })
	}
	return func() reports.Environment {
		asking.Wait()
		return env
	}
}

func inRepository(dir string) bool {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			return err == nil
		}
	}
}

// inputs lists the files, other than the manifest and the subject, that a result depends on.
func (g *Gate) inputs(data []capture.File) (inputs []reports.Input, err error) {
	add := func(kind reports.InputKind, paths []string) {
		for _, path := range paths {
			name, _ := filepath.Rel(g.manifest.Dir, path) // both are absolute
			digest, failed := digestTree(watch.Resolve(path))
			if failed != nil {
				err = errors.Join(err, fmt.Errorf("cannot read the %s %s: %w", kind, name, failed))
			}
			inputs = append(inputs, reports.Input{Kind: kind, Path: name, SHA256: digest})
		}
	}
	add(reports.InputGolden, g.manifest.Goldens())
	add(reports.InputSeed, g.manifest.Seeds())
	for _, f := range data {
		name, _ := filepath.Rel(g.manifest.Dir, filepath.Join(g.manifest.Subject.Root, f.Name))
		inputs = append(inputs, reports.Input{Kind: reports.InputData, Path: name, SHA256: f.SHA256})
	}
	return inputs, err
}

// digestTree is a file's SHA-256, or for a folder that of its names and their
// digests. It is empty for what does not exist.
func digestTree(path string) (string, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	digest := sha256.New()
	if info.Mode()&fs.ModeSymlink != 0 {
		// A seed may hold what a link leads to, so a file's bytes count too.
		target, _ := os.Readlink(path)
		fmt.Fprintf(digest, "link %q ", target)
		if info, err = os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return hex.EncodeToString(digest.Sum(nil)), nil
		}
	}
	switch {
	case info.IsDir():
		var entries []fs.DirEntry
		entries, err = os.ReadDir(path)
		for _, entry := range entries {
			below, failed := digestTree(filepath.Join(path, entry.Name()))
			fmt.Fprintf(digest, "%q %t %s\n", entry.Name(), entry.IsDir(), below)
			err = errors.Join(err, failed)
		}
	case info.Mode().IsRegular():
		var f *os.File
		if f, err = os.Open(path); err == nil {
			defer f.Close()
			_, err = io.Copy(digest, f)
		}
	}
	return hex.EncodeToString(digest.Sum(nil)), err
}

// recheckInputs makes sure that the report's digests are of the files that legs
// were checked against. After --update, it takes the new ones.
func (r *run) recheckInputs() error {
	now, err := r.inputs(r.candidate.Data)
	for i, input := range now {
		if r.opts.Update && input.Kind == reports.InputGolden {
			r.report.Inputs[i] = input
		} else if input != r.report.Inputs[i] && err == nil {
			err = problemf("keep legs from writing it, and run the gate again", "the %s %s changed during the run", input.Kind, input.Path)
		}
	}
	return err
}
