package main

import (
	"fmt"

	"github.com/legate-ci/legate/cmd/legate/internal/console"
	"github.com/legate-ci/legate/gate"
	"github.com/legate-ci/legate/reports"
)

// observed returns the call's options, with the callbacks that show a run as it goes.
func (c *call) observed() gate.Options {
	opts, live := c.opts, c.Live() && !c.quiet
	opts.Progress = func(e gate.Event) {
		if e.Notice != "" {
			c.Say("%s", e.Notice)
		} else if live && e.Status == "" {
			c.Status(fmt.Sprintf("[%d/%d] %s", e.Done, e.Total, e.Leg))
		}
	}
	if c.showDiff {
		opts.ShowDiff = func(leg, diff string) {
			c.Say("what leg %q would have done:", leg)
			c.Err.Diff(diff)
		}
	}
	return opts
}

// conclude shows a report, and returns its verdict.
func (c *call) conclude(report *reports.Report) error {
	c.tellGitHub(report) // first, so that the verdict ends a log of both streams
	if report.Verdict == reports.VerdictRefused {
		c.printReport(c.Err, report)
		return verdict{report}
	}
	if report.Verdict != reports.VerdictPass && !c.Joined() {
		c.sayErrors(report)
	}
	c.printReport(c.Out, report)
	return verdict{report}
}

func (c *call) printReport(to *console.Stream, report *reports.Report) {
	_ = report.Text(to, c.style(to)) // the stream keeps its error
}

func (c *call) style(to *console.Stream) reports.Style {
	return reports.Style{Color: to.Color(), Quiet: c.quiet, Verbose: c.verbose}
}

// sayErrors says on standard error what kept a run from a verdict.
func (c *call) sayErrors(report *reports.Report) {
	for _, leg := range report.Legs {
		if leg.Status == reports.StatusIncomplete && leg.Error != "" {
			c.Say("leg %q: %s", leg.Name, leg.Error)
		}
	}
	for _, problem := range report.Errors {
		c.Say("%s", problem.Message)
		if problem.Hint != "" {
			c.Err.Lines("  hint: " + problem.Hint)
		}
	}
	if report.Interrupted != "" {
		c.Say("%v", gate.Interrupted(report.Interrupted))
	}
}

// shellWords quotes words as a shell would need them, on a line that is safe to print.
func shellWords(words ...string) string { return reports.SanitizeLine(reports.ShellWords(words...)) }
