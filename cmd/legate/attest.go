package main

import (
	"github.com/legate-ci/legate/cmd/legate/internal/attest"
	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/reports"
)

func attestCommand() command {
	return command{
		Command: usage.Command{
			Name: "attest", Args: "REPORT", Operand: anyFile,
			Summary: "print an in-toto statement that the gated files passed",
			About: `Prints an in-toto Statement v1, in JSON, whose subjects are the files that REPORT
				gated. It is not signed: hand it to cosign, or to GitHub's attestation action.
				For a report that is not a complete pass, it prints nothing and exits 2.

				No manifest is needed, since the statement names files by their digests. With -f or
				--subject, the report is also held against that gate, as by verify.`,
			Examples: []usage.Entry{
				{Term: "legate attest legate-report >statement.json", Text: "state what passed"},
				{Term: "legate attest legate-report -f . --fence shadow", Text: "and only if it is this checkout, under the strongest fence"},
			},
		},
		options: append(verifyOptions(), signersOption),
		least:   1, most: 1,
		run: attestReport,
	}
}

func attestReport(c *call) (err error) {
	unmasked := func(text string) string { return text } // the report was masked when it was written
	var e *evidence
	if c.file != "" || c.opts.Subject != "" {
		e, err = c.verified()
	} else {
		e, err = c.readEvidence(unmasked)
	}
	if err != nil {
		return err
	}
	if err := c.refuseMismatches(attest.Check(e.Report, reports.Fence(c.opts.Fence)), "a complete pass", unmasked); err != nil {
		return err
	}
	statement, err := attest.Statement(e.Report, e.data)
	if err != nil {
		return err
	}
	return c.answer(statement)
}
