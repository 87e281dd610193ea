package legs_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/legate-ci/legate/legs"
)

// open starts a runner on the routing project. The suites of the command hold
// CI to every fence that its kernel has, so a missing one only skips here.
func open(t *testing.T, fence legs.Fence, adjust ...func(*legs.Config)) (*legs.Runner, legs.Config) {
	rules := project(t, "app")
	scratch, err := legs.NewScratch(t.TempDir(), false)
	must(t, err, scratch.Create())
	t.Cleanup(func() { must(t, scratch.Remove()) })
	room := scratch.Room("room")
	rules.Sandbox, rules.TempDir, rules.CacheDir = room, room, room
	config := legs.Config{Rules: *rules, Fence: fence, Scratch: scratch, Room: "room"}
	for _, change := range adjust {
		change(&config)
	}
	runner, err := legs.Open(config)
	var absent *legs.FenceError
	if errors.As(err, &absent) {
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(func() { must(t, runner.Close()) })
	return runner, config
}

func eachFence(t *testing.T, test func(*testing.T, legs.Fence)) {
	for _, fence := range legs.Fences() {
		t.Run(string(fence), func(t *testing.T) { test(t, fence) })
	}
}

// sh runs a script from standard input, which the rules do not read.
func sh(t *testing.T, runner *legs.Runner, script string) (legs.Result, string) {
	t.Helper()
	var out bytes.Buffer
	result, err := runner.Run(t.Context(), legs.Leg{Argv: []string{"sh", "-e"}, Stdin: script}, &out, &out)
	must(t, err)
	return result, out.String()
}

func TestTheRunnerAppliesTheRulesItself(t *testing.T) {
	runner, config := open(t, legs.None)
	_, err := runner.Run(t.Context(), legs.Leg{Shell: "echo ran >marker; echo x >state"}, io.Discard, io.Discard)
	if got := verdict(legs.Launch{}, err); got != legs.NamesProtected {
		t.Errorf("a leg: got %s", got)
	}
	_, _, _, err = config.Ask(t.Context(), []string{"sh", "-c", "echo ran >marker; echo x >state"}, nil, nil)
	if got := verdict(legs.Launch{}, err); got != legs.NamesProtected {
		t.Errorf("a helper: got %s", got)
	}
	if _, _, _, err = config.Ask(t.Context(), []string{"sh", "bin/collect.py"}, nil, nil); err == nil {
		t.Error("a helper ran the subject")
	}
	if _, err := os.Stat(config.Dir + "/marker"); err == nil {
		t.Error("a refused process started")
	}
}

func TestTheRulesSeeWhatEarlierLegsMade(t *testing.T) {
	for _, fence := range []legs.Fence{legs.Shadow, legs.None} {
		runner, _ := open(t, fence)
		sh(t, runner, "ln -s data later; echo --pin >later.txt")
		for arg, want := range map[string]string{"later/held/new": legs.NamesProtected, "@later.txt": legs.RefusedFlag, "later/other": "tool"} {
			result, err := runner.Run(t.Context(), legs.Leg{Argv: []string{"true", arg}}, io.Discard, io.Discard)
			if got := verdict(result.Launch, err); got != want {
				t.Errorf("under %s, %s: got %s, want %s", fence, arg, got, want)
			}
		}
	}
}

func TestEndings(t *testing.T) {
	eachFence(t, func(t *testing.T, fence legs.Fence) {
		runner, _ := open(t, fence)
		if result, out := sh(t, runner, "echo hi; exit 7"); result.Exit != 7 || out != "hi\n" {
			t.Errorf("exit: %+v %q", result, out)
		}
		if result, _ := sh(t, runner, "kill -TERM $$"); result.Exit != -1 || result.Signal.String() != "terminated" {
			t.Errorf("signal: %+v", result)
		}
		if result, out := sh(t, runner, "sleep 600 & sleep 600 & echo left"); result.Exit != 0 || result.Killed != 2 || out != "left\n" {
			t.Errorf("children holding the pipes: %+v %q", result, out)
		}
		result, err := runner.Run(t.Context(), legs.Leg{Argv: []string{"sleep", "600"}, Timeout: 10 * time.Millisecond}, io.Discard, io.Discard)
		if err != nil || !result.TimedOut || result.Killed != 0 {
			t.Errorf("timeout: %+v %v", result, err)
		}
		if _, err := runner.Run(t.Context(), legs.Leg{Argv: []string{"no-such-command"}}, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), "not found") {
			t.Errorf("missing command: %v", err)
		}
		big := strings.Repeat("0123456789", 100_000)
		var out bytes.Buffer
		if _, err := runner.Run(t.Context(), legs.Leg{Argv: []string{"cat"}, Stdin: big}, &out, io.Discard); err != nil || out.String() != big {
			t.Errorf("more than a pipe holds: %d bytes, %v", out.Len(), err)
		}
	})
}

type onWrite func() error

func (f onWrite) Write(p []byte) (int, error) { return len(p), f() }

