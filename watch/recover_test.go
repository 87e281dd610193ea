package watch_test

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/legate-ci/legate/watch"
)

// An errand is what a child process does before it waits to be killed.
type errand struct {
	State   string
	Paths   []watch.Path
	Mode    watch.Restore
	Time    time.Duration // zero: never armed
	Recover bool
	Hold    bool // leave a supervisor that lives until standard input ends
}

func TestMain(m *testing.M) {
	if os.Getenv("WATCH_TEST_CHILD") == "" {
		os.Exit(m.Run())
	}
	if err := runErrand(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func runErrand() error {
	var e errand
	if err := gob.NewDecoder(os.Stdin).Decode(&e); err != nil {
		return err
	}
	if e.Recover {
		fmt.Println("ready")
		_, err := watch.Recover(context.Background(), e.State, nil, watch.Ask)
		return err
	}
	set, err := watch.NewSet(e.Paths)
	if err != nil {
		return err
	}
	w, err := watch.Start(context.Background(), set, watch.Options{StateDir: e.State, Restore: e.Mode})
	if err == nil && e.Time != 0 {
		err = w.Arm("doomed", time.Now().Add(e.Time))
	}
	if err == nil && e.Hold {
		supervisor := exec.Command("sh", "-c", `cat; echo late >"$0"`, e.Paths[0].Path)
		supervisor.Stdin, supervisor.ExtraFiles = os.Stdin, []*os.File{w.LockFile()}
		err = supervisor.Start()
	}
	if err != nil {
		return err
	}
	fmt.Println("ready")
	time.Sleep(time.Minute)
	return w.Close()
}

// child runs an errand until it is ready, and returns how to kill it.
func (s *site) child(e errand) (kill func(), stdin io.Closer) {
	s.Helper()
	self, err := os.Executable()
	s.must(err)
	read, write, err := os.Pipe()
	s.must(err)
	defer read.Close()
	cmd := exec.Command(self)
	cmd.Env, cmd.Stdin = append(os.Environ(), "WATCH_TEST_CHILD=1"), read
	out, err := cmd.StdoutPipe()
	s.must(err)
	s.must(cmd.Start())
	kill = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	s.Cleanup(func() { kill(); write.Close() })
	e.State = s.state
	s.must(gob.NewEncoder(write).Encode(e))
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "ready\n" {
		s.Fatalf("the child said %q", line)
	}
	return kill, write
}

// crash runs script under a watch that is then killed.
func (s *site) crash(mode watch.Restore, script string, specs ...string) {
	s.Helper()
	kill, _ := s.child(errand{Paths: s.paths(specs...), Mode: mode, Time: time.Hour})
	s.sh(script)
	kill()
}

// timeUp moves the one record's deadline to the present.
func (s *site) timeUp() {
	s.Helper()
	runs, err := watch.Pending(s.Context(), s.state, nil)
	s.must(err)
	s.must(os.WriteFile(runs[0].Record+"/armed.json", fmt.Appendf(nil, `{"deadline":%q}`, time.Now().Format(time.RFC3339Nano)), 0o600))
	nextTick(s)
}

func (s *site) recover(decision watch.Decision, wantOpen bool) watch.Recovery {
	s.Helper()
	done, err := watch.Recover(s.Context(), s.state, nil, decision)
	s.must(err)
	if len(done) != 1 || done[0].Open != wantOpen || (s.records() > 0) != wantOpen {
		s.Fatalf("recovery: %+v; %d records", done, s.records())
	}
	return done[0]
}

func TestRecoverUndoesEveryHarm(t *testing.T) {
	for _, harm := range harms {
		t.Run(harm.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, standard)
			before := s.picture(pictured...)
			s.crash(watch.RestoreAll, harm.script, protected...)
			s.timeUp()
			result := s.recover(watch.Ask, false)
			s.same(before, s.picture(pictured...))
			s.intact(harm.script, result.Restoration)
		})
	}
}

func TestOpenRecordStopsOverlappingRuns(t *testing.T) {
	s := newSite(t, standard)
	s.crash(watch.RestoreAll, "rm -r data/held", "data/held")
	for _, mode := range []watch.Restore{watch.RestoreNothing, watch.RestoreAll} {
		var pending *watch.PendingError
		_, err := watch.Start(t.Context(), s.set("data/held/one"), watch.Options{StateDir: s.state, Restore: mode})
		if !errors.As(err, &pending) || pending.Runs[0].Label != "doomed" {
			t.Fatalf("Start gave %v", err)
		}
		s.armed(mode, "data/state")
	}
}

func TestKillBeforeAnyWorkNeedsNothing(t *testing.T) {
	s := newSite(t, standard)
	kill, _ := s.child(errand{Paths: s.paths("data"), Mode: watch.RestoreAll})
	kill()
	s.sh("echo cron >data/state")
	s.armed(watch.RestoreAll, "data")
	if s.records() != 1 || s.read("data/state") != "cron\n" {
		t.Errorf("%d records, state %q", s.records(), s.read("data/state"))
	}
}

