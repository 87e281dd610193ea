//go:build bench && linux

package main_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A contest times a gate beside its baseline. It is a measurement, not a test:
// a missed target is printed, and only a gate that does not pass fails.
type contest struct {
	name     string
	runs     int
	prepare  func(t *testing.T, dir string) (subject, baseline []string)
	maxRatio float64 // 0 if there is no target
	maxMB    float64 // likewise
	floor    mutant  // if there is one, this build of legate takes turns too
}

const echoLeg = "{name: leg %d, run: echo hi, expect: {stdout: {contains: hi}}}"

var contests = []contest{
	{name: "200-legs", runs: 41, maxRatio: 1.9, prepare: func(t *testing.T, dir string) ([]string, []string) {
		return benchGate(t, dir, "gate", 200, echoLeg), bareScript(t, dir)
	}},
	// The fence's share of the figure above: the bare script itself, as one leg.
	{name: "200-in-one-leg", runs: 41, prepare: func(t *testing.T, dir string) ([]string, []string) {
		return benchGate(t, dir, "gate", 2, "{name: leg %d, run: sh bare.sh}"), bareScript(t, dir)
	}},
	{name: "one-leg", runs: 101, maxRatio: 6.5, prepare: func(t *testing.T, dir string) ([]string, []string) {
		return benchGate(t, dir, "gate", 1, echoLeg), []string{"bwrap", "--ro-bind", "/", "/", "true"}
	}},
	{name: "10000-legs", runs: 3, maxRatio: 11, maxMB: 150, prepare: func(t *testing.T, dir string) ([]string, []string) {
		return benchGate(t, dir, "many", 10_000, echoLeg), benchGate(t, dir, "few", 1_000, echoLeg)
	}},
	{name: "2-jobs", runs: 3, maxRatio: 1 / 1.8, prepare: func(t *testing.T, dir string) ([]string, []string) {
		benchWrite(t, dir+"/burn.sh", "i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done\n")
		gate := benchGate(t, dir, "gate", 41, "{name: leg %d, run: sh burn.sh, isolated: true}")
		return append(slices.Clone(gate), "--jobs", "2"), append(gate, "--jobs", "1")
	}},
	{name: "1-GiB-file", runs: 5, maxRatio: 2.5, maxMB: 64, prepare: func(t *testing.T, dir string) ([]string, []string) {
		f, err := os.Create(dir + "/live")
		benchCheck(t, err)
		_, err = io.CopyN(f, rand.Reader, 1<<30)
		benchCheck(t, err, f.Sync(), f.Close())
		return benchGate(t, dir, "gate", 50, echoLeg), []string{"openssl", "dgst", "-sha256", "live"}
	}},
	{name: "100000-files", runs: 5, maxRatio: 2, maxMB: 150, prepare: func(t *testing.T, dir string) ([]string, []string) {
		benchCheck(t, os.Remove(dir+"/live"))
		for i := range 100_000 {
			benchWrite(t, fmt.Sprintf("%s/live/%03d/%06d", dir, i/500, i), strings.Repeat(strconv.Itoa(i), 200))
		}
		benchCheck(t, exec.Command("sync", "-f", dir).Run())
		return benchGate(t, dir, "gate", 50, echoLeg), []string{"sh", "-c", "find live -type f | xargs sha256sum"}
	}},
	{name: "200-MiB-output", runs: 3, maxMB: 64, prepare: func(t *testing.T, dir string) ([]string, []string) {
		return benchGate(t, dir, "gate", 2, "{name: leg %d, shell: 'yes | head -c 209715200; echo end', expect: {stdout: {contains: end}}}"), nil
	}},
}

// benchGate writes a manifest of n legs, the first of which runs the subject, and returns its command.
func benchGate(t *testing.T, dir, name string, n int, leg string) []string {
	text := []string{"subject: subject.sh", "rewrite: {STATE: state}", "protect: [live]", "fence: shadow", "legs:",
		"  - {name: subject, run: $SUBJECT, expect: {stdout: {contains: hi}}}"}
	for i := 1; i < n; i++ {
		text = append(text, "  - "+fmt.Sprintf(leg, i))
	}
	benchWrite(t, dir+"/"+name+".yaml", strings.Join(text, "\n")+"\n")
	return []string{legateBinary(t), "run", "-f", name + ".yaml"}
}

// bareScript starts the same 200 processes as a gate of 200 legs.
func bareScript(t *testing.T, dir string) []string {
	echo, err := exec.LookPath("echo")
	benchCheck(t, err)
	benchWrite(t, dir+"/bare.sh", "./subject.sh\n"+strings.Repeat(echo+" hi\n", 199))
	return []string{"sh", "bare.sh"}
}

