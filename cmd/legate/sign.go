package main

import (
	"fmt"
	"os"

	"golang.org/x/term"

	"github.com/legate-ci/legate/cmd/legate/internal/signature"
	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/gate"
	"github.com/legate-ci/legate/reports"
)

func signCommand() command {
	return command{
		Command: usage.Command{
			Name: "sign", Args: "REPORT", Operand: anyFile,
			Summary: "verify a report, and sign it with an SSH key",
			About: `Checks REPORT as verify does, then writes report.yaml.sig beside it: an SSH signature
				in the namespace legate, which verify --signers and ssh-keygen -Y verify accept.

				The key is a private one, or a public one or a certificate that the agent holds. An
				encrypted key is taken from the agent, or else its passphrase is asked for.

				A leg can read whatever its user can, so keep the key away until the run has ended.`,
			Examples: []usage.Entry{
				{Term: "legate sign legate-report --key ~/.ssh/id_ed25519.pub", Text: "sign through the agent"},
				{Term: "legate sign legate-report --key <(printenv GATE_KEY) --fence shadow", Text: "sign in CI, and only a pass under the strongest fence"},
			},
		},
		options: append([]option{{
			Flag:  usage.Flag{Name: "key", Arg: "FILE", Value: anyFile, Help: "a private key, or a public one that the agent holds (required)"},
			field: func(c *call) any { return &c.key },
		}}, verifyOptions()...),
		least: 1, most: 1,
		run: signReport,
	}
}

func signReport(c *call) error {
	if c.key == "" {
		return wrongCall(c.seeHelp(), "sign needs --key FILE")
	}
	e, err := c.verified()
	if err != nil {
		return err
	}
	path := signature.Path(e.file)
	// The report's own list may be another host's, so the manifest is asked as well.
	if protected, ok := overlap(path, e.Report, gate.Abort(c.file, gate.Options{}, nil)); ok {
		return &gate.RefusedError{Refusals: []reports.Refusal{{
			Reason: reports.ReasonOverlap, Hint: "copy the report to another folder, and sign it there",
			Message: fmt.Sprintf("the signature, %s, overlaps the protected path %s", path, protected),
		}}}
	}
	fingerprint, err := signature.Sign(e.file, e.data, c.key, c.passphrase())
	if err != nil {
		return err
	}
	c.Out.Lines("signed with " + fingerprint + ": " + shellWords(path))
	return nil
}

// passphrase returns a way to ask for the key's passphrase, or nil if there is no terminal.
func (c *call) passphrase() func() ([]byte, error) {
	terminal := int(os.Stdin.Fd())
	if !term.IsTerminal(terminal) {
		return nil
	}
	return func() ([]byte, error) {
		c.Err.Print("Passphrase for " + shellWords(c.key) + ": ")
		defer c.Err.Print("\n")
		return term.ReadPassword(terminal)
	}
}
