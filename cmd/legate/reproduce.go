package main

import (
	"os"

	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/gate"
	"github.com/legate-ci/legate/reports"
)

func reproduceCommand() command {
	return command{
		Command: usage.Command{
			Name: "reproduce", Args: "REPORT", Operand: anyFile,
			Summary: "run the gate again, and say what differs from a report",
			About: `Runs the legs that REPORT ran, and lists what differs: the inputs first, then the
				legs. It exits 0 if every leg and the run end as they did there, even in a failure or
				a refusal, and otherwise 1.

				Only the selection is taken from REPORT, never its fence or a check that it skipped.
				The new report goes to the report folder, and to standard error unless it is a pass.`,
			Examples: []usage.Entry{
				{Term: "legate reproduce ~/Downloads/report.yaml", Text: "get a red CI run's result on this machine"},
				{Term: "legate reproduce ci-report --keep", Text: "and look inside the sandbox afterwards"},
			},
		},
		options: runOptions(),
		least:   1, most: 1,
		run:   reproduceReport,
		abort: abortReproduce,
	}
}

func abortReproduce(c *call, mistake error) error {
	if c.inputInReportFolder() {
		return mistake
	}
	return c.abortWrongCall(mistake)
}

func reproduceReport(c *call) error {
	ctx := untilSignal()
	was, err := reports.Read(c.operands[0])
	if err != nil {
		return abortReproduce(c, err)
	}
	g, err := gate.Load(c.file)
	if err != nil && c.inputInReportFolder() {
		return err
	} else if err != nil {
		return c.conclude(gate.Abort(c.file, c.opts, err))
	}
	before, _ := os.Stat(c.reportFile()) // nil if there is none
	now := g.Reproduce(ctx, was, c.observed())

	c.tellGitHub(now)
	if now.Verdict != reports.VerdictPass || now.SandboxKept || c.verbose {
		c.printReport(c.Err, now)
	}
	if after, err := os.Stat(c.reportFile()); err == nil && (before == nil || !after.ModTime().Equal(before.ModTime())) {
		c.Say("the new report is %s", shellWords(g.Mask(c.reportFile())))
	}
	if now.Interrupted != "" {
		return gate.Interrupted(now.Interrupted)
	}
	was.Redact(g.Mask) // it may hold what is a secret only here
	comparison := reports.Compare(was, now)
	_ = comparison.Text(c.Out, c.style(c.Out)) // the stream keeps its error
	if !comparison.Reproduced() {
		return answeredNo{}
	}
	return nil
}
