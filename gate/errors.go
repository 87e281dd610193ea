package gate

import (
	"strings"

	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/reports"
)

// A RefusedError says that a safety rule fired where there is no report to hold it.
type RefusedError struct{ Refusals []reports.Refusal }

func (e *RefusedError) Error() string {
	var lines []string
	for _, r := range e.Refusals {
		lines = append(lines, string(r.Reason)+": "+r.Message)
		if r.Hint != "" {
			lines = append(lines, "  hint: "+r.Hint)
		}
	}
	return strings.Join(lines, "\n")
}

// exported gives a refusal of the packages beneath this one the type that callers test for.
func exported(err error) error {
	if refusals := problem.Refusals(err); refusals != nil {
		return &RefusedError{refusals}
	}
	return err
}
