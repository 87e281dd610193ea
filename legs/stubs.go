package legs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/scan"
)

// A Stub is a command that is recorded and not run.
type Stub struct {
	Name           string
	Exit           int
	Stdout, Stderr string
}

// stubScript uses only what the shell has built in: any other command may be a
// stub too. A call is one line and one write, so that calls cannot interleave.
const stubScript = `#!/bin/sh
IFS=' ' newline='
'
rest=$* line=
while case $rest in *"$newline"*) ;; *) false ;; esac; do
	line=$line${rest%%%%"$newline"*}'\n' rest=${rest#*"$newline"}
done
printf '%%s\n' "$line$rest" >>%s || exit 125
printf %%s %s
printf %%s %s >&2
exit %d
`

// A stubFolder holds the stubs and the record of their calls.
type stubFolder struct {
	dir   string
	stubs []Stub
}

func (f stubFolder) bin() string              { return f.dir + "/bin" }
func (f stubFolder) calls(name string) string { return f.dir + "/" + name + ".calls" }

func (f stubFolder) write() error {
	if len(f.stubs) == 0 {
		return nil
	}
	if strings.Contains(f.dir, ":") {
		return fmt.Errorf("stubs cannot go on PATH from %s: set TMPDIR to a folder with no colon in its name", f.dir)
	}
	if err := os.MkdirAll(f.bin(), 0o700); err != nil {
		return err
	}
	for _, s := range f.stubs {
		if s.Name != filepath.Base(s.Name) || s.Name == "sh" {
			return fmt.Errorf("%q cannot be a stub: name a command other than sh, with no folder", s.Name)
		}
		script := fmt.Sprintf(stubScript, scan.Quote(f.calls(s.Name)), scan.Quote(s.Stdout), scan.Quote(s.Stderr), s.Exit)
		if err := errors.Join(os.WriteFile(f.bin()+"/"+s.Name, []byte(script), 0o500), os.WriteFile(f.calls(s.Name), nil, 0o600)); err != nil {
			return err
		}
	}
	_, err := f.collect()
	return err
}

// collect returns the calls since it was last asked. A stub or a record that
// is gone is an error: the real command may have run, or a call gone unseen.
func (f stubFolder) collect() (map[string][]byte, error) {
	var calls map[string][]byte
	for _, s := range f.stubs {
		lines, err := os.ReadFile(f.calls(s.Name))
		if err == nil {
			// A shell passes over what it may not execute, and goes on down PATH.
			err = unix.Access(f.bin()+"/"+s.Name, unix.X_OK)
		}
		if err == nil && len(lines) > 0 {
			if calls == nil {
				calls = map[string][]byte{}
			}
			calls[s.Name], err = lines, os.Truncate(f.calls(s.Name), 0)
		}
		if err != nil {
			return nil, fmt.Errorf("the stub %s does not work (did a leg damage it, or is TMPDIR mounted noexec?): %w", s.Name, err)
		}
	}
	return calls, nil
}

// covers puts each stub over the real command, wherever a script might call it.
// A link is covered itself: its target may serve other commands.
func (f stubFolder) covers(path string) []fence.Cover {
	if len(f.stubs) == 0 {
		return nil
	}
	var folders []string
	for _, dir := range append(filepath.SplitList(path), "/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin") {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil && filepath.IsAbs(resolved) && !slices.Contains(folders, resolved) {
			folders = append(folders, resolved)
		}
	}
	var covers []fence.Cover
	for _, s := range f.stubs {
		for _, dir := range folders {
			if info, err := os.Lstat(dir + "/" + s.Name); err == nil && info.Mode().Type()&^fs.ModeSymlink == 0 {
				covers = append(covers, fence.Cover{At: dir + "/" + s.Name, From: f.bin() + "/" + s.Name})
			}
		}
	}
	return covers
}
