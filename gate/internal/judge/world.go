package judge

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// OverLimit is the failure of a leg that passed a limit, which the manifest sets at line.
func OverLimit(e legs.Excess, line int) reports.Failure {
	spell := func(n int64) string { return humanize.IBytes(uint64(n)) }
	if e.Limit == "processes" {
		spell = func(n int64) string { return fmt.Sprint(n) }
	}
	return reports.Failure{
		Check: "limits." + e.Limit, Line: line, Expected: "at most " + spell(e.Allowed), Actual: spell(e.Used),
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
