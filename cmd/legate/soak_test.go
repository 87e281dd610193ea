//go:build soak && linux

package main_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	diff "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// The subject harms its live state in every way that its fence lets it, by a
// path that no argument shows, and leaves a daemon that goes on doing so.
const soakSubject = `#!/bin/sh
STATE=$HOME/live/state
echo fresh >"$STATE"
[ "$1" = harm ] || exit 0
cd "$HOME/live"
setsid sh -c 'while :; do chmod 604 state; echo daemon >>tree/a; done' 2>/dev/null &
chmod 700 tree
echo overwritten >state
rm -r tree/deep
echo new >tree/new
rm link && echo plain >link
mv tree/b tree/c
`

const soakManifest = `subject: subject.sh
rewrite:
  STATE: {live: live/state, seed: live}
protect: [live/tree, live/link]
defaults: {linger: 0s}
legs:
  - run: $SUBJECT
  - {run: $SUBJECT again, isolated: true}
  - run: $SUBJECT harm
`

// TestSoak kills legate at seeded random moments, and now and then recover too.
// SOAK_KILLS and SOAK_SEED change how often, and when.
func TestSoak(t *testing.T) {
	kills, _ := strconv.Atoi(cmp.Or(os.Getenv("SOAK_KILLS"), "1000"))
	seed, _ := strconv.ParseUint(cmp.Or(os.Getenv("SOAK_SEED"), "1"), 10, 64)
	for _, fence := range allFences {
		t.Run(fence, func(t *testing.T) {
			need(t, fence, "setsid")
			s := newSoak(t, fence)
			random := rand.New(rand.NewPCG(seed, 0))
			run, _ := s.legate(time.Minute, "run", "--fence", fence)
			s.verify("a whole run")

			killed, harmed := 0, 0
			for tries := 0; killed < kills; tries++ {
				if tries > 20*kills {
					t.Fatalf("only %d of %d runs lasted until their kill", killed, tries)
				}
				took, code := s.legate(time.Duration(random.Int64N(int64(run))), "run", "--fence", fence)
				if code != -1 {
					run = (3*run + took*5/4) / 4
					s.verify("a run that was quicker than its kill")
					continue
				}
				if killed++; s.changes() != "" {
					harmed++
				}
				if random.IntN(4) == 0 {
					s.legate(time.Duration(random.Int64N(int64(run)/2)), "recover")
				}
				if _, code := s.legate(time.Minute, "recover"); code != 0 {
					t.Fatalf("kill %d: recover exits %d:\n%s", killed, code, &s.output)
				}
				s.verify(fmt.Sprint("kill ", killed))
			}
			t.Logf("%d kills, %d of them with the live files changed; nothing lost and nothing left", killed, harmed)
			if (harmed > 0) != (fence == "landlock" || fence == "none") {
				t.Errorf("the live files were changed at %d kills", harmed)
			}
		})
	}
}

type soak struct {
	*testing.T
	dir, fence, mounts string
	live               treeStamp
	output             bytes.Buffer
}

func newSoak(t *testing.T, fence string) *soak {
	s := &soak{T: t, dir: t.TempDir(), fence: fence}
	binary, err := os.ReadFile(legateBinary(t)) // a copy, so that its processes can be told from all others
	for name, text := range map[string]string{
		"legate": string(binary), "subject.sh": soakSubject, "legate.yaml": soakManifest, "tmp/.keep": "",
		"live/state": "state", "live/tree/a": "a", "live/tree/b": strings.Repeat("b", 1<<20), "live/tree/deep/er/d": "d", "live/target": "t",
	} {
		path := filepath.Join(s.dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755))
	}
	if err = errors.Join(err, os.Symlink("target", s.dir+"/live/link")); err == nil {
		s.live, err = stampTree(s.dir + "/live")
	}
	if err != nil {
		t.Fatal(err)
	}
	s.mounts = readText("/proc/self/mountinfo")
	return s
}

func readText(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func (s *soak) command(args ...string) *exec.Cmd {
	s.output.Reset()
	cmd := exec.Command(s.dir+"/legate", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, &s.output, &s.output
	cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + s.dir, "TMPDIR=" + s.dir + "/tmp"}
	return cmd
}

// legate runs a command and kills it after a time. The exit code is then -1.
func (s *soak) legate(after time.Duration, args ...string) (time.Duration, int) {
	cmd := s.command(args...)
	if err := cmd.Start(); err != nil {
		s.Fatal(err)
	}
	start := time.Now()
	defer time.AfterFunc(after, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
	return time.Since(start), cmd.ProcessState.ExitCode()
}

// changes says how the live files differ from what they were.
func (s *soak) changes() string {
	now, err := stampTree(s.dir + "/live")
	if err != nil {
		return err.Error()
	}
	if s.fence == "shadow" || s.fence == "seccomp" {
		return diff.Diff(s.live, now)
	}
	now["."] = s.live["."] // the folder that holds them is not protected
	return diff.Diff(s.live, now, cmpopts.IgnoreFields(fileStamp{}, "Ctime"))
}

func (s *soak) verify(when string) {
	if changes := s.changes(); changes != "" {
		s.Fatalf("after %s the live files differ:\n%s%s", when, changes, &s.output)
	}
	if left, _ := filepath.Glob(s.dir + "/tmp/legate-*"); left != nil {
		s.Fatalf("after %s a sandbox is left: %s", when, left)
	}
	if readText("/proc/self/mountinfo") != s.mounts {
		s.Fatalf("after %s the mounts differ", when)
	}
	// Legs are dead by now. A warden that has let go of its locks may be a moment from its own end.
	for giveUp := time.Now().Add(patience); ; time.Sleep(time.Millisecond) {
		legs, wardens := s.processes()
		if len(legs) > 0 || len(wardens) > 0 && time.Now().After(giveUp) {
			s.Fatalf("after %s processes are left: legs %s, wardens %s", when, legs, wardens)
		} else if len(wardens) == 0 {
			return
		}
	}
}

func (s *soak) processes() (legs, wardens []string) {
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, p := range all {
		if strings.Contains(readText(p+"/environ"), "LEGATE_SANDBOX="+s.dir) {
			legs = append(legs, p)
		} else if exe, _ := os.Readlink(p + "/exe"); exe == s.dir+"/legate" {
			wardens = append(wardens, p)
		}
	}
	return legs, wardens
}
