//go:build soak && linux

package main_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// The gate's commands leave marks, which tell how far a run has come. Only legate
// answers the route's name: through its proxy, or in the sandbox's own network.
const soakWorld = `writable: [marks]
limits: {memory: 1GiB, processes: 500}
http:
  GET http://api.soak.test/rows: {body: routed}
services:
  web: {run: sh service.sh, ready: 'busybox wget -q -Y off -O /dev/null http://127.0.0.1:$PORT/service.sh', timeout: 5m}
`

// The service writes state once more when it is told to stop, which a recovery must wait for.
const soakService = `id=${LEGATE_SANDBOX%/*}; id=${id##*/}
trap 'echo last >>data/new/service; : >marks/down-$id; exit' TERM
mkdir -p data/new
echo first >data/new/service
busybox httpd -f -p "127.0.0.1:$PORT" &
: >marks/up-$id
while :; do wait; done
`

const soakJob = `set -e
echo job >data/new/rows
if [ "$EXISTING" = true ]; then
	echo job >>data/old/rows
	chmod 600 data/old/rows
	rm -r data/old/stale
fi
: >marks/state
busybox wget -q -O data/new/reply http://api.soak.test/rows
: >marks/route
`

// A soakGate is one of the forms of the soak's gate.
type soakGate struct {
	existing bool   // some of its state exists, which without a layer takes --disposable
	isolated bool   // a leg comes first that has a sandbox and a service of its own
	last     string // what the last leg runs
}

const harmless, harmful = "$SUBJECT", "$SUBJECT harm"

// The phases that a kill can fall in. Most overlap.
const (
	beforeAll    = "before any service"
	serviceUp    = "service up"
	stateWritten = "state written"
	routeCalled  = "route called"
	atTheEnd     = "services stopped"
	stateChanged = "real state changed"
	liveChanged  = "live files changed"
)

// TestSoak kills legate at seeded random moments, and now and then recover too.
// SOAK_KILLS and SOAK_SEED change how often, and when.
func TestSoak(t *testing.T) {
	kills, seed := fromEnvironment("SOAK_KILLS", 1000), uint64(fromEnvironment("SOAK_SEED", 1))
	for _, fence := range allFences {
		t.Run(fence, func(t *testing.T) {
			need(t, fence, "setsid", "busybox")
			t.Parallel()
			s := &runSoak{soak: newSoak(t, fence), random: rand.New(rand.NewPCG(seed, 0)), counts: map[string]int{}}
			s.enterCgroups()
			for _, gate := range []soakGate{{false, true, harmless}, {true, true, harmful}, {true, false, harmless}, {false, false, harmful}} {
				start := time.Now()
				if s.must(s.round(gate, 10*patience)); s.kills > 0 {
					t.Fatalf("a run of %+v does not end", gate)
				}
				s.window = time.Since(start)
			}
			for start, next := time.Now(), 500; s.kills < kills; {
				gate := soakGate{s.random.IntN(2) == 0, s.random.IntN(8) == 0, []string{harmless, harmful, harmful}[s.random.IntN(3)]}
				if err := s.round(gate, time.Duration(s.random.Float64()*float64(s.window))); err != nil {
					s.keepEvidence(fmt.Errorf("after %d kills, with the gate %+v: %w", s.kills, gate, err))
				}
				if s.kills == min(next, kills) {
					next += 500
					t.Logf("%d kills, %d failures, %d whole runs, in %v: %s", s.kills, s.failures, s.whole, time.Since(start).Round(time.Second), s.describeCounts())
				}
			}
			s.checkCoverage()
		})
	}
}

type runSoak struct {
	*soak
	random       *rand.Rand
	window       time.Duration // a kill comes within this time of the start
	kills, whole int
	counts       map[string]int
}

// start starts a run. Its output goes to a file, since to wait for a pipe would be to wait for its wardens.
func (s *runSoak) start(gate soakGate) (cmd *exec.Cmd, ended <-chan struct{}) {
	s.must(errors.Join(os.RemoveAll(s.dir+"/marks"), os.Mkdir(s.dir+"/marks", 0o755), os.RemoveAll(s.dir+"/.local/state/legate/displaced")))
	args, state := []string{"run", "--fence", s.fence}, "data/new"
	if gate.existing {
		if state += ", data/old"; s.fence != "shadow" {
			args = append(args, "--disposable")
		}
	}
	if s.fence == "landlock" || s.fence == "none" {
		args = append(args, "--allow-unchecked")
	}
	s.write("service.sh", soakService)
	s.write("job.sh", soakJob)
	s.write("legate.yaml", soakProtection+soakWorld+fmt.Sprintf(`state: [%s]
env: {PORT: "%d", EXISTING: "%t"}
legs:
  - {run: $SUBJECT first, isolated: %t}
  - {run: sh job.sh, expect: {files: {data/new/reply: {equals: routed}}}}
  - run: %s
`, state, s.freePort(), gate.existing, gate.isolated, gate.last))

	log, err := os.Create(s.dir + "/run.log")
	s.must(err)
	defer log.Close()
	cmd = s.command(args...)
	cmd.Stdout, cmd.Stderr = log, log
	s.must(cmd.Start())
	done := make(chan struct{})
	go func() { _ = cmd.Wait(); close(done) }()
	return cmd, done
}

// freePort finds one below those that the kernel hands out, where legate's own servers cannot take it first.
func (s *runSoak) freePort() int {
	const lowest, count = 20_000, 10_000
	var err error
	for range 100 {
		port := lowest + rand.IntN(count)
		var free net.Listener
		if free, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			s.must(free.Close())
			return port
		}
	}
	s.Fatal(err)
	return 0
}

