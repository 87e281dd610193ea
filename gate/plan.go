package gate

import (
	"context"
	"slices"

	"github.com/legate-ci/legate/gate/internal/engine"
	"github.com/legate-ci/legate/reports"
)

// A Plan is what a run would do.
type Plan struct {
	// Report has each selected leg's route and argv, and the refusals, errors
	// and warnings that can be known beforehand. No leg of it has run.
	Report *reports.Report
	// Diffs has a unified diff for each file that the rewrite changes.
	Diffs []string
	// Marked is Diffs for people: each rewritten line is marked, without the code that redirects it.
	Marked []string
	// State lists those of the report's protected paths that legs may work on.
	State []string
	// Before lists setup, the services and their ready commands, in the order in which they start.
	Before []Command
}

// A Command is one that a run starts beside its legs.
type Command struct{ Name, Command string }

// ExitCode is 0 if a run would start its legs, and otherwise what it would exit with.
func (p *Plan) ExitCode() int {
	r := p.Report
	if len(r.Refusals) == 0 && r.Interrupted == "" && !slices.ContainsFunc(r.Errors, func(e reports.Problem) bool { return !e.Derived }) {
		return 0
	}
	return r.ExitCode()
}

// Plan admits the subject and routes the legs. It runs no leg, tries no fence
// and writes nothing.
func (g *Gate) Plan(ctx context.Context, opts Options) *Plan {
	f := engine.Plan(ctx, g.loaded, opts.internal())
	plan := &Plan{Report: f.Report, Diffs: f.Diffs, Marked: f.Marked, State: f.State}
	for _, command := range f.Before {
		plan.Before = append(plan.Before, Command(command))
	}
	return plan
}
