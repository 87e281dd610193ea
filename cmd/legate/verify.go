package main

import (
	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/gate"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

func verifyCommand() command {
	return command{
		Command: usage.Command{
			Name: "verify", Args: "REPORT", Operand: anyFile,
			Summary: "check that a report is a complete pass of the present bytes",
			About: `Exits 0 only if REPORT, a report.yaml or its folder, is a complete pass of this
				manifest, with these golden and seed files, for the subject as it is now. Otherwise
				it names each difference on standard error and exits 2.

				A report is not signed: whoever can write the file can forge it.`,
			Examples: []usage.Entry{
				{Term: "legate verify legate-report --fence shadow", Text: "accept only a pass under the strongest fence"},
				{Term: "legate verify report.yaml --subject /opt/app/bin/collect.py", Text: "check that what is deployed is what passed"},
			},
		},
		options: []option{fileOption, subjectOption, {
			Flag: usage.Flag{
				Name: "fence", Arg: "WEAKEST", Help: "the weakest fence to accept",
				Value: usage.Value{Choices: legs.FenceNames()},
			},
			field: func(c *call) any { return &c.opts.Fence },
		}, trustOption},
		least: 1, most: 1,
		run: verifyReport,
	}
}

func verifyReport(c *call) error {
	g, err := gate.Load(c.file)
	if err != nil {
		return err
	}
	path := c.operands[0]
	report, err := reports.Read(path)
	if err != nil {
		c.Say("not verified: %s", g.Mask(err.Error()))
		return refused{}
	}
	mismatches, err := g.Verify(report, c.opts)
	if err != nil {
		return err
	}
	if len(mismatches) > 0 {
		c.Say("not verified: %s is not a complete pass of this gate as it is now", shellWords(g.Mask(path)))
		for _, mismatch := range mismatches {
			c.Err.Lines("  " + g.Mask(mismatch.String()))
		}
		c.Err.Lines("  hint: run the whole gate again with `legate run`")
		return refused{}
	}
	c.Out.Lines("verified: a complete pass of " + report.Subject.Fingerprint + " under fence " + string(report.Fence))
	return nil
}
