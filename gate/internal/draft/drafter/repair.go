package drafter

import (
	"cmp"
	"context"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/draft"
	"github.com/legate-ci/legate/gate/internal/engine"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch/files"
)

// try runs a draft as a gate, under shadow or not at all, and writes no report.
// For a script that is not to be run, it only plans.
func (d *drafter) try(ctx context.Context, text *draft.Draft) (*reports.Report, error) {
	path := d.scratch.Dir() + "/legate.yaml"
	if err := os.WriteFile(path, text.AbsoluteText(), 0o600); err != nil {
		return nil, err
	}
	g, err := config.Load(path)
	if err != nil {
		return &reports.Report{Errors: []reports.Problem{{Message: strings.ReplaceAll(err.Error(), path, "the draft")}}}, nil
	}
	g.Manifest.Dir = d.Dir
	for i := range g.Manifest.Legs {
		g.Manifest.Legs[i].Timeout = runTimeout
	}
	opts := config.Options{Fence: string(legs.Shadow), NoTrustCheck: d.opts.NoTrustCheck, StateDir: d.scratch.Room("state")}
	if d.real == nil || d.real.TimedOut {
		report, _, _ := engine.Plan(ctx, g, opts)
		return report, context.Cause(ctx)
	}
	return engine.Run(ctx, g, opts), context.Cause(ctx)
}

// repair tries the draft and changes it until it passes, or says why it does not.
func (d *drafter) repair(ctx context.Context) error {
	const mostRounds = 12
	m := repairer{drafter: d}
	for round := 1; ; round++ {
		report, err := d.try(ctx, d.Draft)
		if err != nil {
			return err
		}
		if d.Passed = report.Verdict == reports.VerdictPass; d.Passed {
			if d.Moved != nil {
				d.Note("no constant holds the paths under protect, so the real leg is pointed at an empty sandbox instead")
			}
			return nil
		}
		for _, refusal := range report.Refusals {
			if slices.Contains([]reports.Reason{reports.ReasonUntrusted, reports.ReasonNamesProtected, reports.ReasonRefusedFlag}, refusal.Reason) && d.Moved == nil {
				return problem.Refused(report.Refusals)
			}
		}
		if round == mostRounds || !m.fix(report) {
			d.noteFailure(report)
			return nil
		}
	}
}

// A repairer changes one thing about a draft at a time, so that it passes.
type repairer struct {
	*drafter
	triedMoving bool
}

// fix reports whether it has changed the draft.
func (m *repairer) fix(report *reports.Report) bool {
	if m.Moved != nil {
		m.Moved = nil
		return true
	}
	for _, refusal := range report.Refusals {
		if m.fixRefusal(refusal, report) {
			return true
		}
	}
	for _, leg := range report.Legs {
		if leg.Status == reports.StatusFailed && m.fixLeg(leg) {
			return true
		}
	}
	return false
}

func (m *repairer) fixRefusal(refusal reports.Refusal, report *reports.Report) bool {
	switch refusal.Reason {
	case reports.ReasonConstantMissing, reports.ReasonUnrewritable:
		for _, e := range m.Rewrite {
			if regexp.MustCompile(`\b` + e.Name + `\b`).MatchString(refusal.Message) {
				m.Note("%s is protected but not rewritten: %s", e.Name, refusal.Message)
				m.Demote(e.Name)
				return true
			}
		}
	case reports.ReasonConstantMismatch:
		for _, c := range report.Constants {
			if !c.Declared && len(c.Others) > 0 {
				m.Learn(c.Name, c.Others, m.real.writes)
				m.Choose(m.real.writes)
				m.ProtectOutputs()
				return len(m.Guarded()) > 0
			}
		}
	case reports.ReasonCaptureFailed:
		if i := slices.IndexFunc(m.Data, func(path string) bool { return files.Within(refusal.Path, path) }); i >= 0 {
			m.Note("%s is not under data, though the script may read it: %s", config.Relative(m.Root, m.Data[i]), refusal.Message)
			m.Data = slices.Delete(m.Data, i, i+1)
			return true
		}
	case reports.ReasonBreach:
		if refusal.Leg == draft.RealLeg && !m.triedMoving {
			m.triedMoving = true
			return m.Move()
		}
	}
	return false
}

func (m *repairer) fixLeg(leg reports.Leg) bool {
	switch {
	case leg.Name == draft.RealLeg && !m.real.succeeded():
		return false // the script's own failure
	case m.SeedAll():
	case leg.Name == draft.CompareLeg:
		m.Dry.Compare = false
		m.Note("the copy's dry run differs from the original's, so there is no compare leg")
	case leg.Name == draft.RealLeg && leg.Exit != nil && *leg.Exit == 0 && len(m.Expect) > 0:
		kept := slices.DeleteFunc(slices.Clone(m.Expect), func(e draft.Expectation) bool { return e.Suffix != "" })
		if len(kept) == len(m.Expect) {
			return false
		}
		m.Expect = kept
		m.Note("the script's files do not have the same names on every run: add a glob for them under expect.files")
	default:
		return false
	}
	return true
}

// noteFailure says why a draft does not pass. It quotes no output, which may be live data.
func (d *drafter) noteFailure(report *reports.Report) {
	for _, refusal := range report.Refusals {
		if refusal.Reason == reports.ReasonBreach {
			d.Note("the script writes %s through no constant that can be rewritten, so the gate refuses it: "+
				"give that path a constant, or have the leg point the script at $SANDBOX", config.Relative(d.Dir, refusal.Path))
		} else {
			d.Note("the gate is refused (%s): %s", refusal.Reason, refusal.Message)
		}
	}
	for _, failed := range report.Errors {
		if !failed.Derived {
			d.Note("the gate has no verdict: %s", failed.Message)
		}
	}
	for _, leg := range report.Legs {
		if leg.Status != reports.StatusFailed && leg.Status != reports.StatusIncomplete || leg.Name == draft.RealLeg && !d.real.succeeded() {
			continue
		}
		why := leg.Error
		for _, failure := range leg.Failures {
			why = cmp.Or(why, failure.Check)
		}
		d.Note("the leg %q does not pass (%s): `legate run` shows why; a file that the script reads beside itself belongs under subject.data", leg.Name, why)
	}
}
