package gate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/reports"
)

// A Plan is what a run would do.
type Plan struct {
	// Report has each selected leg's route and argv, and the refusals, errors
	// and warnings that can be known beforehand. No leg of it has run.
	Report *reports.Report
	// Diffs has a unified diff for each file that the rewrite changes.
	Diffs []string
}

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
	r, plan := g.newRun(opts), &Plan{}
	if err := errors.Join(r.nameScratch(), r.selectLegs()); err != nil {
		r.note(err)
	} else {
		r.refuseReportOverlap()
		r.steps(ctx, r.admit, r.routeAll)
	}
	if r.shared != nil {
		for i, file := range r.shared.sandbox.Files() {
			if file.Changed {
				plan.Diffs = append(plan.Diffs, compare.TextDiff(file.Name, file.Name+" (the copy)", r.candidate.Files[i].Bytes(), file.Data, r.masker))
			}
		}
		r.report.Sandbox = r.shared.sandbox.Dir()
		r.foreseeRefusals()
		r.foreseeUntouched()
	}
	r.tearDown()
	r.noteInterruption(ctx)
	plan.Report = r.publish()
	return plan
}

// foreseeRefusals warns of a leg that will not get the refusal it expects.
func (r *run) foreseeRefusals() {
	for _, i := range r.selected {
		if leg := &r.manifest.Legs[i]; leg.Expect.Refused != "" {
			var entry reports.Leg
			if r.expectRefusal(r.shared, leg, &entry); entry.Failures != nil {
				r.warn("leg %q will fail: it expects %s, and gets %q", leg.Name, leg.Expect.Refused, entry.Failures[0].Actual)
			}
		}
	}
}

// foreseeUntouched warns of a destination that no leg could write, or that
// none did in the last run of these same bytes.
func (r *run) foreseeUntouched() {
	last, err := reports.Read(r.opts.ReportDir)
	known := err == nil && last.Complete && last.Verdict == reports.VerdictPass &&
		last.Manifest.SHA256 == r.manifest.SHA256 && last.Subject.Fingerprint == r.report.Subject.Fingerprint
	for _, c := range r.manifest.Rewrite {
		touched := slices.ContainsFunc(r.selected, func(i int) bool { return r.mayWrite(i, c.Name) })
		if known {
			touched = slices.ContainsFunc(last.Constants, func(was reports.Constant) bool { return was.Name == c.Name && was.Touched })
		}
		if !touched {
			r.warn("%s", untouched(c.Name))
		}
	}
}

// mayWrite reports whether a leg runs the copy for real, or names a constant's destination.
func (r *run) mayWrite(i int, constant string) bool {
	leg, entry := &r.manifest.Legs[i], &r.report.Legs[i]
	if leg.Expect.Refused != "" || entry.Route == reports.RouteOriginal || entry.Route == reports.RouteBoth {
		return false
	}
	destination := r.shared.sandbox.Destinations()[constant]
	named := slices.ContainsFunc(entry.Argv, func(arg string) bool { return strings.Contains(arg, destination) })
	return named || entry.Route == reports.RouteCopy && (leg.Kind != manifest.Import || leg.Import != "")
}
