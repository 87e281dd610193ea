// Package provenance finds what a result depends on beside the manifest and the
// subject: the surroundings of the run, and its input files.
package provenance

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
	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/rewrite"
	"github.com/legate-ci/legate/watch/files"
)

// Environment is what is known of a run's surroundings without asking anyone.
func Environment(g *config.Gate, version string) reports.Environment {
	env := reports.Environment{Legate: version, OS: runtime.GOOS, Arch: runtime.GOARCH, Dir: g.Manifest.Dir}
	for _, entry := range g.Inherited {
		name, _, _ := strings.Cut(entry, "=")
		env.Inherited = append(env.Inherited, name)
	}
	env.Inherited = slices.Compact(slices.Sorted(slices.Values(slices.Concat(env.Inherited, g.Manifest.OuterEnv))))
	return env
}

// An Inquiry asks the interpreter and git about themselves while a run goes on.
type Inquiry struct {
	asking sync.WaitGroup
	env    reports.Environment
}

// Ask starts an inquiry that completes env. What cannot be learned is left out.
func Ask(ctx context.Context, env reports.Environment, interpreter string, exec rewrite.Exec) *Inquiry {
	q := &Inquiry{env: env}
	firstLine := func(argv ...string) string {
		stdout, _, exit, err := exec(ctx, argv, nil)
		if err != nil || exit != 0 {
			return ""
		}
		line, _, _ := strings.Cut(strings.TrimSpace(string(stdout)), "\n")
		return line
	}
	if interpreter != "" {
		q.env.Interpreter = legs.Locate(interpreter, env.Dir)
		// The POSIX shell has no option that tells its version.
		if name := filepath.Base(interpreter); name != "sh" && name != "dash" {
			q.asking.Go(func() { q.env.InterpreterVersion = firstLine(interpreter, "--version") })
		}
	}
	if inRepository(env.Dir) {
		q.asking.Go(func() { q.env.GitCommit = firstLine("git", "rev-parse", "--verify", "--quiet", "HEAD") })
	}
	return q
}

// Wait returns the answers.
func (q *Inquiry) Wait() reports.Environment {
	q.asking.Wait()
	return q.env
}

func inRepository(dir string) bool {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			return err == nil
		}
	}
}

// Inputs lists the files, other than the manifest and the subject, that a result depends on.
func Inputs(g *config.Gate, data []capture.File) (inputs []reports.Input, err error) {
	add := func(kind reports.InputKind, paths []string) {
		for _, path := range paths {
			name, _ := filepath.Rel(g.Manifest.Dir, path) // both are absolute
			digest, failed := DigestTree(files.Resolve(path))
			if failed != nil {
				err = errors.Join(err, fmt.Errorf("cannot read the %s %s: %w", kind, name, failed))
			}
			inputs = append(inputs, reports.Input{Kind: kind, Path: name, SHA256: digest})
		}
	}
	add(reports.InputGolden, g.Manifest.Goldens())
	add(reports.InputSeed, g.Manifest.Seeds())
	for _, f := range data {
		name, _ := filepath.Rel(g.Manifest.Dir, filepath.Join(g.Manifest.Subject.Root, f.Name))
		inputs = append(inputs, reports.Input{Kind: reports.InputData, Path: name, SHA256: f.SHA256})
	}
	return inputs, err
}

// DigestTree is a file's SHA-256, or for a folder that of its names and their
// digests. It is empty for what does not exist.
func DigestTree(path string) (string, error) {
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
			below, failed := DigestTree(filepath.Join(path, entry.Name()))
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

// Recheck makes sure that the digests in inputs are of the files that legs
// were checked against. After --update, it puts the golden files' new ones in.
func Recheck(g *config.Gate, inputs []reports.Input, data []capture.File, update bool) error {
	now, err := Inputs(g, data)
	for i, input := range now {
		if update && input.Kind == reports.InputGolden {
			inputs[i] = input
		} else if input != inputs[i] && err == nil {
			err = problem.New("keep legs from writing it, and run the gate again", "the %s %s changed during the run", input.Kind, input.Path)
		}
	}
	return err
}
