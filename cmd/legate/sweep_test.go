//go:build soak && linux

package main_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// TestSweep fails each of legate's own file operations in turn, with a full disk
// and with an I/O error. It uses no fence, so that all rests on legate's own files.
func TestSweep(t *testing.T) {
	need(t, "seccomp", "setsid")
	for _, errno := range []unix.Errno{unix.ENOSPC, unix.EIO} {
		for name, scenario := range map[string]func(sweep){
			"run": sweepRun, "restore": sweepRestore, "state": sweepState, "deploy": sweepDeploy, "rollback": sweepRollback,
		} {
			t.Run(name+"/"+unix.ErrnoName(errno), func(t *testing.T) {
				scenario(sweep{&deploySoak{soak: newSoak(t, "none")}, errno})
			})
		}
	}
}

type sweep struct {
	*deploySoak
	errno unix.Errno
}

// each runs a command with its first operation failing, then its second, and so on.
// After each it runs recover, makes sure that the live files are whole, and calls check.
func (s sweep) each(check func(code int) error, args ...string) {
	for n := 1; ; n++ {
		f, cmd := fault{n: n, errno: s.errno, dir: s.dir}, s.command(args...)
		if err := f.run(cmd); err != nil && !errors.As(err, new(*exec.ExitError)) {
			s.Fatal(err)
		}
		code := cmd.ProcessState.ExitCode()
		when := fmt.Sprintf("operation %d failed (%s), and legate exited %d:\n%s\n", n, f.hit, code, &s.output)
		if _, code := s.legate(time.Minute, "recover"); code != 0 {
			s.Fatalf("%srecover exits %d:\n%s", when, code, &s.output)
		}
		s.verify(when)
		if err := check(code); err != nil || strings.Contains(when, "goroutine ") {
			s.Fatalf("%s%v", when, err)
		}
		if f.hit == "" {
			if s.Logf("%d operations", n-1); n < 10 {
				s.Error("the command made hardly any operation that could be failed")
			}
			return
		}
	}
}

func (s sweep) write(name, text string) { s.must(os.WriteFile(s.dir+"/"+name, []byte(text), 0o755)) }

// neverPasses checks a gate that is red when nothing goes wrong.
func (s sweep) neverPasses(code int) error {
	if code == 0 || strings.Contains(readText(s.dir+"/legate-report/report.yaml"), "verdict: pass") {
		return errors.New("a red gate passed")
	}
	return nil
}

// The gate's one unmet check wants an absence, which lost evidence would look like.
func sweepRun(s sweep) {
	s.write("subject.sh", "#!/bin/sh\nSTATE=$HOME/live/state\necho oops >>\"$STATE\"\nssh host\necho oops\n")
	for _, check := range []string{"calls: {ssh: {empty: true}}", "stdout: {not_contains: oops}", "files: {$STATE: {not_contains: oops}}"} {
		s.write("legate.yaml", "subject: subject.sh\nrewrite: {STATE: {live: live/state, seed: live}}\nstubs: {ssh: {}}\nlegs: [{run: $SUBJECT, expect: {"+check+"}}]\n")
		s.each(s.neverPasses, "run", "--fence", "none")
	}
}

func sweepRestore(s sweep) {
	s.write("legate.yaml", strings.Split(soakManifest, "legs:")[0]+"legs: [{run: $SUBJECT harm}]\n")
	s.each(s.neverPasses, "run", "--fence", "none")
}

// With no layer the legs really change their state, which must be put back.
func sweepState(s sweep) {
	s.write("legate.yaml", "subject: subject.sh\nstate: [live]\nlegs: [{run: $SUBJECT harm, linger: 0s}]\n")
	s.each(s.passesWithAReport, "run", "--fence", "none", "--disposable")
}

func (s sweep) passesWithAReport(code int) error {
	if code == 0 {
		if _, code := s.legate(time.Minute, "verify", "legate-report"); code != 0 {
			return fmt.Errorf("it passed, and left no report that verifies:\n%s", &s.output)
		}
	}
	return nil
}

// targetFiles describes the target without its folders: a rollback that cannot
// remove an empty one warns of it, and stands.
func (s sweep) targetFiles() string {
	return regexp.MustCompile(`(?m)^\S* d.*\n`).ReplaceAllString(s.describeTree("opt/app"), "")
}

// deployTwice deploys two versions, and returns the target's tree after each.
func (s sweep) deployTwice() (trees [2]string) {
	s.write("legate.yaml", deploySoakManifest)
	for i := range trees {
		s.must(os.MkdirAll(fmt.Sprint(s.dir, "/src/lib/", i), 0o755))
		for _, name := range []string{"job.sh", "lib/a.sh", fmt.Sprint("lib/", i, "/b.sh")} {
			s.write("src/"+name, fmt.Sprintln("# version", i))
		}
		s.succeed("deploy", "--to", "opt/app")
		trees[i] = s.targetFiles()
	}
	return trees
}

func sweepDeploy(s sweep) {
	trees := s.deployTwice()
	s.succeed("rollback", "--to", "opt/app")
	s.each(s.movesWhole(trees[0], trees[1], "rollback"), "deploy", "--to", "opt/app")
}

func sweepRollback(s sweep) {
	trees := s.deployTwice()
	s.each(s.movesWhole(trees[1], trees[0], "deploy"), "rollback", "--to", "opt/app")
}

// movesWhole checks that the target is the version that the exit code says, and
// takes it back to the first with the command undo.
func (s sweep) movesWhole(from, to, undo string) func(int) error {
	return func(code int) error {
		if code == 0 && s.targetFiles() != to {
			return fmt.Errorf("the target is not the new version:\n%s", s.targetFiles())
		} else if code == 0 {
			s.succeed(undo, "--to", "opt/app")
		}
		if tree := s.targetFiles(); tree != from {
			return fmt.Errorf("the target is not the old version:\n%s", tree)
		}
		return nil
	}
}
