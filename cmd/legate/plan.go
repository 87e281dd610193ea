package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/legate-ci/legate/cmd/legate/internal/console"
	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/gate"
	"github.com/legate-ci/legate/reports"
)

func planCommand() command {
	return command{
		Command: usage.Command{
			Name: "plan", Args: manyArgs, Operand: anyFolder,
			Summary: "show each leg's route and the rewrite, and run nothing",
			About: `Admits the subject and routes the legs as run would, then shows each leg's route
				and command, and the lines that the rewrite points into the sandbox; -v shows the copy's
				true diff. It runs no leg, tries no fence and writes no report.
				If run would be refused before its first leg, so is plan.

				It takes the flags and the manifests of run, so that the one word can stand in for the other.`,
			Examples: []usage.Entry{
				{Term: "legate plan", Text: "review a gate before its first run"},
				{Term: "legate plan --shard 2/3", Text: "see which legs a shard holds"},
			},
		},
		options: withManyFiles(runOptions()),
		most:    math.MaxInt,
		run:     showPlan,
		runMany: planBatch,
	}
}

func showPlan(c *call) error {
	ctx := untilSignal()
	g, err := gate.Load(c.file)
	if err != nil {
		return err
	}
	return c.concludePlan(g.Plan(ctx, c.opts))
}

// concludePlan shows a plan, or what stands in its way, and returns its verdict.
func (c *call) concludePlan(plan *gate.Plan) error {
	report := plan.Report
	// That no leg ran is no fault in a plan.
	report.Errors = slices.DeleteFunc(report.Errors, func(p reports.Problem) bool { return p.Derived })
	switch {
	case report.Verdict == reports.VerdictRefused:
		c.printReport(c.Err, report)
	case plan.ExitCode() != 0:
		c.sayErrors(report)
	default:
		c.printPlan(plan)
	}
	return verdict{plan}
}

func (c *call) printPlan(plan *gate.Plan) {
	out, report := c.Out, plan.Report
	out.Print(out.Paint(console.Bold, "legate plan for "+reports.SanitizeLine(report.Subject.Path)) + "\n")
	out.Lines("manifest: " + report.Manifest.Path + "\nfingerprint: " + report.Subject.Fingerprint)
	for _, p := range report.Protected {
		kind, note := "protected: ", ""
		if slices.Contains(plan.State, p.Path) {
			kind = "state: "
		}
		if !p.Exists {
			note = " (absent)"
		}
		out.Lines(kind + shellWords(p.Path) + note)
	}
	for _, before := range plan.Before {
		out.Lines(reports.SanitizeLine(before.Name + ": " + before.Command))
	}
	var legs strings.Builder
	routed := 0
	for _, leg := range report.Legs {
		if leg.Route == "" { // not selected
			continue
		}
		routed++
		name := reports.SanitizeLine(leg.Name)
		if leg.Route == reports.RouteRefused {
			name += " (never starts)"
		}
		fmt.Fprintf(&legs, "  %s %s\n", out.Paint(console.Cyan, fmt.Sprintf("%-9s", leg.Route)), name)
		if !c.quiet {
			fmt.Fprintf(&legs, "%12s$ %s\n", "", reports.SanitizeLine(leg.Command))
		}
	}
	out.Print("\n" + legs.String() + "\n")
	diffs := plan.Marked
	if c.verbose {
		diffs = plan.Diffs
	}
	for _, diff := range diffs {
		if !c.quiet {
			out.Diff(diff + "\n")
		}
	}
	for _, warning := range report.Warnings {
		out.Print(out.Paint(console.Yellow, "warning:") + " " + reports.Sanitize(warning) + "\n")
	}
	out.Print(fmt.Sprintf("legs selected: %d of %d; places rewritten: %d; no leg was run\n", routed, len(report.Legs), len(report.Rewrites)))
}
