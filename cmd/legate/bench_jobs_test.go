//go:build bench && linux

package main_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// A benchJob is real work of a second or more. Its shell text runs in an empty
// folder, with $TREE naming a source tree that it only reads.
type benchJob struct {
	name, text      string
	shadow, seccomp float64 // the most that a whole gate may take, in multiples of the bare job
	manyCalls       bool    // its time goes on calls that change files, so the floor is timed too
}

var benchJobs = []benchJob{
	{"tar", `tar -czf tree.tgz -C "$TREE" .`, 1.2, 1.3, false},
	{"sqlite", `sqlite3 db 'create table t(a, b); create index i on t(b);
		with recursive n(i) as (select 1 union all select i+1 from n where i < 500000)
		insert into t select i, hex(randomblob(16)) from n'`, 1.2, 1.3, false},
	{"git", `export GIT_DIR=$PWD/repo; git init -q; git --work-tree "$TREE" add -A
		git --work-tree "$TREE" -c user.name=a -c user.email=a@example.com -c gc.auto=0 commit -qm all`, 1.3, 1.5, true},
	{"processes", `for i in $(seq 1500); do /bin/echo "$i" >>log; done`, 1.3, 1.5, false},
	{"rsync", `rsync -a "$TREE/" copy`, 1.5, 2, true},
	{"renames", `python3 -c 'import os
for i in range(20000):
    open("new", "w").close(); os.rename("new", str(i % 100))'`, 4, 4, true},
}

// jobContests sets a whole gate beside the same job run bare, for each job and fence.
// The folder that the job writes is the gate's state.
func jobContests() (all []contest) {
	for _, job := range benchJobs {
		for _, fence := range []struct {
			name   string
			target float64
		}{{"shadow", job.shadow}, {"seccomp", job.seccomp}} {
			prepare := func(t *testing.T, dir string) ([]string, []string) {
				if strings.Contains(job.text, "$TREE") {
					sourceTree(t, dir+"/tree")
				}
				benchWrite(t, dir+"/job.sh", "#!/bin/sh -e\nTREE=$HOME/tree\nmkdir -p \"$1\"\ncd \"$1\"\n"+job.text+"\n")
				benchWrite(t, dir+"/job.yaml", "subject: job.sh\nstate: [work]\nlegs:\n  - run: $SUBJECT work\n")
				return []string{legateBinary(t), "run", "-f", "job.yaml", "--fence", fence.name}, []string{"sh", "-c", "exec ./job.sh bare-$$"}
			}
			c := contest{name: job.name + "-" + fence.name, runs: 5, maxRatio: fence.target, prepare: prepare}
			if job.manyCalls {
				c.floor = floors[fence.name]
			}
			all = append(all, c)
		}
	}
	return all
}

// sourceTree writes 10,000 text files of about 4 KB.
func sourceTree(t *testing.T, dir string) {
	for i := range 10_000 {
		var text strings.Builder
		for line := range 100 {
			fmt.Fprintf(&text, "func f%d_%d() int { return %d }\n", i, line, i*line*7919%104729)
		}
		benchWrite(t, fmt.Sprintf("%s/%02d/%05d.go", dir, i/100, i), text.String())
	}
	benchCheck(t, exec.Command("sync", "-f", dir).Run())
}

// growthContests show that a cost grows no faster than the work.
var growthContests = []contest{
	{name: "10000-entries", runs: 3, maxRatio: 11, prepare: func(t *testing.T, dir string) ([]string, []string) {
		return protectingGate(t, dir, 10_000), protectingGate(t, dir, 1_000)
	}},
	{name: "later-legs", runs: 3, maxRatio: 1.5, prepare: func(t *testing.T, dir string) ([]string, []string) {
		const first = "subject: subject.sh\nstate: [work]\nfence: shadow\nlegs:\n  - shell: $SUBJECT; mkdir work; cd work; seq 20000 | xargs touch\n"
		later := first
		for i := range 100 {
			later += "  - " + fmt.Sprintf(echoLeg, i) + "\n"
		}
		benchWrite(t, dir+"/first.yaml", first)
		benchWrite(t, dir+"/later.yaml", later)
		return []string{legateBinary(t), "run", "-f", "later.yaml"}, []string{legateBinary(t), "run", "-f", "first.yaml"}
	}},
	{name: "matches", runs: 3, maxRatio: 3, prepare: func(t *testing.T, dir string) ([]string, []string) {
		const output = "yes a line of ordinary output | head -c 200000000; echo; echo total: 42"
		return benchGate(t, dir, "gate", 2, "{name: leg %d, shell: '"+output+"', expect: {stdout: {matches: 'total: [0-9]+'}}}"),
			[]string{"sh", "-c", "(" + output + ") >output; grep -E 'total: [0-9]+' output >found"}
	}},
}

// protectingGate writes a gate that lists n files under protect, and returns its command.
func protectingGate(t *testing.T, dir string, n int) []string {
	var text strings.Builder
	text.WriteString("subject: subject.sh\nfence: shadow\nlegs: [{run: $SUBJECT}]\nprotect:\n")
	for i := range n {
		benchWrite(t, fmt.Sprint(dir, "/entries/", i), "live\n")
		fmt.Fprintf(&text, "  - entries/%d\n", i)
	}
	name := fmt.Sprint(n, ".yaml")
	benchWrite(t, dir+"/"+name, text.String())
	return []string{legateBinary(t), "run", "-f", name}
}
