// Package problem has the two errors that the parts of a run hand back to people:
// one that carries a hint, and one that says that a safety rule fired.
package problem

import (
	"errors"
	"fmt"
	"strings"

	"github.com/legate-ci/legate/reports"
)

type hinted struct{ message, hint string }

func (h *hinted) Error() string { return strings.TrimSuffix(h.message+"; "+h.hint, "; ") }

// New returns an error with a hint, which tells the user what to do next.
func New(hint, format string, args ...any) error {
	return &hinted{fmt.Sprintf(format, args...), hint}
}

// List turns an error, which may be nil or joined, into a report's problems. Hints stay apart from messages.
func List(err error) (problems []reports.Problem) {
	var joined interface{ Unwrap() []error }
	var h *hinted
	switch {
	case err == nil:
	case !errors.As(err, &h):
		problems = []reports.Problem{{Message: err.Error()}}
	case errors.As(err, &joined):
		for _, each := range joined.Unwrap() {
			problems = append(problems, List(each)...)
		}
	default:
		problems = []reports.Problem{{Message: strings.Replace(err.Error(), h.Error(), h.message, 1), Hint: h.hint}}
	}
	return problems
}

// Refused is the error for safety rules that fired. It is never empty.
type Refused []reports.Refusal

func (r Refused) Error() string { return string(r[0].Reason) + ": " + r[0].Message }

// Refusals returns the refusals that err carries, if any.
func Refusals(err error) []reports.Refusal {
	var refused Refused
	errors.As(err, &refused)
	return refused
}
