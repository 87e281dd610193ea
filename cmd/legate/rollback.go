package main

import (
	"context"

	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/gate"
)

func rollbackCommand() command {
	return command{
		Command: usage.Command{
			Name: "rollback", Summary: "undo the newest deployment to a folder",
			About: `Puts back what the newest deployment to the folder replaced, and removes the files
				that it added, and the folders that it made if they are empty. Run again, it undoes
				the deployment before. It needs no manifest and runs no gate.

				It changes all of these files or none, and exits 2 if it changes none. A file that
				someone has changed since the deployment stops it, until you give --force.`,
			Examples: []usage.Entry{
				{Term: "legate rollback --to /opt/app/bin", Text: "go back one version"},
				{Term: "legate rollback --to /opt/app/bin --force", Text: "even over a hotfix, which is kept in the state folder"},
			},
		},
		options: []option{targetOption("the folder to roll back"), {
			Flag:  usage.Flag{Name: "force", Help: "also replace files that have changed since, and keep a copy of each"},
			field: func(c *call) any { return &c.recovery.Force },
		}},
		run: rollBack,
	}
}

func rollBack(c *call) error {
	ctx := untilSignal()
	if c.target == "" {
		return wrongCall(c.seeHelp(), "rollback needs --to DIR")
	}
	done, err := gate.Rollback(ctx, c.target, gate.RollbackOptions{Force: c.recovery.Force})
	if err != nil {
		if done == nil && ctx.Err() == nil {
			c.Say("%v", err)
			return refused{}
		}
		return err
	}
	// The target has changed, so nothing that fails from here on may change the exit code.
	c.Out.Print("rolled back " + describeDeployment(done.Deployment) + "\n" +
		labelled("restored", done.Restored...) + labelled("removed", done.Removed...) +
		labelled("what was displaced is kept in", done.Kept))
	for _, warning := range done.Warnings {
		c.Say("warning: %s", warning)
	}
	if h, err := gate.ReadHistory(context.WithoutCancel(ctx), c.target, ""); err != nil {
		c.Say("%v", err)
	} else if len(h.Deployments) == 0 {
		c.Out.Print("no earlier deployment is on record\n")
	} else {
		c.Out.Print("the newest is now " + describeDeployment(h.Deployments[0]) + "\n" + describeTarget(h))
	}
	return nil
}
