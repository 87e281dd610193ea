package main

import (
	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/gate"
)

func fingerprintCommand() command {
	return command{
		Command: usage.Command{
			Name: "fingerprint", Summary: "print the subject's fingerprint",
			About: `Prints, alone on a line, a digest of the names, executable bits and bytes of the
				subject and its includes. It is the same wherever the tree lies.`,
			Examples: []usage.Entry{
				{Term: "legate fingerprint", Text: "get the value for --approved"},
				{Term: "legate fingerprint --subject /opt/app/bin/collect.py", Text: "identify what is deployed"},
			},
		},
		options: []option{fileOption, subjectOption, trustOption},
		run:     printFingerprint,
	}
}

func printFingerprint(c *call) error {
	g, err := gate.Load(c.file)
	if err != nil {
		return err
	}
	fingerprint, err := g.Fingerprint(c.opts)
	if err != nil {
		return err
	}
	return c.answer(fingerprint + "\n")
}
