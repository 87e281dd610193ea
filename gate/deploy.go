package gate

import (
	"context"

	"github.com/legate-ci/legate/gate/internal/deploy"
	"github.com/legate-ci/legate/reports"
)

// Deploy runs the whole gate and, on a complete pass, installs in dir the very
// bytes that were gated. The report's Deployment is nil if it installed nothing.
func (g *Gate) Deploy(ctx context.Context, dir string, opts Options) *reports.Report {
	if dir == "" {
		return Abort(g.manifest.Path, opts, problemf("name it with --to", "deploy needs a folder"))
	}
	r := g.newRun(opts)
	r.target = absolute(dir)
	return r.execute(ctx)
}

func (r *run) deploy(ctx context.Context) error {
	if r.report.Settle(); r.report.Verdict != reports.VerdictPass || !r.report.Complete {
		return nil
	}
	// A leg may have put a link in the way since admission.
	if err := r.refuseTargets(); err != nil || r.refused() {
		return err
	}
	state, err := r.opts.stateDir()
	if err != nil {
		return err
	}
	result, err := deploy.Install(ctx, state, r.target, r.candidate.Files, r.candidate.Main)
	if err == nil {
		r.report.Deployment = &reports.Deployment{Target: result.Target, Files: append(result.Unchanged, result.Installed...)}
	}
	return err
}
