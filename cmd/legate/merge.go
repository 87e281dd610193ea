package main

import (
	"errors"
	"math"

	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/reports"
)

func mergeCommand() command {
	return command{
		Command: usage.Command{
			Name: "merge", Args: "REPORT...", Operand: anyFile,
			Summary: "join the reports of shards into one",
			About: `Joins the reports of one gate's shards, writes the result to the report folder, and
				exits by its verdict. It has the weakest fence among them, and is complete only if
				every shard is there once. Shards of another manifest or subject are exit 3.

				Each REPORT is a report.yaml or its folder. No manifest is needed.`,
			Examples: []usage.Entry{
				{Term: "legate merge shards/* && legate verify legate-report", Text: "turn a CI matrix into one verdict"},
			},
		},
		options: []option{reportDirOption, quietOption, verboseOption},
		least:   1, most: math.MaxInt,
		run: mergeShards,
		abort: func(c *call, mistake error) error {
			shards, _ := readShards(c.operands) // for their protected paths
			return abortMerge(c, shards, mistake)
		},
	}
}

func mergeShards(c *call) error {
	shards, err := readShards(c.operands)
	if err != nil {
		return abortMerge(c, shards, err)
	}
	merged, err := reports.Merge(shards...)
	if err != nil {
		return abortMerge(c, shards, err)
	}
	publishMerged(merged, c.opts.ReportDir, shards)
	return c.conclude(merged)
}

// readShards returns all the reports that can be read, and the errors of the rest.
func readShards(paths []string) (shards []*reports.Report, errs error) {
	for _, path := range paths {
		if shard, err := reports.Read(path); err != nil {
			errs = errors.Join(errs, err)
		} else {
			shards = append(shards, shard)
		}
	}
	return shards, errs
}

// abortMerge puts a report of the failure in place of any earlier one, unless that one is a shard.
func abortMerge(c *call, shards []*reports.Report, cause error) error {
	if c.inputInReportFolder() {
		return cause
	}
	report := &reports.Report{Errors: []reports.Problem{{Message: cause.Error()}}}
	for _, shard := range shards {
		report.Manifest = shard.Manifest
		report.Protected = append(report.Protected, shard.Protected...)
	}
	publishMerged(report, c.opts.ReportDir, shards)
	return c.concludeWrongCall(report)
}

// publishMerged settles a report and writes it, or adds to it why it could not be written.
func publishMerged(report *reports.Report, dir string, shards []*reports.Report) {
	report.Settle()
	defer report.Settle()
	if protected, ok := overlap(dir, shards...); ok {
		report.Refusals = append(report.Refusals, folderOverlaps(dir, protected))
		return
	}
	folder, err := reports.Clear(dir)
	if err == nil {
		err = folder.Write(report)
	}
	if err != nil {
		report.Errors = append(report.Errors, reports.Problem{Message: err.Error()})
	}
}
