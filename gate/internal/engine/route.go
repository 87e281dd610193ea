package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/legate-ci/legate/gate/internal/judge"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/preflight"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/gate/internal/workspace"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// routeLegs routes every selected leg, so that none runs if any is refused.
func routeLegs(_ context.Context, r *run) error {
	m := r.Manifest
	if err := r.findUsers(); err != nil {
		return err
	}
	r.shared = r.newWorkspace(r.Candidate, workspace.Shared)
	warnings, err := preflight.Stubs(m, r.Candidate.Program.Interpreter())
	r.Warn(warnings...)
	errs := []error{err, r.routeCompanions()}
	for _, i := range r.Selected.Legs {
		leg := &m.Legs[i]
		unfit := func(hint string, why any) {
			errs = append(errs, problem.New(hint, "%s:%d: leg %q: %v", m.Path, leg.Line, leg.Name, why))
		}
		launch, err := r.shared.Route(leg)
		routing, refusal := judge.Route(launch, err)
		switch {
		case refusal != nil && leg.Expect.Refused != "": // it is judged in its turn
		case refusal != nil:
			r.Legs[i].Status = reports.StatusRefused
			r.Refuse(judge.FirstRule(r.Gate, leg, refusal))
		case leg.Kind == manifest.Import && r.shared.NoLoader != nil:
			unfit("use a run leg, or set the subject's language", r.shared.NoLoader)
		case err != nil:
			unfit("", err)
		case leg.Kind == manifest.Compare && launch.Route != legs.Original:
			unfit("pass the subject one of its dry_run_flags: "+strings.Join(m.DryRunFlags, ", "), "compare runs the original too, so it needs a dry-run command")
		case leg.Kind == manifest.Compare:
			routing.Route = reports.RouteBoth
		}
		r.Routes[i], r.Commands[i] = routing, r.shared.Describe(leg, routing.Argv, refusal != nil)
	}
	return errors.Join(errs...)
}
