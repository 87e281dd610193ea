// Package compare says how two runs of one command differ.
//
// Each run is a [Side]. [Streams] compares the two sides of a compare leg, and
// [Runs] also compares the files in their snapshots. JSON is compared by key
// and other text by line, after a [Scrubber] has blanked what may differ.
// [Propose] works out such rules, and [TextDiff] renders a plain diff.
//
// Whether two sides differ is decided on their real bytes. What is shown is
// worked out again from masked bytes, so a secret neither hides a difference
// nor appears in one.
package compare

import (
	"fmt"
	"slices"

	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/reports"
)

// A Side is how one run of a command ended.
type Side struct {
	Name     string // heads its side of a diff, such as "original"
	Exit     int
	Signal   string // "" if it exited
	TimedOut bool

	Stdout, Stderr output.Content
	Normaliser     *output.Replacer // turns this side's sandbox paths into the live ones
	Files          *Snapshot        // for [Runs]; nil if it wrote none
}

// Options are the same for both sides. Either may be nil.
type Options struct {
	Scrub  *Scrubber
	Masker *output.Replacer
}

// A Result is how the exit status and output of two sides differ.
type Result struct {
	// Keys is sorted and never nil. It holds the path of each differing JSON
	// key, and "exit", "stdout" or "stderr" for any other difference.
	Keys        []string
	Differences []reports.Difference
}

// Failures returns the differences as the failures of a compare leg.
func (r Result) Failures() []reports.Failure {
	var failures []reports.Failure
	for _, d := range r.Differences {
		message := d.What + " differs between the original and the copy"
		if len(d.Keys) > 0 {
			message += "; if a key may differ, list it under scrub.keys"
		}
		failures = append(failures, reports.Failure{Check: "compare " + d.What, Message: message, Diff: d.Diff})
	}
	return failures
}

// Streams compares the exit status and output of two sides. An error means
// that they could not be compared, not that they differ.
func Streams(a, b Side, opts Options) (Result, error) {
	result := Result{Keys: []string{}}
	if endA, endB := a.ending(), b.ending(); endA != endB {
		result.Keys = append(result.Keys, "exit")
		result.Differences = append(result.Differences,
			reports.Difference{What: "exit", Diff: header(a.Name, b.Name) + ValueDiff("", endA, endB)})
	}
	for _, stream := range []struct {
		name string
		a, b output.Content
	}{{"stdout", a.Stdout, b.Stdout}, {"stderr", a.Stderr, b.Stderr}} {
		found, err := opts.compareContents(view{stream.a, a.Normaliser}, view{stream.b, b.Normaliser})
		if err != nil {
			return result, fmt.Errorf("comparing %s: %w", stream.name, err)
		}
		if !found.any() {
			continue
		}
		d := found.difference(stream.name, a, b)
		result.Differences = append(result.Differences, d)
		result.Keys = append(result.Keys, d.Keys...)
		if found.unkeyed {
			result.Keys = append(result.Keys, stream.name)
		}
	}
	slices.Sort(result.Keys)
	result.Keys = slices.Compact(result.Keys)
	return result, nil
}

// Runs compares exit status, output and written files, in that order.
func Runs(a, b Side, opts Options) ([]reports.Difference, error) {
	streams, err := Streams(a, b, opts)
	if err != nil {
		return streams.Differences, err
	}
	files, err := opts.compareFiles(a, b)
	return append(streams.Differences, files...), err
}

func (s Side) ending() string {
	switch {
	case s.TimedOut:
		return "timed out"
	case s.Signal != "":
		return "killed by " + s.Signal
	}
	return fmt.Sprint("exit ", s.Exit)
}
