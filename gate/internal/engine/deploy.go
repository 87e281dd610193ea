package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/deploy"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/preflight"
	"github.com/legate-ci/legate/gate/internal/record"
	"github.com/legate-ci/legate/reports"
)

// install deploys the bytes that were gated, if there is a target and the run is a complete pass.
func install(ctx context.Context, r *run) error {
	if r.opts.Target == "" {
		return nil
	}
	report := record.Report(r.Gate, r.opts, r.Results)
	if report.Verdict != reports.VerdictPass || !report.Complete {
		return nil
	}
	// A leg may have put a link in the way since admission.
	refusals, err := preflight.Targets(r.Gate, r.opts.Target, r.Candidate.Files)
	r.Refuse(refusals...)
	if err != nil || refusals != nil {
		return err
	}
	state, err := r.opts.StateFolder()
	if err != nil {
		return err
	}
	result, err := deploy.Install(ctx, deploy.Request{
		StateDir: state, Target: r.opts.Target,
		Files: r.Candidate.Files, Main: r.Candidate.Main, Fingerprint: r.Candidate.Fingerprint(),
		Warnings: unwritable(r.Manifest), Strict: report.Strict,
	})
	if failure, ok := errors.AsType[*deploy.Error](err); ok && failure.Rollback != nil {
		r.Fail(err) // a target that is left half changed must be reported, even if a signal was the cause
		return nil
	} else if err != nil {
		return err
	}
	r.Warn(result.Warnings...)
	if !result.Withheld {
		r.Deployment = &reports.Deployment{Target: result.Target, Files: append(result.Unchanged, result.Installed...)}
	}
	return nil
}

// unwritable warns of the live paths that the script's user could not write. That
// is the manifest's user; if it names none, it is the user of each leg.
func unwritable(m *manifest.Manifest) (warnings []string) {
	var paths []string
	for _, constant := range m.Rewrite {
		paths = append(paths, constant.Live)
	}
	for _, state := range m.State {
		if !state.Glob {
			paths = append(paths, state.Path)
		}
	}
	users := map[string]bool{}
	for _, leg := range m.Legs {
		users[cmp.Or(m.User, leg.User)] = true
	}
	for _, user := range slices.Sorted(maps.Keys(users)) {
		warnings = append(warnings, deploy.Unwritable(user, paths)...)
	}
	return warnings
}

// deployedWithoutReport tells the caller that the report could not be written.
// The verdict stands, under strict too, because it says what became of the target.
func (r *run) deployedWithoutReport(report *reports.Report, cause error) *reports.Report {
	notice := "the deployment is complete, but it has no report: " + cause.Error()
	r.tell(config.Event{Notice: notice})
	report.Warnings = append(report.Warnings, r.Mask(notice))
	return report
}
