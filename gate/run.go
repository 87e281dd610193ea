package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// A run is the state of one pass through a gate.
type run struct {
	*Gate
	opts    Options
	started time.Time
	report  *reports.Report
	folder  *reports.Folder // nil if no report is to be written

	target     string          // where to deploy, if anywhere
	reproduces *reports.Report // the report to take the selection from, if any
	selected   []int           // indexes of legs
	scratch    *legs.Scratch   // created once the subject is admitted
	candidate  *subject        // the subject that the verdict is about
	deployed   *subject        // the other side under --against, or nil
	fence      legs.Fence      // in use
	shared     *room           // of the candidate's ordered legs
	guard      *guard          // the watch
	checker    checker         // what expectations need
	provenance func() reports.Environment

	mu   sync.Mutex // guards report, done and the callbacks while legs run
	done int
}

// Run runs the gate. Cancelling ctx ends the running leg; the watch, any
// restore and the report still follow.
func (g *Gate) Run(ctx context.Context, opts Options) *reports.Report {
	return g.newRun(opts).execute(ctx)
}

// Abort reports a run that could not begin, for a cause such as the error of
// [Load], so that no earlier run's report is left standing in opts.ReportDir.
func Abort(path string, opts Options, cause error) *reports.Report {
	g, err := Load(path)
	if err != nil {
		g = &Gate{manifest: &manifest.Manifest{Path: cmp.Or(path, "legate.yaml")}}
	}
	r := g.newRun(opts)
	r.note(cause)
	r.note(r.clearReports())
	return r.publish()
}

func (g *Gate) newRun(opts Options) *run {
	return &run{Gate: g, opts: opts, started: time.Now(), report: g.blankReport(opts)}
}

func (r *run) execute(ctx context.Context) *reports.Report {
	err := r.nameScratch()
	if err == nil {
		r.expectFence()
		err = r.selectLegs() // now, since --failed reads the report that is cleared next
	}
	r.note(err)
	if cleared := r.clearReports(); cleared != nil {
		r.note(cleared)
	} else if err == nil {
		r.steps(ctx, r.admit, r.routeAll, r.raiseFence, r.startWatch, r.runLegs)
	}
	r.tearDown()
	if r.target != "" {
		r.steps(ctx, r.deploy)
	}
	r.noteInterruption(ctx)
	return r.publish()
}

// steps takes each step in turn, until one goes wrong or refuses.
func (r *run) steps(ctx context.Context, steps ...func(context.Context) error) {
	for _, step := range steps {
		if ctx.Err() != nil || len(r.report.Refusals) > 0 {
			return
		}
		if err := step(ctx); err != nil {
			if ctx.Err() == nil || !errors.Is(err, context.Cause(ctx)) && !errors.Is(err, ctx.Err()) {
				r.note(err)
			}
			return
		}
	}
}

// tearDown undoes as much as the steps built, and takes the last readings.
func (r *run) tearDown() {
	if r.shared != nil {
		r.note(r.shared.close())
	}
	if r.guard != nil {
		r.note(r.guard.finish())
		r.judgeSubjects("")
		r.judgeConstants()
		r.note(r.recheckInputs())
	}
	if r.scratch != nil {
		if err := r.scratch.Remove(); err != nil {
			r.warn("the sandbox could not be removed: %v", err)
		}
	}
	if r.provenance != nil {
		r.report.Environment = r.provenance()
	}
}

func (r *run) noteInterruption(ctx context.Context) {
	var signal Interrupted
	if cause := context.Cause(ctx); r.report.Deployment != nil {
		return // too late to undo, so the run stands
	} else if errors.As(cause, &signal) {
		r.report.Interrupted = string(signal)
	} else if cause != nil {
		r.note(fmt.Errorf("the run was stopped: %w", cause))
	}
}

// clearReports takes the report folder over, unless that would write a protected path.
func (r *run) clearReports() (err error) {
	if r.opts.ReportDir == "" || r.refuseReportOverlap() {
		return nil
	}
	r.folder, err = reports.Clear(r.opts.ReportDir)
	return err
}

// publish settles the report and writes it.
func (r *run) publish() *reports.Report {
	r.report.DurationMS = time.Since(r.started).Milliseconds()
	if r.masker != nil {
		r.report.Redact(r.Mask)
	}
	r.report.Settle()
	if r.folder != nil {
		if err := r.folder.Write(r.report); err != nil {
			r.note(errors.New(r.Mask(err.Error())))
			r.report.Settle()
		}
	}
	return r.report
}

// A problem is an error that knows its way out.
type problem struct{ message, hint string }

func (p *problem) Error() string { return p.message + "; " + p.hint }

func problemf(hint, format string, args ...any) error {
	return &problem{fmt.Sprintf(format, args...), hint}
}

// note records an error that leaves the run without a verdict. It ignores nil.
func (r *run) note(err error) {
	var joined interface{ Unwrap() []error }
	var hinted *problem
	switch {
	case err == nil:
		return
	case errors.As(err, &hinted) && errors.As(err, &joined):
		for _, each := range joined.Unwrap() {
			r.note(each)
		}
		return
	case hinted == nil:
		hinted = &problem{message: err.Error()}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Errors = append(r.report.Errors, reports.Problem{Message: hinted.message, Hint: hinted.hint})
}

func (r *run) refuse(refusal reports.Refusal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Refusals = append(r.report.Refusals, refusal)
}

func (r *run) refused() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.report.Refusals) > 0
}

func (r *run) warn(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Warnings = append(r.report.Warnings, fmt.Sprintf(format, args...))
}

// tell passes an event on.
func (r *run) tell(event Event) {
	if r.opts.Progress == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if event.Status != "" {
		r.done++
	}
	event.Leg, event.Notice = r.Mask(event.Leg), r.Mask(event.Notice)
	event.Done, event.Total = r.done, len(r.selected)*r.rounds()
	r.opts.Progress(event)
}

func (r *run) rounds() int { return max(r.opts.Repeat, 1) }

// blankReport is the report of a run in which nothing has happened yet.
func (g *Gate) blankReport(opts Options) *reports.Report {
	m := g.manifest
	report := &reports.Report{
		Manifest:    reports.Manifest{Path: m.Path, SHA256: m.SHA256},
		Subject:     reports.Subject{Path: cmp.Or(opts.Subject, g.shown(m.Subject.Path))},
		Trust:       reports.TrustNotReached,
		Approved:    opts.Approved,
		DryRunFlags: m.DryRunFlags, RefuseFlags: m.RefuseFlags, AllowFlags: m.AllowFlags,
		Environment: g.environment(opts),
		Selection: reports.Selection{
			Only: opts.Only, Tags: opts.Tags, Failed: opts.Failed, Shard: opts.Shard,
			Repeat: opts.Repeat, FailFast: opts.FailFast, Update: opts.Update, Against: opts.Against,
		},
		Legs: make([]reports.Leg, len(m.Legs)),
	}
	if opts.Approved != "" {
		report.Digest = reports.DigestNotReached
	}
	for i, leg := range m.Legs {
		report.Legs[i] = reports.Leg{Name: leg.Name, Line: leg.Line, Kind: string(leg.Kind), Status: reports.StatusSkipped}
	}
	if g.protected != nil {
		for _, p := range g.protected.Paths() {
			_, err := os.Lstat(p.Path)
			report.Protected = append(report.Protected, reports.Protected{Path: p.Path, Busy: p.Busy, Exists: err == nil})
		}
	}
	return report
}
