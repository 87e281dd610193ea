package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// LeftOver warns of the processes that were killed because they outlasted a leg's linger.
// Those of a leg that timed out were never waited for, and its failure says so.
func LeftOver(leg string, p *Process) (warnings []string) {
	if p.Killed == 0 || p.TimedOut {
		return nil
	}
	const most = 8
	names := slices.Compact(slices.Clone(p.KilledNames))
	if len(names) > most {
		names = append(names[:most], "others")
	}
	return []string{fmt.Sprintf("leg %q left processes running, which were killed before they finished: %s; wait for them, or raise linger (now %v)",
		leg, strings.Join(names, ", "), p.Command.Linger)}
}

// Unmatched fails a leg for each stub that had no rule for a call, whatever the script made
// of the refusal. The call's arguments may be live data, so they are left out.
func Unmatched(leg *manifest.Leg, p *Process) (failures []reports.Failure) {
	for _, stub := range leg.Stubs {
		if slices.Contains(p.Unmatched, stub.Name) {
			failures = append(failures, reports.Failure{
				Check: "stubs " + stub.Name, Line: stub.Line,
				Message: "a call matched none of its rules; add one, or end the list with {} (--show-diff prints the calls)",
			})
		}
	}
	return failures
}

// OverLimit is the failure of a leg that passed a limit, which the manifest sets at line.
func OverLimit(e legs.Excess, line int) reports.Failure {
	spell := func(n int64) string { return humanize.IBytes(uint64(n)) }
	if e.Limit == "processes" {
		spell = func(n int64) string { return fmt.Sprint(n) }
	}
	actual := spell(e.Used)
	if e.AtCeiling && e.Limit == "processes" {
		actual += " with their threads"
	}
	if e.AtCeiling {
		actual += ", the ceiling of its cgroup"
	}
	return reports.Failure{
		Check: "limits." + e.Limit, Line: line, Expected: "at most " + spell(e.Allowed), Actual: actual,
		Message: fmt.Sprintf("it passed its %s limit of %s, and was stopped", e.Limit, spell(e.Allowed)),
	}
}

// Unsuccessful says how a command that is no leg failed, or returns "" if it did not.
func Unsuccessful(p *Process) string {
	switch {
	case p.Exceeded.Limit != "":
		return "failed: " + OverLimit(p.Exceeded, 0).Message
	case p.TimedOut:
		return "timed out"
	case p.Signal != 0:
		return "was ended by " + p.SignalName()
	case p.Exit != 0:
		return fmt.Sprint("exited with ", p.Exit)
	}
	return ""
}
