package main

import (
	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/gate"
)

func deployCommand() command {
	options := append([]option{targetOption("the folder to install in")}, wholeRunOptions()...)
	for _, o := range partialRunOptions() {
		o.barred = "only a pass of the whole gate is deployed; use `legate run` for a part"
		options = append(options, o)
	}
	disposable := disposableOption()
	disposable.barred = "a machine that is deployed to is not a throwaway"
	options = append(options, disposable)
	return command{
		Command: usage.Command{
			Name: "deploy", Summary: "run the whole gate, and install the bytes that passed",
			About: `Runs the whole gate. On a pass it installs the subject and its includes in the
				folder given to --to: the very bytes that were gated, not rewritten, each file
				atomically and the subject last. On any other verdict it installs nothing.

				It warns of a file in the folder that someone has changed, and keeps a copy; of a
				subject that has lost its run bit; and of a live path that the legs' user could not
				write. Under --strict each of these stops it. The rollback command undoes it.`,
			Examples: []usage.Entry{
				{Term: "legate deploy --to /opt/app/bin", Text: "gate and install"},
				{Term: `legate deploy --to /opt/app/bin --approved "$REVIEWED"`, Text: "and only the bytes that were reviewed"},
			},
		},
		options: options,
		run:     deployGate,
		abort:   (*call).abortWrongCall,
	}
}

func deployGate(c *call) error {
	ctx := untilSignal()
	if c.target == "" {
		return c.abortWrongCall(wrongCall(c.seeHelp(), "deploy needs --to DIR"))
	}
	g, err := gate.Load(c.file)
	if err != nil {
		return c.conclude(gate.Abort(c.file, c.opts, err))
	}
	return c.conclude(g.Deploy(ctx, c.target, c.observed()))
}