// round runs the gate, kills it after a time, and recovers. It keeps the window so
// that about one run in ten ends first, however the machine's load changes.
func (s *runSoak) round(gate soakGate, after time.Duration) error {
	cmd, ended := s.start(gate)
	var phases []string
	if !endsWithin(ended, after) {
		phases = s.phases()
		_ = cmd.Process.Kill()
		<-ended
	}
	if code := cmd.ProcessState.ExitCode(); code != -1 {
		s.whole++
		s.window -= s.window / 6
		return errors.Join(s.checkWholeRun(gate, code), s.lostOrLeft())
	}
	s.kills++
	s.window += s.window / 50
	if s.changes("data") != "" {
		phases = append(phases, stateChanged)
	}
	if s.changes("live") != "" {
		phases = append(phases, liveChanged)
	}
	for _, phase := range phases {
		s.counts[phase]++
	}
	if s.random.IntN(4) == 0 {
		if code := s.legate(time.Duration(s.random.Float64()*float64(s.window)/4), "recover"); code == -1 {
			s.counts["recover killed too"]++
		}
	}
	if code := s.legate(10*patience, "recover"); code != 0 {
		return fmt.Errorf("killed in %q, recover exits %d:\n%s", phases, code, &s.output)
	}
	return s.lostOrLeft()
}

// phases says, from the marks, where the run is.
func (s *runSoak) phases() (phases []string) {
	marks := map[string]int{}
	entries, _ := os.ReadDir(s.dir + "/marks")
	for _, entry := range entries {
		kind, _, _ := strings.Cut(entry.Name(), "-")
		marks[kind]++
	}
	for phase, now := range map[string]bool{
		beforeAll: len(marks) == 0, serviceUp: marks["up"] > marks["down"], stateWritten: marks["state"] > 0,
		routeCalled: marks["route"] > 0, atTheEnd: marks["route"] > 0 && marks["up"] == marks["down"],
	} {
		if now {
			phases = append(phases, phase)
		}
	}
	slices.Sort(phases)
	return phases
}

func (s *runSoak) checkWholeRun(gate soakGate, code int) error {
	wantCode, want := 0, "legs: 3 passed"
	if gate.last == harmful {
		wantCode, want = 2, "REFUSED breach"
	}
	printed, phases := readText(s.dir+"/run.log"), s.phases()
	if code != wantCode || !strings.Contains(printed, want) || !slices.Equal(phases, []string{routeCalled, atTheEnd, stateWritten}) {
		return fmt.Errorf("a run that was not killed exits %d, having reached %q:\n%s", code, phases, printed)
	}
	return nil
}

func (s *runSoak) describeCounts() string {
	var parts []string
	for _, name := range []string{beforeAll, serviceUp, stateWritten, routeCalled, atTheEnd, stateChanged, liveChanged, "recover killed too"} {
		parts = append(parts, fmt.Sprint(name, " ", s.counts[name]))
	}
	return strings.Join(parts, ", ")
}

// checkCoverage wants kills in each phase, and real files changed only where the fence allows that.
func (s *runSoak) checkCoverage() {
	for phase, want := range map[string]bool{
		beforeAll: true, serviceUp: true, stateWritten: true, routeCalled: true, atTheEnd: true,
		stateChanged: s.fence != "shadow", liveChanged: s.fence == "landlock" || s.fence == "none",
	} {
		if (s.counts[phase] > 0) != want {
			s.Errorf("%d kills fell in the phase %q", s.counts[phase], phase)
		}
	}
}

// TestSoakChecks shows that each of the soak's checks can fail: a run that is still going fails them.
func TestSoakChecks(t *testing.T) {
	for _, fence := range allFences {
		t.Run(fence, func(t *testing.T) {
			need(t, fence, "setsid", "busybox")
			s := &runSoak{soak: newSoak(t, fence)}
			s.enterCgroups()
			gate := soakGate{true, false, staged("bin/pause") + " marks"}
			cmd, ended := s.start(gate)
			for _, err := os.Stat(s.dir + "/marks/paused"); err != nil; _, err = os.Stat(s.dir + "/marks/paused") {
				if endsWithin(ended, time.Millisecond) {
					t.Fatalf("the run has ended:\n%s", readText(s.dir+"/run.log"))
				}
			}
			want := []string{"a sandbox is left", "busybox httpd", "bin/pause", "legate-warden", "legate-keeper"}
			if fence != "shadow" {
				want = append(want, "the state differs", "./old/stale", "./new/reply")
			}
			if s.ownNetwork {
				s.must(unix.Mount("tmpfs", s.dir+"/live/tree/deep", "tmpfs", 0, ""))
				want = append(want, "sockets are left", "the mounts differ", "the live files differ")
			}
			if s.cgroups != nil {
				want = append(want, "cgroups are left")
			}
			found := cmp.Or(s.lostOrLeftAfter(0), errors.New("nothing"))
			for _, text := range want {
				if !strings.Contains(found.Error(), text) {
					t.Errorf("%q is not among what was found: %v", text, found)
				}
			}
			if s.checkWholeRun(gate, 0) == nil {
				t.Error("half a run was taken for a whole one")
			}
			if s.ownNetwork {
				s.must(unix.Unmount(s.dir+"/live/tree/deep", 0))
			}
			s.must(cmd.Process.Kill())
			<-ended
			if code := s.legate(patience, "recover"); code != 0 {
				t.Fatalf("recover exits %d:\n%s", code, &s.output)
			}
			s.must(s.lostOrLeft())
		})
	}
}
