package main

import (
	"math"

	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/gate"
)

func initCommand() command {
	file := fileOption
	file.Help = "the manifest to write (default: legate.yaml)"
	return command{
		Command: usage.Command{
			Name: "init", Args: "SCRIPT [-- ARGS...]", Operand: anyFile,
			Summary: "write a manifest for a script",
			About: `Reads SCRIPT for its path constants, its helpers and its dry-run flag, and writes a
				short, commented manifest. It overwrites nothing.

				Where the shadow fence works, it also runs SCRIPT with ARGS behind that fence, with no
				network, to see what it really writes. Anywhere else it only reads it.`,
			Examples: []usage.Entry{
				{Term: "legate init bin/collect.py", Text: "write legate.yaml"},
				{Term: "legate init -f backup.yaml backup.sh -- --full", Text: "for a script that needs arguments"},
			},
		},
		options: []option{file, trustOption},
		least:   1, most: math.MaxInt,
		run: initManifest,
	}
}

func initManifest(c *call) error {
	if len(c.operands)-c.trailing > 1 {
		return wrongCall("the script's own arguments go after --", "init did not expect the argument %q", c.operands[1])
	}
	draft, err := gate.Init(untilSignal(), gate.InitOptions{
		Script: c.operands[0], Args: c.operands[1:], File: c.file, NoTrustCheck: c.opts.NoTrustCheck,
	})
	if err != nil {
		return err
	}
	how := "from reading the script, which was not run"
	if draft.Ran {
		how = "from reading the script and running it under the shadow fence"
	}
	c.Out.Lines("wrote " + shellWords(draft.Path) + ", " + how)
	for _, note := range draft.Notes {
		c.Out.Lines("note: " + note)
	}
	file := ""
	if c.file != "" {
		file = " -f " + shellWords(draft.Path)
	}
	c.Out.Lines("next: read it, then try `legate plan" + file + "` and `legate run" + file + "`")
	return nil
}
