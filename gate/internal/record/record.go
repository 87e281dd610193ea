// Package record turns the [Results] of a run into its report.
//
// A run keeps what it learns in Results, which is plain data. Only [Report]
// puts a report together, and nothing reads one back while the run goes on.
package record

import (
	"cmp"
	"os"
	"time"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/judge"
	"github.com/legate-ci/legate/gate/internal/provenance"
	"github.com/legate-ci/legate/gate/internal/selection"
	"github.com/legate-ci/legate/gate/internal/subject"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/rewrite"
)

// Results is what a run has learned so far. A field stays zero if the run ended before its step.
type Results struct {
	Findings
	Started     time.Time
	Environment reports.Environment
	Readings    []reports.Protected // one for each protected path
	Selected    selection.Selection

	// Admission.
	Trust     reports.Trust
	Approved  string           // the fingerprint that the subject must have, in its full form
	Candidate *subject.Subject // the subject that the verdict is about
	Deployed  *subject.Subject // the other side under --against
	Inputs    []reports.Input

	// The sandbox and the fence.
	Sandbox     string
	SandboxKept bool
	Fence       legs.Fence
	FenceWhy    string
	FenceNotes  []string
	Unchecked   []string

	// The legs, by their index in the manifest.
	Routes   []judge.Routing
	Commands []string      // for people
	Legs     []reports.Leg // one with no Status has not run

	// What setup and the services did, other than to files.
	ServiceEffects        []reports.Effect
	ServiceEffectsOmitted int

	// What legs showed of the candidate.
	Reached  bool               // a leg named it
	Evidence []rewrite.Evidence // what each constant evaluated to
	Touched  map[string]bool    // the constants whose destination a leg changed

	Deployment  *reports.Deployment
	Interrupted string // the signal's name
}

// Begin returns the results of a run in which nothing has happened yet.
func Begin(g *config.Gate, opts config.Options) *Results {
	count := len(g.Manifest.Legs)
	r := &Results{
		Started: time.Now(), Environment: provenance.Environment(g, opts.Version), Trust: reports.TrustNotReached, Approved: opts.Approved,
		Routes: make([]judge.Routing, count), Commands: make([]string, count), Legs: make([]reports.Leg, count), Touched: map[string]bool{},
	}
	if g.Watched != nil {
		for _, p := range g.Watched.Paths() {
			_, err := os.Lstat(p.Path)
			r.Readings = append(r.Readings, reports.Protected{Path: p.Path, Busy: p.Busy, Exists: err == nil})
		}
	}
	return r
}

// Report returns the settled report of a run as it now stands, with secrets masked.
func Report(g *config.Gate, opts config.Options, r *Results) *reports.Report {
	m := g.Manifest
	report := &reports.Report{
		Manifest:    reports.Manifest{Path: m.Path, SHA256: m.SHA256},
		DryRunFlags: m.DryRunFlags, RefuseFlags: m.RefuseFlags, AllowFlags: m.AllowFlags,
		Selection: reports.Selection{
			Only: opts.Only, Tags: opts.Tags, Failed: opts.Failed, Shard: opts.Shard, Legs: r.Selected.Names, Missing: opts.Earlier.Missing,
			Repeat: opts.Repeat, FailFast: opts.FailFast, Update: opts.Update, Against: opts.Against,
		},
		Subject: describe(r.Candidate, cmp.Or(opts.Subject, g.Shown(m.Subject.Path))),
		Trust:   r.Trust, Approved: r.Approved, Digest: r.digest(), Inputs: r.Inputs, Environment: r.Environment,
		Fence: reports.Fence(r.Fence), FenceWhy: r.FenceWhy, FenceNotes: r.FenceNotes, Unchecked: r.Unchecked,
		Sandbox: r.Sandbox, SandboxKept: r.SandboxKept, Protected: r.Readings, Reached: r.Reached,
		ServiceEffects: r.ServiceEffects, ServiceEffectsOmitted: r.ServiceEffectsOmitted,
		Refusals: r.refusals, Errors: r.errors, Warnings: r.warnings,
		Deployment: r.Deployment, Interrupted: r.Interrupted, DurationMS: time.Since(r.Started).Milliseconds(),
	}
	report.Strict, report.Disposable = *cmp.Or(opts.Strict, &m.Strict), opts.Disposable
	if r.Deployed != nil {
		report.Against = new(describe(r.Deployed, opts.Against))
	}
	if r.Candidate != nil && r.Candidate.Program != nil {
		for _, site := range r.Candidate.Program.Sites() {
			report.Rewrites = append(report.Rewrites, reports.Rewrite(site))
		}
	}
	for i, e := range r.Evidence {
		report.Reached = report.Reached || e.Evaluated
		report.Constants = append(report.Constants, reports.Constant{
			Name: e.Name, Live: m.Rewrite[i].Live, Evaluated: e.Evaluated, Declared: e.Declared, Others: e.Others, Touched: r.Touched[e.Name],
		})
	}
	report.Legs = make([]reports.Leg, len(m.Legs))
	for i, leg := range r.Legs {
		if declared := &m.Legs[i]; leg.Name == "" {
			leg.Name, leg.Line, leg.Kind, leg.Route, leg.Argv = declared.Name, declared.Line, string(declared.Kind), r.Routes[i].Route, r.Routes[i].Argv
		} else if leg.Status != reports.StatusPassed {
			leg.Rerun = rerunCommand(m, opts, r, declared)
		}
		leg.Command = r.Commands[i]
		report.Legs[i] = leg
	}
	if g.Masker != nil {
		report.Redact(g.Mask)
	}
	report.Settle()
	return report
}

// digest says how the subject compared with the approved fingerprint, if there is one.
func (r *Results) digest() reports.Digest {
	switch {
	case r.Approved == "":
		return ""
	case r.Candidate == nil:
		return reports.DigestNotReached
	case r.Candidate.Fingerprint() != r.Approved:
		return reports.DigestMismatch
	}
	return reports.DigestMatched
}

// describe identifies a subject's bytes. s is nil if they were never captured.
func describe(s *subject.Subject, path string) reports.Subject {
	described := reports.Subject{Path: path}
	if s != nil {
		described.Fingerprint = s.Fingerprint()
		for _, e := range s.Entries() {
			described.Files = append(described.Files, reports.File{Path: e.Name, Size: e.Size, SHA256: e.SHA256, Executable: e.Executable})
		}
	}
	return described
}
