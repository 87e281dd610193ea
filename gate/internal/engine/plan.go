package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/capture"
	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/judge"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/preflight"
	"github.com/legate-ci/legate/reports"
)

// A Forecast is what a run would do, as the gate package's Plan describes.
type Forecast struct {
	Report               *reports.Report
	Diffs, Marked, State []string
	Before               []Companion
}

// Plan takes the steps of [Run] that come before the fence, and writes nothing.
func Plan(ctx context.Context, g *config.Gate, opts config.Options) (f Forecast) {
	r := newRun(g, opts)
	r.Fail(r.begin(false))
	if !r.Stopped() {
		r.Refuse(preflight.ReportDir(g, opts.ReportDir)...)
	}
	r.steps(ctx, admit, routeLegs)
	if r.shared != nil {
		for i, file := range r.shared.Sandbox.Files() {
			if file.Changed {
				f.Diffs = append(f.Diffs, compare.TextDiff(file.Name, file.Name+" (the copy)", r.Candidate.Files[i].Bytes(), file.Data, r.Masker))
				f.Marked = append(f.Marked, markSites(r, r.Candidate.Files[i])...)
			}
		}
		r.Sandbox = r.shared.Sandbox.Dir()
		foreseeRefusals(r)
		foreseeUntouched(r)
	}
	for _, state := range g.Manifest.State {
		f.State = append(f.State, g.Mask(state.Path))
	}
	r.finish()
	f.Report, f.Before = r.publish(ctx), r.planned
	return f
}

// markSites returns a diff in which each rewritten line of a file, if it has any, names its constant.
func markSites(r *run, file capture.File) []string {
	lines, names := strings.Split(string(file.Bytes()), "\n"), map[int][]string{}
	for _, site := range r.Candidate.Program.Sites() {
		if i := site.Line - 1; site.File == file.Name && i >= 0 && i < len(lines) && !slices.Contains(names[i], site.Name) {
			names[i] = append(names[i], site.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	for i := range names {
		lines[i] = strings.TrimSuffix(lines[i], "\r") + "    <- " + strings.Join(names[i], ", ") + " in the sandbox"
	}
	return []string{compare.TextDiff(file.Name, file.Name+" (the copy)", file.Bytes(), []byte(strings.Join(lines, "\n")), r.Masker)}
}

// foreseeRefusals warns of a leg that will not get the refusal it expects.
func foreseeRefusals(r *run) {
	for _, i := range r.Selected.Legs {
		if leg := &r.Manifest.Legs[i]; leg.Expect.Refused != "" {
			launch, err := r.shared.Route(leg)
			for _, failure := range judge.ExpectedRefusal(leg, launch, err).Failures {
				r.Warnf("leg %q will fail: it expects %s, and gets %q", leg.Name, failure.Expected, failure.Actual)
			}
		}
	}
}

// foreseeUntouched warns of a destination that no leg could write, or that
// none did in the last run of these same bytes.
func foreseeUntouched(r *run) {
	last, err := reports.Read(r.opts.ReportDir)
	known := err == nil && last.Complete && last.Verdict == reports.VerdictPass &&
		last.Manifest.SHA256 == r.Manifest.SHA256 && last.Subject.Fingerprint == r.Candidate.Fingerprint()
	for _, c := range r.Manifest.Rewrite {
		destination := r.shared.Sandbox.Destinations()[c.Name]
		touched := slices.ContainsFunc(r.Selected.Legs, func(i int) bool { return mayWrite(&r.Manifest.Legs[i], r.Routes[i], destination) })
		if known {
			touched = slices.ContainsFunc(last.Constants, func(was reports.Constant) bool { return was.Name == c.Name && was.Touched })
		}
		if !touched {
			r.Warn(judge.Untouched(c.Name))
		}
	}
}

// mayWrite reports whether a leg runs the copy for real, or names a destination.
func mayWrite(leg *manifest.Leg, routing judge.Routing, destination string) bool {
	if leg.Expect.Refused != "" || routing.Route == reports.RouteOriginal || routing.Route == reports.RouteBoth {
		return false
	}
	named := slices.ContainsFunc(routing.Argv, func(arg string) bool { return strings.Contains(arg, destination) })
	return named || routing.Route == reports.RouteCopy && (leg.Kind != manifest.Import || leg.Import != "")
}