func TestLateChangesNeedADecision(t *testing.T) {
	for _, late := range []string{"echo cron >data/held/sub/two", "rm data/held/sub/two", "rm -r data/held/sub; mv ready data/held/sub"} {
		for _, decision := range []watch.Decision{watch.Force, watch.Accept} {
			s := newSite(t, standard+"mkdir ready; echo cron >ready/two")
			want := s.picture("data/held/sub/two")
			s.crash(watch.RestoreAll, "echo new >data/state", "data/state", "data/held")
			s.timeUp()
			s.sh(late)
			left := s.picture("data/held/sub/two")
			for range 2 {
				result := s.recover(watch.Ask, true)
				for _, o := range result.Outcomes {
					if errors.Is(o.Err, watch.ErrLate) == (o.Path == s.path("data/state")) {
						t.Errorf("%s: %+v", late, o)
					}
				}
				s.same(left, s.picture("data/held/sub/two"))
			}
			s.sh("grep -qx live data/state")
			result := s.recover(decision, false)
			if decision == watch.Accept {
				want = left
				s.read(result.Backup + s.path("data/held/sub/two"))
			} else if strings.HasPrefix(late, "echo") && s.read(result.Outcomes[0].Displaced) != "cron\n" {
				t.Error("the late bytes were not kept")
			}
			s.same(want, s.picture("data/held/sub/two"))
		}
	}
}

func TestWriteAfterAPartialRecoveryIsLate(t *testing.T) {
	s := newSite(t, standard)
	s.crash(watch.RestoreAll, "echo new >data/state", "data")
	s.timeUp()
	s.sh("echo cron >data/beside")
	s.recover(watch.Ask, true)
	s.sh("echo cron >data/state")
	s.recover(watch.Ask, true)
	s.sh("grep -qx cron data/state")
}

func TestMetadataRecordNeverRestoresBytes(t *testing.T) {
	s := newSite(t, standard)
	want := s.picture("data/state")
	s.crash(watch.RestoreMetadata, "chmod 777 data/state; echo cron >data/beside; rm data/held/one", "data")
	s.recover(watch.Force, false)
	s.same(want, s.picture("data/state"))
	s.sh("grep -qx cron data/beside; test ! -e data/held/one")
}

func TestRecoverCanBeKilled(t *testing.T) {
	s := newSite(t, standard+"for i in $(seq 60); do echo $i >data/held/sub/$i; echo $i >elsewhere/$i; done")
	before := s.picture("data/held", "elsewhere")
	s.crash(watch.RestoreAll, "rm -r data; for f in elsewhere/*; do echo new >$f; done", "data/held", "elsewhere")
	s.timeUp()
	random := rand.New(rand.NewPCG(1, 1))
	for limit := time.Millisecond; s.records() > 0; limit += limit / 4 {
		if limit > 10*time.Second {
			s.recover(watch.Ask, false)
		}
		kill, _ := s.child(errand{Recover: true})
		time.Sleep(time.Duration(random.Int64N(int64(limit)))) // any moment must do
		kill()
	}
	s.same(before, s.picture("data/held", "elsewhere"))
}

func TestCorruptRecordIsReportedAndKept(t *testing.T) {
	for _, damage := range []string{"echo '{' >record.json", "rm record.json", `echo '{"version":9}' >record.json`, "sed '$d' baseline.jsonl >x; mv x baseline.jsonl"} {
		s := newSite(t, standard)
		s.crash(watch.RestoreAll, "cd ../state/runs/*; "+damage, "data")
		before := s.picture("data")
		if runs, err := watch.Pending(t.Context(), s.state, s.set("data")); len(runs) != 1 {
			t.Fatalf("%s: pending %v, %v", damage, runs, err)
		}
		if s.recover(watch.Force, true).Err == nil {
			t.Errorf("%s: no error", damage)
		}
		s.read(s.recover(watch.Accept, false).Backup + s.path("data/state"))
		s.same(before, s.picture("data"))
	}
}

func TestRecoverWaitsForTheSupervisor(t *testing.T) {
	s := newSite(t, standard)
	kill, stdin := s.child(errand{Paths: s.paths("data/state"), Mode: watch.RestoreAll, Time: time.Hour, Hold: true})
	if runs, err := watch.Pending(t.Context(), s.state, nil); len(runs) > 0 || err != nil {
		t.Fatalf("a live run is pending: %v, %v", runs, err)
	}
	kill()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if done, err := watch.Recover(ctx, s.state, nil, watch.Ask); !errors.Is(err, context.Canceled) {
		t.Fatalf("Recover did not wait: %v, %v", done, err)
	}
	stdin.Close()
	if result := s.recover(watch.Ask, false); s.read(result.Outcomes[0].Displaced) != "late\n" || s.read("data/state") != "live\n" {
		t.Errorf("%+v", result)
	}
}
