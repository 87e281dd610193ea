//go:build soak && linux

package main_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// TestSweep fails each of legate's own file operations in turn, with a full disk
// and with an I/O error. It uses no fence, so that all rests on legate's own files.
// SWEEP_FROM skips the operations before that one.
func TestSweep(t *testing.T) {
	need(t, "seccomp", "setsid")
	scenarios := map[string]func(*sweep){
		"restore": sweepRestore, "state": sweepState, "deploy": sweepDeploy, "rollback": sweepRollback,
		// The one unmet check of each of these gates wants an absence, which lost evidence would look like.
		"calls":  sweepRun("calls: {ssh: {empty: true}}"),
		"stdout": sweepRun("stdout: {not_contains: oops}"),
		"files":  sweepRun("files: {$STATE: {not_contains: oops}}"),
	}
	for _, errno := range []unix.Errno{unix.EIO, unix.ENOSPC} {
		for _, name := range slices.Sorted(maps.Keys(scenarios)) {
			t.Run(name+"/"+unix.ErrnoName(errno), func(t *testing.T) {
				s := &sweep{deploySoak: &deploySoak{soak: newSoak(t, "none")}}
				scenarios[name](s)
				s.failEach(errno, scenarios[name])
			})
		}
	}
}

// A sweep is a command, with the files that it works on.
type sweep struct {
	*deploySoak
	args  []string
	code  int                  // its exit code when nothing fails
	check func(code int) error // what else must hold once it has run
}

// failEach runs the command with its first operation failing, then its second, and so on.
// Where that does harm it keeps the files, and goes on with those that prepare makes.
func (s *sweep) failEach(errno unix.Errno, prepare func(*sweep)) {
	codes := map[int]int{}
	for n := fromEnvironment("SWEEP_FROM", 1); ; n++ {
		f, cmd := fault{n: n, errno: errno, dir: s.dir}, s.command(s.args...)
		if err := f.run(cmd); err != nil && !errors.As(err, new(*exec.ExitError)) {
			s.Fatal(err)
		}
		code, printed := cmd.ProcessState.ExitCode(), s.output.String()
		if f.hit == "" && code != s.code {
			s.Fatalf("with no fault legate exits %d:\n%s", code, printed)
		}
		if err := s.aftermath(code, printed); err != nil {
			s.keepEvidence(fmt.Errorf("operation %d failed (%s), and legate exited %d:\n%s\n%w", n, f.hit, code, printed, err))
			prepare(s)
		}
		if f.hit == "" {
			if s.Logf("%d operations; by exit code: %v", n-1, codes); codes[s.code] == n-1 {
				s.Error("no fault changed the command's exit code")
			}
			return
		}
		if codes[code]++; n%200 == 0 {
			s.Logf("at operation %d", n)
		}
	}
}

// aftermath runs recover, and returns what is wrong then.
func (s *sweep) aftermath(code int, printed string) error {
	if code < 0 || strings.Contains(printed, "goroutine ") {
		return errors.New("it crashed")
	}
	if code := s.legate(patience, "recover"); code != 0 {
		return fmt.Errorf("recover exits %d:\n%s", code, &s.output)
	}
	if err := s.lostOrLeft(); err != nil {
		return err
	}
	return s.check(code)
}

// neverPasses checks a gate that is red when nothing goes wrong.
func (s *sweep) neverPasses(code int) error {
	if code == 0 || strings.Contains(readText(s.dir+"/legate-report/report.yaml"), "verdict: pass") {
		return errors.New("a red gate passed")
	}
	return nil
}

func sweepRun(check string) func(*sweep) {
	return func(s *sweep) {
		s.write("subject.sh", "#!/bin/sh\nSTATE=$HOME/live/state\necho oops >>\"$STATE\"\nssh host\necho oops\n")
		s.write("legate.yaml", "subject: subject.sh\nrewrite: {STATE: {live: live/state, seed: live}}\nstubs: {ssh: {}}\nlegs: [{run: $SUBJECT, expect: {"+check+"}}]\n")
		s.args, s.code, s.check = []string{"run", "--fence", "none"}, 1, s.neverPasses
	}
}

func sweepRestore(s *sweep) {
	s.write("legate.yaml", soakProtection+"legs: [{run: $SUBJECT harm}]\n")
	s.args, s.code, s.check = []string{"run", "--fence", "none"}, 2, s.neverPasses
}

// With no layer the legs really change their state, which must be put back.
func sweepState(s *sweep) {
	s.write("legate.yaml", "subject: subject.sh\nstate: [live]\nlegs: [{run: $SUBJECT harm, linger: 0s}]\n")
	s.args, s.code, s.check = []string{"run", "--fence", "none", "--disposable"}, 0, s.passesWithAReport
}

func (s *sweep) passesWithAReport(code int) error {
	if code == 0 {
		if code := s.legate(patience, "verify", "legate-report"); code != 0 {
			return fmt.Errorf("it passed, and left no report that verifies:\n%s", &s.output)
		}
	}
	return nil
}

// targetFiles describes the target without its folders: a rollback that cannot
// remove an empty one warns of it, and stands.
func (s *sweep) targetFiles() string {
	return regexp.MustCompile(`(?m)^\S* d.*\n`).ReplaceAllString(s.describeTree("opt/app"), "")
}

// deployTwice deploys two versions, and returns the target's tree after each.
func (s *sweep) deployTwice() (trees [2]string) {
	s.write("legate.yaml", deploySoakManifest)
	for i := range trees {
		s.must(os.MkdirAll(fmt.Sprint(s.dir, "/src/lib/", i), 0o755))
		for _, name := range []string{"job.sh", "lib/a.sh", fmt.Sprint("lib/", i, "/b.sh")} {
			s.write("src/"+name, fmt.Sprintln("# version", i))
		}
		s.succeed("deploy", "--to", "opt/app")
		if i == 0 && os.Getuid() == 0 { // a file that is replaced must keep its owner
			s.must(os.Lchown(s.dir+"/opt/app/job.sh", ordinaryID, ordinaryID))
		}
		trees[i] = s.targetFiles()
	}
	return trees
}

func sweepDeploy(s *sweep) {
	trees := s.deployTwice()
	s.succeed("rollback", "--to", "opt/app")
	s.args, s.check = []string{"deploy", "--to", "opt/app"}, s.movesWhole(trees[0], trees[1], "rollback")
}

func sweepRollback(s *sweep) {
	trees := s.deployTwice()
	s.args, s.check = []string{"rollback", "--to", "opt/app"}, s.movesWhole(trees[1], trees[0], "deploy")
}

// movesWhole checks that the target is the version that the exit code says, and
// takes it back to the first with the command undo.
func (s *sweep) movesWhole(from, to, undo string) func(int) error {
	return func(code int) error {
		if code == 0 && s.targetFiles() != to {
			return fmt.Errorf("the target is not the new version:\n%s", s.targetFiles())
		} else if code == 0 {
			if code := s.legate(patience, undo, "--to", "opt/app"); code != 0 {
				return fmt.Errorf("%s then exits %d:\n%s", undo, code, &s.output)
			}
		}
		if tree := s.targetFiles(); tree != from {
			return fmt.Errorf("the target is not the old version:\n%s", tree)
		}
		return nil
	}
}
