//go:build soak && linux

package main_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const deploySoakManifest = `subject: {path: src/job.sh, include: [lib]}
protect: [live/state]
fence: none
legs: [{run: sh $SUBJECT}]
`

// A release is one version in the target.
type release struct {
	fingerprint string
	tree        string // as describeTree gives it
}

// A deploySoak models the target's history: releases[0] is what the oldest deployment in it replaced.
type deploySoak struct {
	*soak
	random   *rand.Rand
	releases []release
	windows  map[string]time.Duration // how long each command has lately gone on once it had made its record's folder
}

// TestSoakDeploy kills deploy and rollback at seeded random moments, and now and
// then recover too. The target must then be wholly the version before or the
// version after, and the history must say which.
func TestSoakDeploy(t *testing.T) {
	kills, seed := fromEnvironment("SOAK_KILLS", 1000), uint64(fromEnvironment("SOAK_SEED", 1))
	s := &deploySoak{
		soak: newSoak(t, "none"), random: rand.New(rand.NewPCG(seed, 0)), releases: []release{{}},
		windows: map[string]time.Duration{"deploy": time.Second, "rollback": time.Second},
	}
	s.must(os.WriteFile(s.dir+"/legate.yaml", []byte(deploySoakManifest), 0o644))

	killed, mixed, completed := map[string]int{}, 0, 0
	for try := 0; killed["deploy"]+killed["rollback"] < kills; try++ {
		if try > 20*kills {
			t.Fatalf("only %v of %d calls lasted until their kill", killed, try)
		}
		command, after := s.next(try)
		before, wasKilled := s.releases, s.runOrKill(command)
		if wasKilled {
			killed[command]++
			if tree := s.describeTree("opt/app"); tree != newest(before).tree && tree != newest(after).tree {
				mixed++
			}
			if s.random.IntN(4) == 0 {
				s.legate(time.Duration(s.random.Int64N(int64(s.windows["rollback"]))), "recover")
			}
			s.succeed("recover")
		}
		switch tree := s.describeTree("opt/app"); {
		case tree == newest(after).tree:
			if s.releases = after; wasKilled {
				completed++
			}
		case tree != newest(before).tree || !wasKilled:
			t.Fatalf("call %d, %s: the target is\n%s\nand neither\n%s\nnor\n%s", try, command, tree, newest(before).tree, newest(after).tree)
		}
		s.verifyHistory()
	}
	t.Logf("kills: %v; %d left the target half changed, and %d came too late to be taken back", killed, mixed, completed)
	if mixed == 0 {
		t.Error("no kill found the target half changed")
	}
}

func newest(releases []release) release { return releases[len(releases)-1] }

func (s *deploySoak) succeed(args ...string) string {
	if code := s.legate(time.Minute, args...); code != 0 {
		s.Fatalf("%s exits %d:\n%s", args, code, &s.output)
	}
	return s.output.String()
}

// next picks a command, and gives the releases as they will be if it completes.
// Each version changes every file and some modes, and may add a folder.
func (s *deploySoak) next(version int) (command string, after []release) {
	if n := len(s.releases); n > 1 && s.random.IntN(2) == 0 {
		return "rollback", s.releases[:n-1]
	}
	names := []string{"job.sh", "lib/a.sh", "lib/b.sh", "lib/c.sh"}
	if len(s.releases)%2 == 0 {
		names = append(names, fmt.Sprintf("lib/%d/deep/d.sh", len(s.releases)))
	}
	s.must(errors.Join(os.RemoveAll(s.dir+"/src"), os.RemoveAll(s.dir+"/expected")))
	if newest(s.releases).tree != "" {
		s.must(exec.Command("cp", "-a", s.dir+"/opt/app", s.dir+"/expected").Run())
	}
	for _, name := range names {
		mode := []fs.FileMode{0o700, 0o750, 0o755}[s.random.IntN(3)]
		for _, path := range []string{filepath.Join(s.dir, "src", name), filepath.Join(s.dir, "expected", name)} {
			s.must(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, fmt.Appendf(nil, "# %d\n", version), mode), os.Chmod(path, mode)))
		}
	}
	after = append(s.releases[:len(s.releases):len(s.releases)], release{strings.TrimSpace(s.succeed("fingerprint")), s.describeTree("expected")})
	return "deploy", after[max(0, len(after)-11):]
}

// runOrKill times its kill from the moment that the command makes the folder of
// its record, since most of a deployment's time goes on the gate.
func (s *deploySoak) runOrKill(command string) (killed bool) {
	cmd := s.command(command, "--to", "opt/app")
	s.must(cmd.Start())
	ended := make(chan struct{})
	go func() { _ = cmd.Wait(); close(ended) }()
	for len(s.openRecords()) == 0 && !endsWithin(ended, 200*time.Microsecond) {
	}
	began, window := time.Now(), s.windows[command]
	if endsWithin(ended, time.Duration(s.random.Int64N(int64(window)))) {
		s.windows[command] = (window + time.Since(began)*3/2) / 2
	} else {
		_ = cmd.Process.Kill()
		<-ended
		s.windows[command] += window / 20
	}
	code := cmd.ProcessState.ExitCode()
	if code > 0 {
		s.Fatalf("%s exits %d:\n%s", command, code, &s.output)
	}
	return code == -1
}

func endsWithin(ended <-chan struct{}, d time.Duration) bool {
	select {
	case <-ended:
		return true
	case <-time.After(d):
		return false
	}
}

func (s *deploySoak) openRecords() []string {
	dirs, _ := filepath.Glob(s.dir + "/.local/state/legate/deploys/2*")
	return dirs
}

// describeTree gives the name, mode, owner and bytes of all that is in a folder.
func (s *deploySoak) describeTree(dir string) string {
	var text strings.Builder
	root := filepath.Join(s.dir, dir)
	_ = filepath.Walk(root, func(path string, info fs.FileInfo, err error) error { // a missing folder is ""
		if err == nil {
			sys := info.Sys().(*syscall.Stat_t)
			fmt.Fprintf(&text, "%s %v %d:%d %q\n", strings.TrimPrefix(path, root), info.Mode(), sys.Uid, sys.Gid, readText(path))
		}
		return err
	})
	return text.String()
}

func (s *deploySoak) verifyHistory() {
	lines := strings.Split(strings.TrimSpace(s.succeed("history", "--to", "opt/app")), "\n")
	ok := len(lines) == len(s.releases) && len(s.openRecords()) == 0 && (len(lines) == 1 || strings.HasSuffix(lines[len(lines)-1], "holds the newest deployment"))
	for i := 0; ok && i < len(lines)-1; i++ {
		ok = strings.Contains(lines[i], s.releases[len(lines)-1-i].fingerprint)
	}
	if !ok {
		s.Fatalf("with %d deployments, and the open records %s, the history is:\n%s", len(s.releases)-1, s.openRecords(), &s.output)
	}
}
