package main

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/legate-ci/legate/cmd/legate/internal/console"
	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/gate"
	"github.com/legate-ci/legate/reports"
)

func doctorCommand() command {
	return command{
		Command: usage.Command{
			Name: "doctor", Summary: "show which fences work here, and that each guard can fire",
			About: `Tries each fence, and says how to get one that does not work. Then it runs gates that
				go wrong on purpose, on scratch files, and shows the sha256, mtime and ctime of their
				"live" file before and after. A ctime cannot be put back, so one that stayed the same
				shows a file that was never written.

				It exits 0 if every guard held, whichever fences are missing, and otherwise 1.`,
			Examples: []usage.Entry{{Term: "legate doctor", Text: "check a new host or CI image"}},
		},
		run: diagnose,
	}
}

func diagnose(c *call) error {
	ctx := untilSignal()
	c.Status("trying the fences")
	diagnosis, err := gate.Doctor(ctx)
	if err != nil {
		return err
	}
	out := c.Out
	out.Print(out.Paint(console.Bold, "Fences, strongest first") + "\n")
	for _, f := range diagnosis.Fences {
		out.Print(fmt.Sprintf("  %-9s %s\n", f.Fence, yesNo(out, f.Works, "works", "does not work")))
		for _, line := range [][2]string{{"why", f.Why}, {"cure", f.Cure}} {
			if line[1] != "" {
				out.Lines(fmt.Sprintf("    %s: %s", line[0], line[1]))
			}
		}
	}
	held := "polled, with no cgroup: legate found none that is delegated and that legs can enter"
	if names := diagnosis.CgroupLimits; len(names) > 0 {
		held = "polled, with a cgroup as the ceiling for " + strings.Join(names, " and ")
	}
	out.Print("\n" + out.Paint(console.Bold, "Limits") + "\n  " + held + "\n")
	out.Print("\n" + out.Paint(console.Bold, "Controls, on scratch files") + "\n")
	for _, control := range diagnosis.Controls {
		printControl(out, control)
	}
	out.Print(yesNo(out, diagnosis.Healthy(), "Every guard held.", "A guard did not hold: do not rely on legate here.") + "\n")
	if !diagnosis.Healthy() {
		return answeredNo{}
	}
	return nil
}

func printControl(out *console.Stream, control gate.Control) {
	out.Print(fmt.Sprintf("  %s (fence %s)\n    %s: the gate ended as %q\n",
		control.Name, control.Fence, yesNo(out, control.Held, "held", "DID NOT HOLD"), control.Result))
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "    \tbefore\tafter")
	before, after := readings(control.Before), readings(control.After)
	for i, name := range []string{"sha256", "mtime", "ctime"} {
		state := "same"
		if before[i] != after[i] {
			state = "moved"
		}
		fmt.Fprintf(table, "    %s\t%.18s\t%.18s\t%s\n", name, before[i], after[i], state)
	}
	_ = table.Flush() // into memory
	out.Lines(text.String() + "\n")
}

// readings gives a stamp's digest and times, with the parts that tell two apart first.
func readings(s reports.Stamp) [3]string {
	const layout = "15:04:05.000000000 2006-01-02"
	return [3]string{s.SHA256, time.Unix(0, s.MtimeNS).UTC().Format(layout), time.Unix(0, s.CtimeNS).UTC().Format(layout)}
}

func yesNo(out *console.Stream, good bool, yes, no string) string {
	if good {
		return out.Paint(console.Green, yes)
	}
	return out.Paint(console.Red, no)
}
