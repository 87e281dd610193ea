package drafter

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/draft"
	"github.com/legate-ci/legate/gate/internal/engine"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch/files"
)

// runDraft runs a draft as a gate, after edit if that is not nil. For a script that is not to be run, it only plans.
func (d *drafter) runDraft(ctx context.Context, text *draft.Draft, edit func(*manifest.Manifest)) (*reports.Report, error) {
	g, err := d.loadText(text.AbsoluteText())
	if err != nil {
		return &reports.Report{Errors: []reports.Problem{{Message: strings.ReplaceAll(err.Error(), d.scratch.Dir()+"/", "")}}}, nil
	}
	if edit != nil {
		edit(g.Manifest)
	}
	if d.real == nil || d.real.TimedOut {
		return engine.Plan(ctx, g, d.options()).Report, context.Cause(ctx)
	}
	return engine.Run(ctx, g, d.options()), context.Cause(ctx)
}

// prove mends the draft until it passes as a gate, and then sees it go red without the script's work.
// It returns the reasons why it did not get there, the weightiest first.
func (d *drafter) prove(ctx context.Context) (why []string, err error) {
	switch {
	case !d.Ran:
	case d.real.TimedOut:
		why = append(why, fmt.Sprintf("the script was stopped after %v, so it may write more: if it never ends by itself, give it arguments for one pass after --", runTimeout))
	case !d.Succeeded:
		why = append(why, fmt.Sprintf("the script failed (%s), so it may write more: it had no network, and only empty replies from stubs and routes; `legate run` shows what it printed", d.exit()))
		d.NoteUnset()
	case !d.Worked():
		why = append(why, "the script did nothing that a gate can check, so no gate drafted from this run could go red for a broken script: if it had nothing to do, give it some work and draft again")
	}
	if !d.Loads() {
		return append(why, "no live state was found, so the manifest does not load until you name some at FILL IN"), nil
	}
	d.FindBusy(d.began)
	report, err := d.mend(ctx)
	if err != nil {
		return nil, err
	} else if report.Verdict != reports.VerdictPass {
		return append(why, d.failures(report)...), nil
	} else if !d.Ran || why != nil {
		return why, nil
	}
	if report, err = d.runDraft(ctx, d.Draft, withoutWork); err == nil && (len(report.Legs) == 0 || report.Legs[0].Status != reports.StatusFailed) {
		why = append(why, "the gate did not go red when the script's work was taken away, so it proves nothing: add a check of what the script does")
	}
	d.FindBusy(d.began)
	return why, err
}

// withoutWork leaves only the real leg, with a command that succeeds and does nothing.
func withoutWork(m *manifest.Manifest) {
	m.Legs = m.Legs[len(m.Legs)-1:]
	m.Legs[0].Argv = []string{"/bin/sh", "-c", ":"}
}

func (d *drafter) exit() string {
	if d.real.Signal != 0 {
		return d.real.Signal.String()
	}
	return fmt.Sprint("exit ", d.real.Exit)
}

// mend tries the draft and changes one thing at a time, until it passes or nothing is left to change.
func (d *drafter) mend(ctx context.Context) (*reports.Report, error) {
	const mostRounds = 12
	for round := 1; ; round++ {
		report, err := d.runDraft(ctx, d.Draft, nil)
		if err != nil || report.Verdict == reports.VerdictPass {
			return report, err
		}
		for _, refusal := range report.Refusals {
			if slices.Contains([]reports.Reason{reports.ReasonUntrusted, reports.ReasonNamesProtected, reports.ReasonRefusedFlag}, refusal.Reason) {
				return nil, problem.Refused(report.Refusals)
			}
		}
		if round == mostRounds || !slices.ContainsFunc(report.Refusals, d.fixRefusal) && !d.fixLegs(report) {
			return report, nil
		}
	}
}

// fixRefusal reports whether it has changed the draft.
func (d *drafter) fixRefusal(refusal reports.Refusal) bool {
	switch refusal.Reason {
	case reports.ReasonOutsideChange:
		return d.MarkBusy(refusal.Path)
	case reports.ReasonConstantMissing, reports.ReasonUnrewritable, reports.ReasonConstantMismatch:
		return d.demote(refusal.Message, d.namedIn(refusal.Message))
	case reports.ReasonBreach:
		return d.demote("the script also reaches its path in another way", func(_, path string) bool {
			return files.Within(refusal.Path, path) || files.Within(path, refusal.Path)
		})
	case reports.ReasonCaptureFailed:
		if i := slices.IndexFunc(d.Data, func(path string) bool { return files.Within(refusal.Path, path) }); i >= 0 {
			d.Note("%s is not under data, though the script may read it: %s", config.Relative(d.Root, d.Data[i]), refusal.Message)
			d.Data = slices.Delete(d.Data, i, i+1)
			return true
		}
	}
	return false
}

// fixLegs reports whether it has changed the draft. The script is known to work in place, so state is the last resort.
func (d *drafter) fixLegs(report *reports.Report) bool {
	if !d.Worked() {
		return false
	}
	failed := func(name string) bool {
		return slices.ContainsFunc(report.Legs, func(leg reports.Leg) bool { return leg.Name == name && leg.Status == reports.StatusFailed })
	}
	if failed(draft.CompareLeg) {
		d.Dry.Compare = false
		d.Note("the copy's dry run differs from the original's, so there is no compare leg")
		return true
	}
	for _, warning := range report.Warnings {
		if !failed(draft.RealLeg) && d.demote(warning, d.namedIn(warning)) {
			return true
		}
	}
	return len(d.Rewrite) > 0 && d.demote("the copy did not do what the original does", func(string, string) bool { return true }) ||
		failed(draft.RealLeg) && d.Relax()
}

// namedIn accepts the rewritten constants that a message is about.
func (d *drafter) namedIn(message string) func(name, path string) bool {
	return func(name, _ string) bool {
		return slices.ContainsFunc(d.Rewrite, func(e draft.Entry) bool { return e.Name == name }) && regexp.MustCompile(`\b`+name+`\b`).MatchString(message)
	}
}

// demote leaves the paths of some constants to state, and reports whether there were any.
func (d *drafter) demote(why string, drop func(name, path string) bool) bool {
	names, changed := d.Demote(drop)
	if names != nil {
		d.Note("%s is not under rewrite: %s", strings.Join(names, ", "), why)
	}
	return changed
}

// failures say why a draft does not pass. They quote no output, which may be live data.
func (d *drafter) failures(report *reports.Report) (why []string) {
	for _, refusal := range report.Refusals {
		why = append(why, fmt.Sprintf("the gate is refused (%s): %s", refusal.Reason, refusal.Message))
	}
	for _, failed := range report.Errors {
		if !failed.Derived {
			why = append(why, "the gate has no verdict: "+failed.Message)
		}
	}
	for _, leg := range report.Legs {
		if leg.Status != reports.StatusFailed && leg.Status != reports.StatusIncomplete || leg.Name == draft.RealLeg && !d.Worked() {
			continue
		}
		check := leg.Error
		for _, failure := range leg.Failures {
			check = cmp.Or(check, failure.Check)
		}
		why = append(why, fmt.Sprintf("the leg %q does not pass (%s): `legate run` shows why; a file that the script reads beside itself belongs under subject.data", leg.Name, check))
	}
	if why == nil && d.Worked() {
		why = append(why, "the gate does not pass, since it is strict and has warnings: "+strings.Join(report.Warnings, "; "))
	}
	return why
}
