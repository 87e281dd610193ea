package record

import (
	"fmt"
	"slices"
	"sync"

	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/reports"
)

// Findings gathers a run's refusals, errors and warnings. It is safe for concurrent use.
type Findings struct {
	mu       sync.Mutex
	refusals []reports.Refusal
	errors   []reports.Problem
	warnings []string
}

// Refuse records safety rules that fired.
func (f *Findings) Refuse(refusals ...reports.Refusal) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refusals = append(f.refusals, refusals...)
}

// Fail records an error that leaves the run without a verdict, or the refusals
// of a [problem.Refused]. It ignores nil.
func (f *Findings) Fail(err error) {
	if refusals := problem.Refusals(err); refusals != nil {
		f.Refuse(refusals...)
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.errors = append(f.errors, problem.List(err)...)
}

// Warn records warnings, each once however often it is given.
func (f *Findings) Warn(warnings ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, warning := range warnings {
		if !slices.Contains(f.warnings, warning) {
			f.warnings = append(f.warnings, warning)
		}
	}
}

// Warnf records one warning, formatted as by [fmt.Sprintf].
func (f *Findings) Warnf(format string, args ...any) { f.Warn(fmt.Sprintf(format, args...)) }

// Refusals returns the refusals so far.
func (f *Findings) Refusals() []reports.Refusal {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clip(f.refusals)
}

// Refused reports whether a safety rule has fired.
func (f *Findings) Refused() bool { return len(f.Refusals()) > 0 }

// Stopped reports whether there is a refusal or an error, so that the run must take no further step.
func (f *Findings) Stopped() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.refusals)+len(f.errors) > 0
}
