// Package judge decides what observations mean.
//
// [Leg] turns what was [Observed] of a leg into its result. The other functions
// turn one kind of observation into refusals or warnings. Nothing here starts a
// process, opens a file or keeps state, so every decision is tested by a table.
package judge

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/gate/internal/effects"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// A Routing is where the three rules send a leg, and its command on that route.
type Routing struct {
	Route reports.Route
	Argv  []string
}

// Observed is all that was seen of one run of one leg. A compare leg has two
// processes, and the figures here are their sums.
type Observed struct {
	Declared *manifest.Leg
	Routing
	Fence legs.Fence

	// Last is the last process that the leg tried to start, or nil. One that did not start has no Duration.
	Last     *Process
	Duration time.Duration
	Killed   int
	Writes   reports.Observed[reports.Change]

	Effects        reports.Observed[reports.Effect]
	EffectsOmitted int
	Differences    []legs.Difference
	// AfterDifference says that the fence was unlike the host, for this leg or an earlier one in its sandbox.
	AfterDifference bool

	Passed   int // checks
	Failures []reports.Failure
	DiffKeys []string
	Against  []reports.Difference
	Updated  []reports.Golden
	Hints    []string

	// Refused says that a safety rule fired because of this leg.
	Refused bool
	// Errors say what could not be observed or checked. Nil entries are ignored.
	Errors []error
}

// A Process is one command that a leg ran, and what came of it.
type Process struct {
	legs.Result
	Command        legs.Leg
	Stdout, Stderr output.Content
	Logs           []reports.LogTail
	// Mirror is the folder of the sandbox that stands for the host's root.
	Mirror string
	// Both hide secrets. Readable spells paths for people, and Portable makes them alike in every run.
	Readable, Portable *output.Replacer
}

// SignalName names the signal that ended the process, or is empty.
func (p *Process) SignalName() string {
	if p.Signal == 0 {
		return ""
	}
	return cmp.Or(unix.SignalName(p.Signal), p.Signal.String())
}

// Leg gives a leg its result. A refusal outranks a failed check, which outranks
// a check that could not be made. A failure that the fence may have caused counts
// as such a check. Only a leg that did not pass keeps any output.
func Leg(o Observed) reports.Leg {
	leg := reports.Leg{
		Name: o.Declared.Name, Line: o.Declared.Line, Kind: string(o.Declared.Kind), Route: o.Route, Argv: o.Argv,
		Watched: o.Duration > 0, DurationMS: o.Duration.Milliseconds(), Killed: o.Killed, Writes: effects.Writes(o.Writes),
		Effects: o.Effects, EffectsOmitted: o.EffectsOmitted,
		ChecksPassed: o.Passed, ChecksFailed: len(o.Failures), Failures: o.Failures,
		DiffKeys: o.DiffKeys, Against: o.Against, Updated: o.Updated, Hints: o.Hints,
	}
	for _, d := range o.Differences {
		leg.Differences = append(leg.Differences, reports.FenceDifference{Path: d.Path, Message: d.Message})
	}
	p, err := o.Last, errors.Join(o.Errors...)
	if len(o.Failures) > 0 && o.AfterDifference {
		err = errors.Join(err, errors.New("it failed after the fence was unlike the host, so on the host it might pass; the warnings say where"))
	}
	if p != nil && p.Duration > 0 {
		err = errors.Join(err, describe(&leg, p))
	}
	if err != nil {
		leg.Error = err.Error()
	}
	switch {
	case o.Refused:
		leg.Status = reports.StatusRefused
	case len(o.Failures) > 0 && !o.AfterDifference:
		leg.Status = reports.StatusFailed
	case err != nil:
		leg.Status = reports.StatusIncomplete
	default:
		leg.Status = reports.StatusPassed
	}
	if p == nil || leg.Status == reports.StatusPassed {
		return leg
	}
	// An excerpt that cannot be read adds nothing to a leg that did not pass.
	leg.Stdout, _ = output.Excerpt(p.Stdout, p.Readable)
	leg.Stderr, _ = output.Excerpt(p.Stderr, p.Readable)
	leg.Logs = p.Logs
	if len(o.Failures) > 0 && !o.Refused {
		leg.Hints = slices.Concat(leg.Hints, hints(o))
	}
	return leg
}

// describe fills in how a process ended, and the digests of what it printed.
func describe(leg *reports.Leg, p *Process) error {
	leg.Argv, leg.Signal, leg.TimedOut = p.Argv, p.SignalName(), p.TimedOut
	if p.Exit >= 0 {
		leg.Exit = new(p.Exit)
	}
	var outErr, errErr error
	leg.StdoutSize, leg.StdoutSHA256, outErr = output.Digest(p.Stdout, p.Portable)
	leg.StderrSize, leg.StderrSHA256, errErr = output.Digest(p.Stderr, p.Portable)
	return errors.Join(outErr, errErr)
}

// Repeated folds the runs of one leg under --repeat into one result: the first
// of the worst, marked flaky if a run passed and another failed.
func Repeated(sum, latest reports.Leg) reports.Leg {
	worse := []reports.Status{reports.StatusPassed, reports.StatusIncomplete, reports.StatusFailed, reports.StatusRefused}
	runs := sum.Runs + 1
	flaky := sum.Flaky || sum.Status == reports.StatusPassed && latest.Status == reports.StatusFailed ||
		sum.Status == reports.StatusFailed && latest.Status == reports.StatusPassed
	if slices.Index(worse, latest.Status) > slices.Index(worse, sum.Status) {
		sum = latest
	}
	sum.Runs, sum.Flaky = runs, flaky
	return sum
}