func TestALegCanBeStopped(t *testing.T) {
	runner, _ := open(t, legs.None)
	cause := errors.New("enough")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	if _, err := runner.Run(ctx, legs.Leg{Argv: []string{"yes"}}, onWrite(func() error { cancel(cause); return nil }), io.Discard); !errors.Is(err, cause) {
		t.Errorf("by its context: %v", err)
	}
	if _, err := runner.Run(t.Context(), legs.Leg{Argv: []string{"yes"}}, onWrite(func() error { return cause }), io.Discard); !errors.Is(err, cause) {
		t.Errorf("by its writer: %v", err)
	}
	if _, err := runner.Run(t.Context(), legs.Leg{Argv: []string{"cat", "/dev/zero"}}, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), "256 MiB") {
		t.Errorf("by the limit: %v", err)
	}
	if result, _ := sh(t, runner, "true"); result.Exit != 0 {
		t.Errorf("the next leg: %+v", result)
	}
}

func TestShadowListsEachLegsOwnWrites(t *testing.T) {
	runner, config := open(t, legs.Shadow)
	for _, c := range []struct{ script, want string }{
		{"cat state args.txt; echo x >$TMPDIR/real", ""},
		{"echo 1 >new", "created new"},
		{"echo 2 >new", "modified new"},
		{"chmod 600 new", "metadata new"},
		{"rm new", "deleted new"},
		{": >gone; rm gone", "touched ."},
		{": <>args.txt", "touched args.txt"},
		{"touch -d 2001-01-01 deeper.txt bin", "metadata bin, metadata deeper.txt"},
		{"mv nested.txt moved", "created moved, deleted nested.txt"},
		{"rm -r data/held; mkdir data/held; : >data/held/b", "created data/held/b, deleted data/held/pinned"},
		{"rm -r data", "deleted data, deleted data/held, deleted data/held/b, deleted data/snapshot.json"},
		{"mkdir data; : >data/snapshot.json; chmod 0 data", "created data, created data/snapshot.json"},
		{"rm soft; : >soft", "modified soft"},
	} {
		result, out := sh(t, runner, c.script)
		var got []string
		for _, w := range result.Writes {
			name, _ := filepath.Rel(config.Dir, w.Path)
			got = append(got, w.Change+" "+name)
		}
		if diff := cmp.Diff(c.want, strings.Join(got, ", ")); diff != "" || result.Exit != 0 {
			t.Errorf("%s: exit %d %s\n%s", c.script, result.Exit, out, diff)
		}
	}
	if _, err := fs.Stat(runner.Files(), config.Dir[1:]+"/moved"); err != nil {
		t.Errorf("the view lacks a leg's file: %v", err)
	}
	if live, err := os.ReadFile(config.Dir + "/data/snapshot.json"); string(live) != "live" {
		t.Errorf("the real file holds %q, %v", live, err)
	}
}

func TestEnvironmentIsAnAllowList(t *testing.T) {
	for _, name := range []string{"STATE_FILE", "ASKED_FOR", "LC_TIME", "PYTHONSTARTUP", "BASH_ENV", "GIT_DIR"} {
		t.Setenv(name, "C")
	}
	runner, _ := open(t, legs.None, func(c *legs.Config) { c.Inherited = legs.Inherited([]string{"ASKED_FOR"}) })
	_, out := sh(t, runner, "env")
	for name, want := range map[string]bool{"STATE_FILE": false, "PYTHONSTARTUP": false, "BASH_ENV": false, "GIT_DIR": false, "ASKED_FOR": true, "LC_TIME": true} {
		if got := slices.Contains(strings.Split(out, "\n"), name+"=C"); got != want {
			t.Errorf("%s arrived: %t", name, got)
		}
	}
}

func TestStubsRecordEachLegsCalls(t *testing.T) {
	eachFence(t, func(t *testing.T, fence legs.Fence) {
		runner, _ := open(t, fence, func(c *legs.Config) {
			c.Stubs = []legs.Stub{{Name: "uname", Exit: 3, Stdout: "it's $(text) %s\\n"}}
		})
		result, out := sh(t, runner, "uname -a 'two\nlines' || uname || echo \" $?\"")
		if want := "it's $(text) %s\\nit's $(text) %s\\n 3\n"; out != want || string(result.Calls["uname"]) != "-a two\\nlines\n\n" {
			t.Errorf("printed %q, recorded %q", out, result.Calls["uname"])
		}
		result, _ = sh(t, runner, "PATH=/usr/bin:/bin; uname -s")
		if stubbed := len(result.Calls["uname"]) > 0; stubbed != (fence == legs.Shadow) {
			t.Errorf("called at its real path, recorded %q", result.Calls["uname"])
		}
		if _, err := runner.Run(t.Context(), legs.Leg{Shell: `chmod a-x "$(command -v uname)"`}, io.Discard, io.Discard); err == nil {
			t.Error("a stub that a shell would pass over went unnoticed")
		}
	})
}

func TestSweepTakesOnlyDeadRunsFolders(t *testing.T) {
	parent := t.TempDir()
	living, err := legs.NewScratch(parent, false)
	must(t, err, living.Create())
	kept, err := legs.NewScratch(parent, true)
	must(t, err, kept.Create(), kept.Remove())
	dead := parent + "/legate-0123456789abcdef"
	write(t, dead+"/room/locked/file", "")
	write(t, parent+"/legate-notes/file", "")
	must(t, os.Chmod(dead+"/room/locked", 0))

	removed, err := legs.Sweep(parent)
	left, _ := os.ReadDir(parent)
	if err != nil || !slices.Equal(removed, []string{dead}) || len(left) != 3 {
		t.Errorf("removed %v, left %v, %v", removed, left, err)
	}
	must(t, living.Remove())
}
