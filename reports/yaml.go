package reports

import (
	"fmt"
	"io"
	"slices"

	"github.com/legate-ci/legate/reports/internal/yamlout"
)

// yamlMark starts every report.yaml, and is how [Clear] knows one.
const yamlMark = "# legate report\n"

// maxExcerpts bounds the legs' output and diffs in one report.yaml, so that
// any number of noisy failures still leaves a file that [Read] opens.
const maxExcerpts = 64 << 20

// YAML writes a settled report as report.yaml holds it. It fails rather than
// write a report that is too large for [Read].
func (r *Report) YAML(w io.Writer) error {
	if len(r.Legs) > maxLegs {
		return errTooManyLegs
	}
	limited := &limitedWriter{w: w, left: maxOwnSize}
	if _, err := io.WriteString(limited, yamlMark); err != nil {
		return err
	}
	return yamlout.Encode(limited, r.withExcerptsWithin(maxExcerpts))
}

// withExcerptsWithin returns the report, or a copy whose later legs lack their output and diffs.
func (r *Report) withExcerptsWithin(budget int) *Report {
	first := 0
	for ; first < len(r.Legs); first++ {
		if budget -= r.Legs[first].excerptSize(); budget < 0 {
			break
		}
	}
	if first == len(r.Legs) {
		return r
	}
	lean := *r
	lean.Legs = slices.Clone(r.Legs)
	lean.Warnings = append(slices.Clip(r.Warnings),
		fmt.Sprintf("from leg %q on, output and diffs are left out of this file for their size; see %s", r.Legs[first].Name, textName))
	for i := first; i < len(lean.Legs); i++ {
		l := &lean.Legs[i]
		l.Stdout, l.Stderr, l.Logs = "", "", nil
		l.Failures, l.Against, l.Updated = slices.Clone(l.Failures), slices.Clone(l.Against), slices.Clone(l.Updated)
		for j := range l.Failures {
			l.Failures[j].Expected, l.Failures[j].Actual, l.Failures[j].Diff = "", "", ""
		}
		for j := range l.Against {
			l.Against[j].Diff = ""
		}
		for j := range l.Updated {
			l.Updated[j].Diff = ""
		}
	}
	return &lean
}

func (l *Leg) excerptSize() int {
	size := len(l.Stdout) + len(l.Stderr)
	for _, f := range l.Failures {
		size += len(f.Expected) + len(f.Actual) + len(f.Diff)
	}
	for _, d := range l.Against {
		size += len(d.Diff)
	}
	for _, g := range l.Updated {
		size += len(g.Diff)
	}
	for _, log := range l.Logs {
		size += len(log.Tail)
	}
	return size
}

type limitedWriter struct {
	w    io.Writer
	left int
}

func (l *limitedWriter) Write(p []byte) (int, error) {
	if l.left -= len(p); l.left < 0 {
		return 0, fmt.Errorf("the report is larger than %d MiB", maxOwnSize>>20)
	}
	return l.w.Write(p)
}