func benchCheck(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func benchWrite(t *testing.T, path, text string) {
	benchCheck(t, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755))
}

func benchCommand(dir string, argv []string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + dir, "LANG=C.UTF-8", "TMPDIR=" + os.TempDir()}
	return cmd
}

// elapsed runs a command with its output thrown away.
func elapsed(t *testing.T, dir string, argv []string) time.Duration {
	cmd, start := benchCommand(dir, argv), time.Now()
	if err := cmd.Run(); err != nil {
		out, _ := benchCommand(dir, argv).CombinedOutput()
		t.Fatalf("%s: %v\n%s", argv, err, out)
	}
	return time.Since(start)
}

// turn times one run. The kernel goes on clearing up a run's namespaces after it
// has ended, so a short one is timed when it follows itself, and not its rival.
func turn(t *testing.T, dir string, argv []string) time.Duration {
	const short = 100 * time.Millisecond
	if took := elapsed(t, dir, argv); took > short {
		return took
	}
	return elapsed(t, dir, argv)
}

// peakMB runs a command once more, and adds up the peak memory of it and its
// children. The kernel's own figure would be the largest of them, not the sum.
func peakMB(t *testing.T, dir string, argv []string) (total float64) {
	cmd, peaks, done := benchCommand(dir, argv), map[string]float64{}, make(chan error)
	benchCheck(t, cmd.Start())
	go func() { done <- cmd.Wait() }()
	for tick := time.Tick(time.Millisecond); ; {
		pids := []string{strconv.Itoa(cmd.Process.Pid)}
		lists, _ := filepath.Glob("/proc/" + pids[0] + "/task/*/children")
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			pids = append(pids, strings.Fields(string(children))...)
		}
		for _, pid := range pids {
			status, _ := os.ReadFile("/proc/" + pid + "/status")
			var kB float64
			if _, rest, ok := strings.Cut(string(status), "VmHWM:"); ok {
				_, _ = fmt.Sscan(rest, &kB)
				peaks[pid] = kB // the latest, since a child shows its parent's until it execs
			}
		}
		select {
		case <-tick:
		case err := <-done:
			benchCheck(t, err)
			for _, kB := range peaks {
				total += kB * 1024 / 1e6
			}
			return total
		}
	}
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

func TestBench(t *testing.T) {
	table := fmt.Sprintf("%-18s %10s %10s %20s %6s %22s\n", "work", "legate", "baseline", "ratio (target)", "floor", "memory (target)")
	for _, c := range slices.Concat(jobContests(), contests, growthContests) {
		t.Run(c.name, func(t *testing.T) { table += c.measure(t) })
	}
	fmt.Print("\n", table)
}

func (c contest) measure(t *testing.T) string {
	dir := t.TempDir()
	benchWrite(t, dir+"/subject.sh", "#!/bin/sh\nSTATE=$HOME/state\necho hi\n")
	benchWrite(t, dir+"/state", strings.Repeat("live state\n", 1000))
	benchWrite(t, dir+"/live", "")
	gate, baseline := c.prepare(t, dir)
	if baseline != nil {
		if _, err := exec.LookPath(baseline[0]); err != nil {
			t.Skip(baseline[0], "is not installed")
		}
	}
	var floorGate []string
	if c.floor.name != "" {
		_, binary := c.floor.build(t)
		floorGate = append([]string{binary}, gate[1:]...)
	}

	// They take turns, so that a busy moment falls on each. The first turn warms the caches.
	var ours, theirs, lowest []time.Duration
	for range c.runs + 1 {
		if ours = append(ours, turn(t, dir, gate)); baseline != nil {
			theirs = append(theirs, turn(t, dir, baseline))
		}
		if floorGate != nil {
			lowest = append(lowest, turn(t, dir, floorGate))
		}
	}
	against := func(value, target float64, format string) string {
		if target == 0 {
			return fmt.Sprintf(format, value)
		}
		return fmt.Sprintf(format+" ("+format+") %s", value, target, map[bool]string{true: "met", false: "MISSED"}[value <= target])
	}
	took, base, ratio, floor, memory := median(ours[1:]), "", "", "", ""
	if baseline != nil {
		base = median(theirs[1:]).Round(10 * time.Microsecond).String()
		ratio = against(float64(took)/float64(median(theirs[1:])), c.maxRatio, "%.2f")
	}
	if floorGate != nil {
		floor = fmt.Sprintf("%.2f", float64(median(lowest[1:]))/float64(median(theirs[1:])))
	}
	if c.maxMB > 0 {
		memory = against(peakMB(t, dir, gate), c.maxMB, "%.0f MB")
	}
	return fmt.Sprintf("%-18s %10s %10s %20s %6s %22s\n", c.name, took.Round(10*time.Microsecond), base, ratio, floor, memory)
}
