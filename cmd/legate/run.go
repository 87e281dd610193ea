package main

import (
	"math"

	"github.com/legate-ci/legate/cmd/legate/internal/batch"
	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/gate"
	"github.com/legate-ci/legate/reports"
)

func runCommand() command {
	return command{
		Command: usage.Command{
			Name: "run", Args: manyArgs, Operand: anyFolder,
			Summary: "run the gate",
			About: `Admits the subject, routes each leg to the original or to a rewritten copy, runs
				the legs behind a fence, and writes report.yaml, report.txt and junit.xml to the
				report folder, whatever the verdict.

				--only, --tag, --failed, --shard, --update and --allow-unchecked make a run partial,
				and verify does not accept a partial run.

				With -f more than once, or DIR/... for every manifest below a folder, the gates run in
				turn. Each report has a folder of its own in the report folder, beside one junit.xml
				for all, and the exit code is the worst.`,
			Examples: []usage.Entry{
				{Term: "legate run", Text: "run all of legate.yaml"},
				{Term: "legate run ./...", Text: "run every manifest of a repository"},
				{Term: "legate run --only 'writes*' --keep", Text: "run some legs, and keep the sandbox to look at"},
				{Term: "legate run --against /opt/app/bin/collect.py", Text: "see how the candidate differs from what is deployed"},
				{Term: "legate run --shard 2/3 --report-dir shard-2", Text: "run one job of a CI matrix"},
			},
		},
		options: withManyFiles(runOptions()),
		most:    math.MaxInt,
		run:     runGate,
		runMany: runBatch,
		abort:   (*call).abortWrongCall,
	}
}

func runGate(c *call) error {
	ctx := untilSignal()
	g, err := gate.Load(c.file)
	if err != nil {
		return c.conclude(gate.Abort(c.file, c.opts, err))
	}
	return c.conclude(g.Run(ctx, c.observed()))
}

// abortWrongCall replaces the last run's report, which CI would otherwise take for this one's.
func (c *call) abortWrongCall(mistake error) error {
	if c.opts.Failed { // that report is the input, and the corrected call needs it
		return mistake
	}
	if c.namesMany() {
		if refusal := c.refuseSharedFolder(batch.Find(c.manifests())); refusal != nil {
			c.Say("%v", mistake)
			return refusal
		}
	}
	return c.concludeWrongCall(gate.Abort(c.file, c.opts, mistake))
}

// concludeWrongCall is [call.conclude] without the text report, which would bury the mistake.
func (c *call) concludeWrongCall(report *reports.Report) error {
	if len(report.Refusals) > 0 {
		return c.conclude(report)
	}
	c.sayErrors(report)
	c.tellGitHub(report)
	return verdict{report}
}
