package engine

import (
	"context"
	"errors"
	"os"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/effects"
	"github.com/legate-ci/legate/gate/internal/judge"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/gate/internal/web"
	"github.com/legate-ci/legate/gate/internal/workspace"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// A legRun gathers what the judge needs to know of one run of one leg. That
// takes one process, two for a compare leg, and one more under --against.
type legRun struct {
	run    *run
	checks checks
	halt   func() // ends the legs that run beside this one

	seen     judge.Observed
	fatal    bool // no leg after this one could be trusted
	spools   []*output.Spool
	requests []*web.Record
}

// A process is one command of a leg that ran to an end that can be checked.
type process struct {
	judge.Process
	step      workspace.Step
	workspace *workspace.Workspace
	outcome   workspace.Outcome
	onHost    []legs.Write              // its changes to files, by their live names
	writes    []reports.Change          // nil unless the fence sees writes
	requests  *web.Record               // nil unless it had routes
	inputs    map[string]output.Content // what the stubs that expect.inputs names have read
}

// observe runs the leg, and checks its expectations.
func (l *legRun) observe(ctx context.Context, where pair) {
	declared := l.seen.Declared
	if declared.Expect.Refused != "" {
		launch, err := where.candidate.Route(declared)
		l.seen = judge.ExpectedRefusal(declared, launch, err)
		return
	}

	// The deployed subject goes first, so that where the two share `writable`, it ends as the candidate leaves it.
	deployed := l.runDeployed(ctx, where.deployed)
	var p *process
	if declared.Kind == manifest.Compare {
		p = l.runBoth(ctx, where.candidate)
	} else if p = l.start(ctx, where.candidate, false); p != nil {
		l.seen.Route = reports.Route(p.Route)
		l.check(p, p.step.Expect, "")
	}
	if deployed != nil {
		defer deployed.Files.Close()
		if p != nil {
			l.compareWith(deployed, p, where.reported)
		}
	}
}

// start runs the leg's command once under the watch, and inspects what it did.
// It returns nil unless the command ran to an end that can be checked.
func (l *legRun) start(ctx context.Context, w *workspace.Workspace, neverOriginal bool) *process {
	r, seen := l.run, &l.seen
	if seen.Refused || l.fatal {
		return nil
	}
	seen.Last = nil
	step := w.Step(seen.Declared, !neverOriginal && (seen.Route == reports.RouteOriginal || seen.Route == reports.RouteBoth))
	step.Command.NeverOriginal = neverOriginal
	err := r.takeState(w)
	if err == nil {
		err = w.Prepare(ctx, r.Fence, r.guard.locks())
	}
	if err == nil && !w.SetUp {
		err = l.setUp(ctx, w)
		if r.Refused() {
			seen.Refused = true
			return nil
		}
	}
	if err == nil {
		err = r.guard.arm(r.Mask(step.Name), step.Timeout)
	}
	if err != nil {
		l.abandon(err)
		return nil
	}

	stdout, stderr := l.spool(), l.spool()
	routes, inputs := w.BeginRoutes(&step), l.keepInputs(&step)
	outcome, err := w.Run(ctx, step, stdout, stderr)
	if routing, refusal := judge.Route(outcome.Launch, err); refusal != nil { // an earlier leg has changed what its words mean
		seen.Routing, seen.Refused = routing, true
		r.Refuse(judge.FirstRule(r.Gate, seen.Declared, refusal))
	} else {
		seen.Errors, l.fatal = append(seen.Errors, err), errors.Is(err, legs.ErrLost) || errors.Is(err, legs.ErrHostFull)
	}
	p := &process{step: step, workspace: w, outcome: outcome, inputs: inputs, Process: judge.Process{
		Result: outcome.Result, Command: step.Command, Stdout: stdout, Stderr: stderr, Logs: outcome.Logs,
		Mirror: w.Sandbox.Mirror(), Readable: w.Paths.Readable, Portable: w.Paths.PortableMasked,
	}}
	seen.Last, seen.Duration, seen.Killed = &p.Process, seen.Duration+p.Duration, seen.Killed+p.Killed
	l.endRoutes(p, routes)
	l.inspect(p)
	if p.Duration > 0 {
		p.Differences = append(p.Differences, w.SeedDifferences(p.Result, stderr)...)
		l.noteEffects(p)
	}
	if p.Exceeded.Limit != "" {
		seen.Failures = append(seen.Failures, judge.OverLimit(p.Exceeded, step.Limits.Line))
		return nil
	}
	if err != nil || seen.Refused || l.fatal {
		return nil
	}
	if w.IsCandidate() {
		r.Warn(judge.LeftOver(step.Name, &p.Process)...)
		seen.Failures = append(seen.Failures, judge.Unmatched(&step.Leg, &p.Process)...)
	}
	return p
}

// inspect looks at everything that a leg must leave alone, once its processes are dead.
func (l *legRun) inspect(p *process) {
	r, w, declared := l.run, p.workspace, l.seen.Declared
	var refusals []reports.Refusal
	if r.Fence.Traits().SeesWrites && p.Duration > 0 {
		scene := judge.Scene{
			Gate: r.Gate, Host: os.DirFS("/"), Left: w.Files(),
			InSubject: w.Subject.Holds, BehindSeedLink: w.BehindSeedLink, RealState: r.WritesRealState(r.Fence),
		}
		p.writes, refusals = judge.Writes(scene, p.Result)
		l.seen.Writes = append(append([]reports.Change{}, l.seen.Writes...), p.writes...)
	}
	if r.WritesRealState(r.Fence) {
		refusals = append(refusals, judge.DryRunOnRealState(r.Gate, p.Route, p.outcome.Changes)...)
	}
	refused, err := r.checkServices(w, p.Services)
	l.abandon(err)
	breaches, err := r.guard.check(l.halt)
	refusals = append(refusals, breaches...)
	l.abandon(err)
	changed, err := w.ChangedCopy()
	l.abandon(err)
	if changed != "" {
		refusals = append(refusals, judge.CopyChanged(changed, r.Shown(w.Sandbox.Live(changed))))
	}
	for _, refusal := range refusals {
		refusal.Leg, refusal.Argv, refusal.Line = declared.Name, p.Argv, declared.Line
		if !w.IsCandidate() {
			refusal.Message = "with the subject given to --against: " + refusal.Message
		}
		r.Refuse(refusal)
	}
	if r.refuseChangedSubjects(declared.Name) || len(refusals) > 0 || refused {
		l.seen.Refused = true
	}

	shipped, err := w.NewlyShipped()
	l.seen.Errors = append(l.seen.Errors, err)
	for _, path := range shipped {
		l.seen.Failures = append(l.seen.Failures, judge.Shipped(r.Shown(path)))
	}
	if w.IsCandidate() {
		touched := w.Touched(p.outcome)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.Reached = r.Reached || p.Duration > 0 && p.Route != legs.Tool
		for _, constant := range touched {
			r.Touched[constant] = true
		}
	}
}

// noteEffects keeps what a process did to the host, and where the fence was unlike it.
func (l *legRun) noteEffects(p *process) {
	r, w, seen := l.run, p.workspace, &l.seen
	p.onHost = w.OnHost(p.outcome.Changes)
	seen.Effects, seen.EffectsOmitted = effects.List(p.onHost, p.Result)
	seen.Differences, seen.AfterDifference = append(seen.Differences, p.Differences...), w.Differed(p.Differences)
	name := seen.Declared.Name
	if w.IsCandidate() {
		warnings, err := judge.Differences(name, p.Differences)
		seen.Errors = append(seen.Errors, err)
		r.Warn(warnings...)
		r.Warn(judge.Undeclared(r.Gate, &p.step.Leg, p.outcome.Replaced, w.CountsAsState)...)
		r.Warn(judge.StandIns(r.Gate, &p.step.Leg, w.StandIns(p.outcome))...)
	} else {
		name += ", on the deployed subject"
	}
	if r.opts.Observe != nil {
		r.opts.Observe(config.Process{Leg: name, Result: p.Result, Stdout: p.Stdout, Stderr: p.Stderr, Normaliser: w.Paths.Comparable, Files: w.Files()})
	}
	if diff := w.Show(p.outcome); diff != "" {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.opts.ShowDiff(r.Mask(name), diff)
	}
}

// abandon ends the leg, and the run with it. It ignores nil.
func (l *legRun) abandon(err error) {
	if err != nil {
		l.seen.Errors, l.fatal = append(l.seen.Errors, err), true
	}
}

// spool returns a place for output that lasts until the leg has been judged.
func (l *legRun) spool() *output.Spool {
	spool := output.NewSpool(l.run.scratch.Dir())
	l.spools = append(l.spools, spool)
	return spool
}

func (l *legRun) close() {
	for _, spool := range l.spools {
		_ = spool.Close()
	}
	for _, record := range l.requests {
		record.Close()
	}
}
