package main

import (
	"errors"
	"os"
	"syscall"

	"github.com/legate-ci/legate/reports"
)

// tellGitHub annotates the manifest and adds to the step summary, on GitHub Actions.
func (c *call) tellGitHub(report *reports.Report) {
	if os.Getenv("GITHUB_ACTIONS") != "true" {
		return
	}
	_ = report.Annotations(c.Err, os.Getenv("GITHUB_WORKSPACE")) // the stream keeps its error
	if path := os.Getenv("GITHUB_STEP_SUMMARY"); path != "" {
		if err := appendSummary(path, report); err != nil {
			c.Say("the step summary was not written: %v", err)
		}
	}
}

func appendSummary(path string, report *reports.Report) error {
	if protected, ok := overlap(path, report); ok {
		return errors.New(path + " overlaps the protected path " + protected)
	}
	// O_NONBLOCK, so that a FIFO with no reader cannot hold the verdict back.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(report.Summary(file), file.Close())
}
