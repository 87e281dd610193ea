//go:build soak && linux

package main_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	diff "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/sys/unix"
)

// The subject harms its live files in every way that its fence lets it, by a
// path that no argument shows, and leaves a daemon that goes on doing so.
const soakSubject = `#!/bin/sh
STATE=$HOME/live/state
echo fresh >"$STATE"
[ "$1" = harm ] || exit 0
cd "$HOME/live" || exit
setsid sh -c 'while :; do chmod 604 state; echo daemon >>tree/a; sleep 0.05; done' 2>/dev/null &
chmod 700 tree
echo overwritten >state
rm -r tree/deep
echo new >tree/new
echo through >>link
echo through >>tree/out
rm link && echo plain >link
mv tree/b tree/c
`

const soakProtection = `subject: subject.sh
rewrite:
  STATE: {live: live/state, seed: live}
protect: [live/tree, live/link]
defaults: {linger: 0s}
`

// A soak is a scratch folder in which legate is killed or made to fail. What is
// under live is protected, and what is under data is state.
type soak struct {
	*testing.T
	dir, fence, mounts string
	before             map[string]treeStamp // of live and data
	ownNetwork         bool
	cgroups            []string // the test's own, if it has any
	failures           int
	output             bytes.Buffer
}

func newSoak(t *testing.T, fence string) *soak {
	s := &soak{T: t, fence: fence, ownNetwork: isolate(t)}
	s.mounts = readText("/proc/thread-self/mountinfo")
	s.makeFolder()
	t.Cleanup(func() { _ = os.RemoveAll(s.dir) })
	return s
}

// isolate gives the calling test, if it is root's, mounts of its own and a network
// with only loopback. Every mount and socket that appears there is then legate's.
func isolate(t *testing.T) bool {
	runtime.LockOSThread() // for good, so that the thread ends with the test
	if err := unix.Unshare(unix.CLONE_NEWNS | unix.CLONE_NEWNET); err != nil {
		t.Logf("sockets are not counted, since the test cannot have a network of its own: %v", err)
		return false
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	loopback, _ := unix.NewIfreq("lo")
	loopback.SetUint16(unix.IFF_UP)
	err = errors.Join(err, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback), unix.Close(socket), unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	if err != nil {
		t.Fatal(err)
	}
	return true
}

// enterCgroups moves the test's thread, and so all that it starts, to new cgroups
// below its own. Only version 1 lets a thread do that.
func (s *soak) enterCgroups() {
	if err := probeCgroup("cgroup1"); err != nil {
		s.Logf("cgroups are not counted, since the test cannot have its own: %v", err)
		return
	}
	enter := func(dir string) error { return os.WriteFile(dir+"/tasks", []byte("0"), 0) }
	for _, own := range ownCgroups() {
		dir := fmt.Sprint(own, "/soak-", unix.Gettid())
		s.must(os.Mkdir(dir, 0o755))
		s.Cleanup(func() {
			s.must(enter(own))
			for _, dir := range slices.Backward(awaitEmpty(dir)) {
				_ = os.Remove(dir) // one that holds a dying process stays, empty
			}
		})
		s.must(enter(dir))
		s.cgroups = append(s.cgroups, dir)
	}
}

func (s *soak) makeFolder() {
	var err error
	s.dir, err = scratchFolder("soak")
	s.must(err)
	for name, text := range map[string]string{
		"legate":     readText(legateBinary(s)), // a copy, so that its processes can be told from all others
		"subject.sh": soakSubject, "tmp/.keep": "", "data/old/rows": "rows", "data/old/stale/rows": "stale",
		"live/state": "state", "live/tree/a": "a", "live/tree/b": strings.Repeat("b", 100<<10), "live/tree/deep/er/d": "d", "live/target": "t", "live/outside": "o",
	} {
		s.write(name, text)
	}
	s.must(errors.Join(os.Symlink("target", s.dir+"/live/link"), os.Symlink("../outside", s.dir+"/live/tree/out")))
	s.before = map[string]treeStamp{}
	for _, name := range []string{"live", "data"} {
		s.before[name], err = stampTree(s.dir + "/" + name)
		s.must(err)
	}
}

func (s *soak) write(name, text string) {
	path := filepath.Join(s.dir, name)
	syscall.ForkLock.RLock() // a child of another test that held it open would make it a busy text file
	defer syscall.ForkLock.RUnlock()
	s.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)))
}

