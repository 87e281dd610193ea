package engine

import (
	"context"

	"github.com/legate-ci/legate/gate/internal/deploy"
	"github.com/legate-ci/legate/gate/internal/preflight"
	"github.com/legate-ci/legate/gate/internal/record"
	"github.com/legate-ci/legate/reports"
)

// install deploys the bytes that were gated, if there is a target and the run is a complete pass.
func install(ctx context.Context, r *run) error {
	if r.opts.Target == "" {
		return nil
	}
	if report := record.Report(r.Gate, r.opts, r.Results); report.Verdict != reports.VerdictPass || !report.Complete {
		return nil
	}
	// A leg may have put a link in the way since admission.
	refusals, err := preflight.Targets(r.Gate, r.opts.Target, r.Candidate.Files)
	if r.Refuse(refusals...); err != nil || refusals != nil {
		return err
	}
	state, err := r.opts.StateFolder()
	if err != nil {
		return err
	}
	result, err := deploy.Install(ctx, state, r.opts.Target, r.Candidate.Files, r.Candidate.Main)
	if err == nil {
		r.Deployment = &reports.Deployment{Target: result.Target, Files: append(result.Unchanged, result.Installed...)}
	}
	return err
}
