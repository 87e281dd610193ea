package legs

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/warden"
)

// A Service is what is known of one that has ended.
type Service struct {
	Name string
	// Fault says why it ended before it was stopped, if it did. Only one result tells of that.
	Fault string
	// Output is the end of what it printed, on both streams.
	Output []byte
}

// Services is what a runner's services did since the last result.
type Services struct {
	Ended []Service
	// These four are as in [Result], which leaves them out.
	Writes         []Write
	Moves          []Move
	Effects        []Effect
	EffectsOmitted int
	// Differences are those among the result's that are known to be theirs. A leg may suffer from them too.
	Differences []Difference
	// Paths holds all that services have ever written, in the sandbox too, but for what this leg wrote.
	Paths map[string]bool
}

// Start is [Runner.Run] for a command that goes on beside later legs, and returns once
// it has started. It has no timeout, limits or input, and ends no later than the runner.
// The runner must have [Config.Services].
func (r *Runner) Start(ctx context.Context, name string, leg Leg) (Result, error) {
	if !r.config.Services || name == "" {
		return Result{}, errors.New("a service needs a name, and a runner that expects services")
	}
	return r.run(ctx, name, leg, io.Discard, io.Discard)
}

// StopServices ends all services. The result lists each, and holds all that was
// written since the last one, and all their calls of stubs.
func (r *Runner) StopServices() (result Result, err error) {
	outcome, err := r.warden.StopServices()
	if errors.Is(err, ErrLost) {
		proc.KillMarked(r.config.mark())
	}
	r.note(&result, outcome)
	return result, errors.Join(err, collectStubs(&r.serviceStubs, &result), noVerdict(context.Background(), outcome.Exit))
}

// GuardsPorts reports whether, behind this fence and on this host, legs can be kept
// from a server of the host's that has the port of one of their services.
func (f Fence) GuardsPorts() bool { return f.Traits().HoldsNetwork || warden.CanListen() }

// noteServices moves what services did out of a leg's result.
func (result *Result) noteServices(outcome warden.Outcome) {
	s := &result.Services
	for _, ended := range outcome.Services {
		s.Ended = append(s.Ended, Service(ended))
	}
	s.Effects, s.EffectsOmitted, s.Differences = fromLog(outcome.ByServices)
	result.Differences = append(result.Differences, s.Differences...)
	if len(outcome.ServicePaths) == 0 {
		return
	}
	s.Paths = make(map[string]bool, len(outcome.ServicePaths))
	for _, path := range outcome.ServicePaths {
		s.Paths[path] = true
	}
	for _, d := range outcome.Differences {
		if s.Paths[d.Path] {
			s.Differences = append(s.Differences, Difference(d))
		}
	}
	s.Writes = slices.DeleteFunc(slices.Clone(result.Writes), func(w Write) bool { return !s.Paths[w.Path] })
	s.Moves = slices.DeleteFunc(slices.Clone(result.Moves), func(m Move) bool { return !s.Paths[m.Path] })
	result.Writes = slices.DeleteFunc(result.Writes, func(w Write) bool { return s.Paths[w.Path] })
	result.Moves = slices.DeleteFunc(result.Moves, func(m Move) bool { return s.Paths[m.Path] })
}
