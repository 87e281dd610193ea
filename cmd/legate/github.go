package main

import (
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/legate-ci/legate/reports"
)

// tellGitHub annotates the manifest and adds to the step summary, on GitHub Actions.
func (c *call) tellGitHub(report *reports.Report) {
	c.annotate(report)
	c.summarize(report.Summary, report)
}

func onGitHub() bool { return os.Getenv("GITHUB_ACTIONS") == "true" }

func (c *call) annotate(report *reports.Report) {
	if onGitHub() {
		_ = report.Annotations(c.Err, os.Getenv("GITHUB_WORKSPACE")) // the stream keeps its error
	}
}

// summarize adds to the step summary, unless that would write a path which one of the reports protects.
func (c *call) summarize(write func(io.Writer) error, of ...*reports.Report) {
	if path := os.Getenv("GITHUB_STEP_SUMMARY"); path != "" && onGitHub() {
		if err := appendSummary(path, write, of); err != nil {
			c.Say("the step summary was not written: %v", err)
		}
	}
}

func appendSummary(path string, write func(io.Writer) error, of []*reports.Report) error {
	if protected, ok := overlap(path, of...); ok {
		return errors.New(path + " overlaps the protected path " + protected)
	}
	// O_NONBLOCK, so that a FIFO with no reader cannot hold the verdict back.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}
