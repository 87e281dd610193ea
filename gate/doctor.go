package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// A Diagnosis is what [Doctor] found.
type Diagnosis struct {
	Fences   []FenceStatus // strongest first
	Controls []Control
}

// A FenceStatus says whether a fence works here.
type FenceStatus struct {
	Fence reports.Fence
	Works bool
	// Why not, and how to get it.
	Why, Cure string
}

// A Control is a gate that was made to go wrong, to show that a guard can fire.
type Control struct {
	Name  string
	Fence reports.Fence
	// Result is how the gate ended, such as "refused: breach, prevented".
	Result string
	// Before and After are readings of its live file.
	Before, After reports.Stamp
	// Held says that the guard did exactly what it must.
	Held bool
}

// Healthy reports whether every control held.
func (d *Diagnosis) Healthy() bool {
	return !slices.ContainsFunc(d.Controls, func(c Control) bool { return !c.Held })
}

// Doctor tries each fence and each guard, with real gates on scratch files.
func Doctor(ctx context.Context) (*Diagnosis, error) {
	scratch, err := legs.NewScratch(os.TempDir(), false)
	if err == nil {
		err = scratch.Create()
	}
	if err != nil {
		return nil, err
	}
	defer scratch.Remove() //nolint:errcheck // `legate recover` removes what is left
	c := clinic{ctx: ctx, scratch: scratch}

	d := &Diagnosis{}
	d.Controls = append(d.Controls, c.control("a leg that names the live file", reports.FenceNone, "[sh, $SUBJECT, live]", "refused: names_protected", false))
	for _, fence := range []reports.Fence{reports.FenceShadow, reports.FenceLandlock, reports.FenceNone} {
		status := FenceStatus{Fence: fence, Works: true}
		if honest := c.run(fence, "[sh, $SUBJECT, $SANDBOX/out]"); honest.Verdict != reports.VerdictPass {
			status.Works, status.Why = false, ending(honest)
			if len(honest.Errors) > 0 {
				status.Why, status.Cure = honest.Errors[0].Message, honest.Errors[0].Hint
			}
		}
		d.Fences = append(d.Fences, status)
		switch {
		case fence == reports.FenceNone:
			d.Controls = append(d.Controls, c.control("the same write, with no fence", fence, "[sh, $SUBJECT]", "refused: breach, restored", true))
		case status.Works && fence == reports.FenceShadow:
			d.Controls = append(d.Controls, c.control("a write that no argument shows", fence, "[sh, $SUBJECT]", "refused: breach, prevented", false))
		case status.Works:
			d.Controls = append(d.Controls, c.control("a write that no argument shows", fence, "[sh, $SUBJECT]", "fail", false))
		}
	}
	return d, errors.Join(c.err, context.Cause(ctx))
}

// A clinic runs small gates, each in a folder of its own.
type clinic struct {
	ctx     context.Context
	scratch *legs.Scratch
	gates   int
	err     error
}

func (c *clinic) control(name string, fence reports.Fence, argv, want string, ctimeMoves bool) Control {
	report := c.run(fence, argv)
	control := Control{Name: name, Fence: fence, Result: ending(report), Before: report.before, After: report.after}
	was, now := control.Before, control.After
	control.Held = control.Result == want && was.SHA256 == now.SHA256 && was.MtimeNS == now.MtimeNS && (was.CtimeNS != now.CtimeNS) == ctimeMoves
	return control
}

// A visit is one gate's report, with readings of its live file that do not rest on the watch.
type visit struct {
	*reports.Report
	before, after reports.Stamp
}

func (c *clinic) run(fence reports.Fence, argv string) visit {
	c.gates++
	dir := c.scratch.Room(fmt.Sprint(c.gates))
	live := filepath.Join(dir, "live")
	c.err = errors.Join(c.err, os.Mkdir(dir, 0o700),
		os.WriteFile(live, []byte("live data\n"), 0o600),
		os.WriteFile(dir+"/write.sh", []byte("#!/bin/sh\necho overwritten >\"${1:-live}\"\n"), 0o700),
		os.WriteFile(dir+"/legate.yaml", []byte("subject: write.sh\nprotect: [live]\nlegs:\n  - run: "+argv+"\n"), 0o600))
	v := visit{before: c.read(live)}
	time.Sleep(20 * time.Millisecond) // a clock tick, so that a write would show in the times

	// The folder is this user's alone, whatever lies above it.
	opts := Options{Fence: string(fence), StateDir: c.scratch.Room("state"), NoTrustCheck: true}
	if g, err := Load(dir); err != nil {
		v.Report = Abort(dir, opts, err)
	} else {
		v.Report = g.Run(c.ctx, opts)
	}
	v.after = c.read(live)
	return v
}

func (c *clinic) read(path string) reports.Stamp {
	var st unix.Stat_t
	digest, err := digestTree(path)
	c.err = errors.Join(c.err, err, unix.Stat(path, &st))
	return reports.Stamp{Size: st.Size, SHA256: digest, MtimeNS: st.Mtim.Nano(), CtimeNS: st.Ctim.Nano()}
}

func ending(v visit) string {
	text := string(v.Verdict)
	for _, refusal := range v.Refusals[:min(len(v.Refusals), 1)] {
		if text += ": " + string(refusal.Reason); refusal.Outcome != "" {
			text += ", " + string(refusal.Outcome)
		}
	}
	return text
}
