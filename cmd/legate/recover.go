package main

import (
	"context"
	"slices"

	"github.com/legate-ci/legate/cmd/legate/internal/console"
	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/gate"
)

func recoverCommand() command {
	file := fileOption
	file.Help = "not read: recovery covers every gate of this user"
	return command{
		Command: usage.Command{
			Name: "recover", Summary: "finish what a killed run left open",
			About: `Finishes each restore, and undoes each deployment or rollback, that a killed run
				of this user left open, and removes its sandbox. Whatever is displaced is kept in the
				state folder. It exits 0 once nothing is left open, and otherwise 2.

				A file that changed after the killed leg's time was up may be someone else's work.
				It is listed and left alone until you give --force or --accept.`,
			Examples: []usage.Entry{
				{Term: "legate recover", Text: "after a run is refused with recovery_pending"},
				{Term: "legate recover --accept", Text: "keep what the real writer has written since"},
			},
		},
		options: []option{{
			Flag:  usage.Flag{Name: "force", Help: "restore the listed files too"},
			field: func(c *call) any { return &c.recovery.Force },
		}, {
			Flag:  usage.Flag{Name: "accept", Help: "leave the listed files as they are"},
			field: func(c *call) any { return &c.recovery.Accept },
		}, file},
		run: recoverRuns,
	}
}

func recoverRuns(c *call) error {
	ctx := untilSignal()
	recoveries, err := gate.Recover(ctx, c.recovery)
	open := slices.ContainsFunc(recoveries, func(r gate.Recovery) bool { return r.Open })
	to := c.Out
	if open {
		to = c.Err
	}
	for _, r := range recoveries {
		printRecovery(to, r)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case open:
		if err != nil {
			c.Say("%v", err)
		}
		c.Say("the recovery is not finished, and runs on these paths are refused until it is")
		return refused{}
	case err != nil:
		return err
	}
	c.Out.Print("nothing is left open\n")
	return nil
}

func printRecovery(to *console.Stream, r gate.Recovery) {
	to.Lines(r.What)
	list := func(label string, paths ...string) { to.Print(labelled(label, paths...)) }
	list("restored", r.Restored...)
	list("changed since, perhaps by someone else", r.Undecided...)
	for _, problem := range r.Problems {
		to.Lines("  problem: " + problem)
	}
	list("what was displaced is kept in", r.Kept)
	list("the backup is in", r.Backup)
	if len(r.Undecided) > 0 {
		to.Lines("  way out: `legate recover --force` restores these too, and keeps what they hold now; `legate recover --accept` leaves them as they are")
	}
}
