// Package doctor tries each fence and each guard, with real gates on scratch files.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/engine"
	"github.com/legate-ci/legate/gate/internal/provenance"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// A FenceStatus says whether a fence works here, as the gate package's FenceStatus describes.
type FenceStatus struct {
	Fence     reports.Fence
	Works     bool
	Why, Cure string
}

// A Control is a gate that was made to go wrong, as the gate package's Control describes.
type Control struct {
	Name          string
	Fence         reports.Fence
	Result        string
	Before, After reports.Stamp
	Held          bool
}

// Examine runs an honest gate under each fence, and under each that works one that writes live state.
func Examine(ctx context.Context) (statuses []FenceStatus, controls []Control, err error) {
	scratch, err := legs.NewScratch(os.TempDir(), false)
	if err == nil {
		err = scratch.Create()
	}
	if err != nil {
		return nil, nil, err
	}
	defer scratch.Remove() //nolint:errcheck // `legate recover` removes what is left
	c := tester{ctx: ctx, scratch: scratch}

	fences := legs.Fences()
	controls = []Control{c.control("a leg that names the live file", fences[len(fences)-1], "[sh, $SUBJECT, live]", "refused: names_protected", false)}
	for _, fence := range fences {
		status := FenceStatus{Fence: reports.Fence(fence), Works: true}
		if honest := c.run(fence, "[sh, $SUBJECT, $SANDBOX/out]"); honest.Verdict != reports.VerdictPass {
			status.Works, status.Why = false, ending(honest)
			if len(honest.Errors) > 0 {
				status.Why, status.Cure = honest.Errors[0].Message, honest.Errors[0].Hint
			}
		}
		statuses = append(statuses, status)
		switch traits := fence.Traits(); {
		case !traits.HoldsContent:
			controls = append(controls, c.control("the same write, with no fence", fence, "[sh, $SUBJECT]", "refused: breach, restored", true))
		case status.Works && traits.SeesWrites:
			controls = append(controls, c.control("a write that no argument shows", fence, "[sh, $SUBJECT]", "refused: breach, prevented", false))
		case status.Works:
			controls = append(controls, c.control("a write that no argument shows", fence, "[sh, $SUBJECT]", "fail", false))
		}
	}
	return statuses, controls, errors.Join(c.err, context.Cause(ctx))
}

// A tester runs small gates, each in a folder of its own.
type tester struct {
	ctx     context.Context
	scratch *legs.Scratch
	gates   int
	err     error
}

func (c *tester) control(name string, fence legs.Fence, argv, want string, ctimeMoves bool) Control {
	report := c.run(fence, argv)
	control := Control{Name: name, Fence: reports.Fence(fence), Result: ending(report), Before: report.before, After: report.after}
	was, now := control.Before, control.After
	control.Held = control.Result == want && was.SHA256 == now.SHA256 && was.MtimeNS == now.MtimeNS && (was.CtimeNS != now.CtimeNS) == ctimeMoves
	return control
}

// An outcome is one gate's report, with readings of its live file that do not rest on the watch.
type outcome struct {
	*reports.Report
	before, after reports.Stamp
}

func (c *tester) run(fence legs.Fence, argv string) outcome {
	c.gates++
	dir := c.scratch.Room(fmt.Sprint(c.gates))
	live := filepath.Join(dir, "live")
	c.err = errors.Join(c.err, os.Mkdir(dir, 0o700),
		os.WriteFile(live, []byte("live data\n"), 0o600),
		os.WriteFile(dir+"/write.sh", []byte("#!/bin/sh\necho overwritten >\"${1:-live}\"\n"), 0o700),
		os.WriteFile(dir+"/legate.yaml", []byte("subject: write.sh\nprotect: [live]\nlegs:\n  - run: "+argv+"\n"), 0o600))
	v := outcome{before: c.read(live)}
	time.Sleep(20 * time.Millisecond) // a clock tick, so that a write would show in the times

	// The folder is this user's alone, whatever lies above it.
	opts := config.Options{Fence: string(fence), StateDir: c.scratch.Room("state"), NoTrustCheck: true}
	if g, err := config.Load(dir); err != nil {
		v.Report = engine.Abort(config.Unreadable(dir), opts, err)
	} else {
		v.Report = engine.Run(c.ctx, g, opts)
	}
	v.after = c.read(live)
	return v
}

func (c *tester) read(path string) reports.Stamp {
	var st unix.Stat_t
	digest, err := provenance.DigestTree(path)
	c.err = errors.Join(c.err, err, unix.Stat(path, &st))
	return reports.Stamp{Size: st.Size, SHA256: digest, MtimeNS: st.Mtim.Nano(), CtimeNS: st.Ctim.Nano()}
}

func ending(v outcome) string {
	text := string(v.Verdict)
	for _, refusal := range v.Refusals[:min(len(v.Refusals), 1)] {
		if text += ": " + string(refusal.Reason); refusal.Outcome != "" {
			text += ", " + string(refusal.Outcome)
		}
	}
	return text
}