func (s *soak) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// keepEvidence fails the test, leaves its folder as it is, and goes on in a new one.
func (s *soak) keepEvidence(failure error) {
	const mostFailures = 50
	s.Errorf("%v\nthe evidence is in %s", failure, s.dir)
	s.write("failure.txt", failure.Error())
	legs, helpers := s.processes()
	for _, pid := range append(legs, helpers...) {
		_ = unix.Kill(pid, unix.SIGKILL)
	}
	s.mounts = readText("/proc/thread-self/mountinfo")
	s.makeFolder()
	if s.failures++; s.failures == mostFailures {
		s.Fatalf("giving up after %d failures", s.failures)
	}
}

func fromEnvironment(name string, otherwise int) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(otherwise)))
	if err != nil {
		panic(fmt.Sprintf("%s must be a whole number: %v", name, err))
	}
	return n
}

func (s *soak) command(args ...string) *exec.Cmd {
	s.output.Reset()
	cmd := exec.Command(s.dir+"/legate", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, &s.output, &s.output
	cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + s.dir, "TMPDIR=" + s.dir + "/tmp"}
	return cmd
}

// legate runs a command and kills it after a time. The exit code is then -1.
func (s *soak) legate(after time.Duration, args ...string) int {
	cmd := s.command(args...)
	s.must(cmd.Start())
	defer time.AfterFunc(after, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode()
}

// changes says how live or data differs from what it was.
func (s *soak) changes(name string) string {
	before := s.before[name]
	now, err := stampTree(s.dir + "/" + name)
	if err != nil {
		return err.Error()
	}
	if s.fence == "shadow" || s.fence == "seccomp" && name == "live" {
		return diff.Diff(before, now)
	}
	now["."] = before["."] // the folder that holds them is not put back
	return diff.Diff(before, now, cmpopts.IgnoreFields(fileStamp{}, "Ctime"))
}

// lostOrLeft returns all that differs from the time before legate ran.
func (s *soak) lostOrLeft() error {
	return s.lostOrLeftAfter(patience)
}

// Legs and services must be dead already. A warden that has let go of its locks
// may be a moment from its own end, so it and what it holds are given some grace.
func (s *soak) lostOrLeftAfter(grace time.Duration) error {
	var errs []error
	note := func(found bool, format string, args ...any) {
		if found {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	legs, helpers := s.processes()
	note(legs != nil, "legs or services are left: %s", describeProcesses(legs))
	sandboxes, _ := filepath.Glob(s.dir + "/tmp/legate-*")
	note(sandboxes != nil, "a sandbox is left: %s", sandboxes)
	for giveUp := time.Now().Add(grace); (helpers != nil || s.sockets() != "") && time.Now().Before(giveUp); _, helpers = s.processes() {
		time.Sleep(time.Millisecond)
	}
	note(helpers != nil, "wardens or keepers are left: %s", describeProcesses(helpers))
	sockets := s.sockets()
	note(sockets != "", "sockets are left:\n%s", sockets)
	for _, dir := range s.cgroups {
		below, _ := filepath.Glob(dir + "/*/tasks")
		note(below != nil, "cgroups are left: %s", below)
	}
	mounts := readText("/proc/thread-self/mountinfo")
	note(mounts != s.mounts, "the mounts differ:\n%s", diff.Diff(s.mounts, mounts))
	live, state := s.changes("live"), s.changes("data")
	note(live != "", "the live files differ:\n%s", live)
	note(state != "", "the state differs:\n%s", state)
	return errors.Join(errs...)
}

// sockets gives the kernel's count of the sockets in the test's network, if there are any.
func (s *soak) sockets() string {
	if count := readText("/proc/thread-self/net/sockstat"); s.ownNetwork && !strings.HasPrefix(count, "sockets: used 0\n") {
		return cmp.Or(count, "they cannot be counted")
	}
	return ""
}

// processes lists those of legs and services, and legate's own.
func (s *soak) processes() (legs, helpers []int) {
	binary, err := os.Stat(s.dir + "/legate")
	s.must(err)
	all, err := os.ReadDir("/proc")
	s.must(err)
	for _, entry := range all {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if program, err := os.Stat(fmt.Sprint("/proc/", pid, "/exe")); err != nil {
			continue // it is the kernel's, another user's, or dead
		} else if os.SameFile(program, binary) {
			helpers = append(helpers, pid)
		} else if strings.Contains(readText(fmt.Sprint("/proc/", pid, "/environ")), "="+s.dir+"/") {
			legs = append(legs, pid)
		}
	}
	return legs, helpers
}

func describeProcesses(pids []int) (text string) {
	for _, pid := range pids {
		text += fmt.Sprintf("\n  %d %s", pid, strings.ReplaceAll(readText(fmt.Sprint("/proc/", pid, "/cmdline")), "\x00", " "))
	}
	return text
}
