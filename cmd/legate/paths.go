package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
)

// overlap finds a path that one of the reports lists as protected, and that a write at path could reach.
func overlap(path string, of ...*reports.Report) (protected string, ok bool) {
	if !filepath.IsAbs(path) {
		dir, _ := os.Getwd() // with no working directory, a relative path cannot be written either
		path = dir + "/" + path
	}
	for _, report := range of {
		for _, p := range report.Protected {
			// A report does not say which of its paths are globs, so each is read both ways.
			for _, glob := range []bool{false, true} {
				if set, err := watch.NewSet([]watch.Path{{Path: p.Path, Glob: glob}}); err == nil {
					if _, ok := set.Overlaps(path); ok {
						return p.Path, true
					}
				}
			}
		}
	}
	return "", false
}

func folderOverlaps(dir, protected string) reports.Refusal {
	return reports.Refusal{
		Reason: reports.ReasonOverlap, Path: protected, Hint: "choose another with --report-dir",
		Message: fmt.Sprintf("the report folder, %s, overlaps the protected path %s", dir, protected),
	}
}

func (c *call) reportFile() string { return filepath.Join(c.opts.ReportDir, "report.yaml") }

// inputInReportFolder reports whether the call names a report that clearing the
// report folder would remove. It goes by the words, since a wrong call's
// operands cannot be told from the values of its unknown flags.
func (c *call) inputInReportFolder() bool {
	var standing []os.FileInfo
	for _, path := range reports.Standing(c.opts.ReportDir) {
		if info, err := os.Stat(path); err == nil {
			standing = append(standing, info)
		}
	}
	isStanding := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && slices.ContainsFunc(standing, func(other os.FileInfo) bool { return os.SameFile(info, other) })
	}
	for i, word := range c.words {
		if i > 0 && c.words[i-1] == "--report-dir" || strings.HasPrefix(word, "--report-dir=") {
			continue
		}
		_, value, _ := strings.Cut(word, "=")
		// report.txt in place of report.yaml is a slip that must not cost the report.
		if slices.ContainsFunc([]string{word, value}, func(path string) bool {
			dir, name := filepath.Split(path)
			return isStanding(path) || isStanding(path+"/report.yaml") ||
				(name == "report.txt" || name == "junit.xml") && isStanding(dir+"report.yaml")
		}) {
			return true
		}
	}
	return false
}
