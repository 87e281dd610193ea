package main

import (
	"fmt"
	"time"

	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/gate"
)

func historyCommand() command {
	return command{
		Command: usage.Command{
			Name: "history", Summary: "list the deployments to a folder",
			About: `Lists this user's last 10 deployments to the folder given to --to, newest first,
				with their fingerprints, and says whether the folder still holds the newest. It
				needs no manifest.`,
			Examples: []usage.Entry{
				{Term: "legate history --to /opt/app/bin", Text: "see what is deployed, and whether someone has changed it"},
			},
		},
		options: []option{targetOption("the folder that was deployed to")},
		run:     showHistory,
	}
}

func targetOption(help string) option {
	return option{
		Flag:  usage.Flag{Name: "to", Arg: "DIR", Value: anyFolder, Help: help + " (required)"},
		field: func(c *call) any { return &c.target },
	}
}

func showHistory(c *call) error {
	if c.target == "" {
		return wrongCall(c.seeHelp(), "history needs --to DIR")
	}
	h, err := gate.ReadHistory(untilSignal(), c.target, "")
	if err != nil {
		return err
	}
	text := ""
	for _, d := range h.Deployments {
		text += describeDeployment(d) + "\n"
	}
	return c.answer(text + describeTarget(h))
}

func describeDeployment(d gate.Deployment) string {
	return fmt.Sprintf("%s  %s  %s", d.Time.Format(time.RFC3339), shellWords(d.Fingerprint), shellWords(d.Subject))
}

// describeTarget says whether the target holds the newest deployment.
func describeTarget(h *gate.History) string {
	target := shellWords(h.Target)
	switch {
	case h.Unfinished:
		return target + " may be half changed: a deployment or a rollback was left unfinished; run `legate recover`\n"
	case len(h.Deployments) == 0:
		return "no deployment to " + target + " is on record for this user\n"
	case len(h.Drifted) == 0:
		return target + " holds the newest deployment\n"
	}
	return target + " has drifted from the newest deployment\n" + labelled("changed since", h.Drifted...)
}

// labelled gives an indented line for each path that is not empty.
func labelled(label string, paths ...string) (lines string) {
	for _, path := range paths {
		if path != "" {
			lines += "  " + label + ": " + shellWords(path) + "\n"
		}
	}
	return lines
}
