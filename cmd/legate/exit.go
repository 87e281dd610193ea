package main

import (
	"errors"

	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/gate"
	"github.com/legate-ci/legate/reports"
)

// A command returns nil, one of these errors, or any other for "no verdict".
// The first three have been explained to the user already.
type (
	// verdict is a run or a plan that knows its own exit code.
	verdict struct{ of interface{ ExitCode() int } }
	// answeredNo is a question that got the answer no, such as doctor's.
	answeredNo struct{}
	// refused is a safety rule that fired outside a run.
	refused struct{}
)

func (verdict) Error() string    { return "the run has its own verdict" }
func (answeredNo) Error() string { return "the answer is no" }
func (refused) Error() string    { return "refused" }

// exitCode maps what a command returned to an exit code, and says whether the
// error has yet to be printed. The numbers themselves are those of a report.
func exitCode(err error) (code int, unsaid bool) {
	var (
		settled verdict
		signal  gate.Interrupted
		refusal *gate.RefusedError
	)
	like := reports.Report{Verdict: reports.VerdictIncomplete}
	switch {
	case err == nil:
		return 0, false
	case errors.As(err, &settled):
		return settled.of.ExitCode(), false
	case errors.Is(err, answeredNo{}):
		like.Verdict = reports.VerdictFail
	case errors.Is(err, refused{}):
		like.Verdict = reports.VerdictRefused
	case errors.As(err, &refusal):
		like.Verdict, unsaid = reports.VerdictRefused, true
	case errors.As(err, &signal):
		like.Interrupted, unsaid = string(signal), true
	default:
		unsaid = true
	}
	return like.ExitCode(), unsaid
}

func exitCodes() []usage.Entry {
	return []usage.Entry{
		{Term: "0", Text: "pass: every selected leg met its expectations, and no protected path changed"},
		{Term: "1", Text: "fail: an expectation was not met"},
		{Term: "2", Text: "refused: a safety rule fired; standard error says which, and the way out"},
		{Term: "3", Text: "incomplete: no verdict, as for a wrong call, a bad manifest or a missing fence"},
		{Term: "130, 143", Text: "interrupted by SIGINT, or by SIGTERM or SIGHUP; the watch, any restore and the reports still happen"},
	}
}
