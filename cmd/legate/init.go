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
			Name: "init", Args: "[SCRIPT] [-- ARGS...]", Operand: anyFile,
			Summary: "write a manifest for a script",
			About: `Reads SCRIPT for its path constants, its helpers and its dry-run flag, and writes a
				short, commented manifest. It overwrites nothing.

				Where the shadow fence works, it also runs SCRIPT with ARGS behind that fence, with no
				network, to see what it really does. It then tests the draft, which must pass, and must
				go red when the script's work is taken away. Anywhere else it only reads SCRIPT.`,
			Examples: []usage.Entry{
				{Term: "legate init bin/collect.py", Text: "write legate.yaml"},
				{Term: "legate init -f backup.yaml backup.sh -- --full", Text: "for a script that needs arguments"},
				{Term: "legate init --unit /etc/systemd/system/backup.service", Text: "as systemd starts it"},
				{Term: "legate init backup.sh --cron /etc/cron.d/nightly", Text: "as cron starts it"},
			},
		},
		options: []option{file, {
			Flag:  usage.Flag{Name: "unit", Arg: "FILE", Value: anyFile, Help: "take the command, user, folder and environment from this systemd service"},
			field: func(c *call) any { return &c.drafting.Unit },
		}, {
			Flag:  usage.Flag{Name: "cron", Arg: "FILE", Value: anyFile, Help: "take them from this crontab; SCRIPT picks one of several jobs"},
			field: func(c *call) any { return &c.drafting.Cron },
		}, trustOption},
		most:        math.MaxInt,
		afterDashes: "the script's own arguments go after --",
		run:         initManifest,
	}
}

func initManifest(c *call) error {
	if len(c.operands)-c.trailing > 1 {
		return wrongCall(c.command.afterDashes, "init did not expect the argument %q", c.operands[1])
	}
	opts := c.drafting
	opts.Args, opts.File, opts.NoTrustCheck = c.operands, c.file, c.opts.NoTrustCheck
	started := opts.Unit != "" || opts.Cron != ""
	if len(c.operands) > c.trailing || !started && len(c.operands) > 0 {
		opts.Script, opts.Args = c.operands[0], c.operands[1:]
	} else if !started {
		return wrongCall(c.seeHelp(), "init needs SCRIPT, --unit or --cron")
	}
	draft, err := gate.Init(untilSignal(), opts)
	if err != nil {
		return err
	}
	how := "from reading the script, which was not run"
	if draft.Ran {
		how = "from reading the script and running it under the shadow fence"
	}
	notes := draft.Notes
	if draft.Ran && !draft.Passed {
		c.Out.Lines("WARNING: THIS DRAFT IS UNPROVEN: " + notes[0])
		notes = notes[1:]
	}
	c.Out.Lines("wrote " + shellWords(draft.Path) + ", " + how)
	if draft.Passed {
		c.Out.Lines("the gate passed, and went red when the script's work was taken away")
	}
	for _, note := range notes {
		c.Out.Lines("note: " + note)
	}
	file := ""
	if c.file != "" {
		file = " -f " + shellWords(draft.Path)
	}
	c.Out.Lines("next: read it, then try `legate plan" + file + "` and `legate run" + file + "`")
	return nil
}
