package main

import (
	"time"

	"github.com/legate-ci/legate/cmd/legate/internal/signature"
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

				Whoever can write a report can forge it. With --signers it must also have a signature,
				as sign makes, by a key that this allowed_signers file lists and that is valid now.`,
			Examples: []usage.Entry{
				{Term: "legate verify legate-report --fence shadow", Text: "accept only a pass under the strongest fence"},
				{Term: "legate verify report.yaml --subject /opt/app/bin/collect.py", Text: "check that what is deployed is what passed"},
				{Term: "legate verify legate-report --signers /etc/legate/signers", Text: "accept only what CI signed"},
			},
		},
		options: append(verifyOptions(), signersOption),
		least:   1, most: 1,
		run: verifyReport,
	}
}

// verifyOptions say what a report is held against.
func verifyOptions() []option {
	return []option{fileOption, subjectOption, {
		Flag: usage.Flag{
			Name: "fence", Arg: "WEAKEST", Help: "the weakest fence to accept",
			Value: usage.Value{Choices: legs.FenceNames()},
		},
		field: func(c *call) any { return &c.opts.Fence },
	}, trustOption}
}

var signersOption = option{
	Flag:  usage.Flag{Name: "signers", Arg: "FILE", Value: anyFile, Help: "want a signature by a key in this allowed_signers file"},
	field: func(c *call) any { return &c.signers },
}

// An evidence is a report, and the very bytes that it was parsed from.
type evidence struct {
	*reports.Report
	file   string
	data   []byte
	signer string // under --signers
}

func verifyReport(c *call) error {
	e, err := c.verified()
	if err != nil {
		return err
	}
	line := "verified: a complete pass of " + e.Subject.Fingerprint + " under fence " + string(e.Fence)
	if e.signer != "" {
		line += ", signed by " + reports.SanitizeLine(e.signer)
	}
	c.Out.Lines(line)
	return nil
}

// verified returns the call's report if it is a complete pass of the gate as it is now, and otherwise says why not.
func (c *call) verified() (*evidence, error) {
	g, err := gate.Load(c.file)
	if err != nil {
		return nil, err
	}
	e, err := c.readEvidence(g.Mask)
	if err != nil {
		return nil, err
	}
	mismatches, err := g.Verify(e.Report, c.opts)
	if err != nil {
		return nil, err
	}
	return e, c.refuseMismatches(mismatches, "a complete pass of this gate as it is now", g.Mask)
}

// readEvidence reads the call's report. Under --signers, it parses no byte that a listed key has not signed.
func (c *call) readEvidence(mask func(string) string) (*evidence, error) {
	e := &evidence{}
	var err error
	e.Report, err = reports.ReadChecked(c.operands[0], func(file string, data []byte) error {
		e.file, e.data = file, data
		if c.signers == "" {
			return nil
		}
		signers, err := signature.ReadSigners(c.signers)
		if err == nil {
			e.signer, err = signers.Check(file, data, time.Now())
		}
		return err
	})
	if err != nil {
		c.Say("not verified: %s", mask(err.Error()))
		return nil, refused{}
	}
	return e, nil
}

func (c *call) refuseMismatches(mismatches []reports.Mismatch, wanted string, mask func(string) string) error {
	if len(mismatches) == 0 {
		return nil
	}
	c.Say("not verified: %s is not %s", shellWords(mask(c.operands[0])), wanted)
	for _, mismatch := range mismatches {
		c.Err.Lines("  " + mask(mismatch.String()))
	}
	c.Err.Lines("  hint: run the whole gate again with `legate run`")
	return refused{}
}
