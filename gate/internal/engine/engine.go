// Package engine takes a gate from admission to a report.
//
// [Run] shows the order of a run. The engine only directs: a workspace runs legs
// and observes them, the judge says what that means, and record writes it down.
package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/judge"
	"github.com/legate-ci/legate/gate/internal/preflight"
	"github.com/legate-ci/legate/gate/internal/provenance"
	"github.com/legate-ci/legate/gate/internal/record"
	"github.com/legate-ci/legate/gate/internal/selection"
	"github.com/legate-ci/legate/gate/internal/subject"
	"github.com/legate-ci/legate/gate/internal/workspace"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// Run runs a gate. It ends in a report whatever goes wrong. Cancelling ctx ends
// the running leg; the watch, any restore and the report still follow.
func Run(ctx context.Context, g *config.Gate, opts config.Options) *reports.Report {
	r := newRun(g, opts)
	defer r.awaitFence()
	r.Fail(r.begin(true))
	r.Fail(r.clearReports()) // only now, since --failed reads the last report
	r.steps(ctx,
		admit,      // capture the subject, and refuse whatever makes the run unsafe
		routeLegs,  // apply the three rules to every leg, before any runs
		raiseFence, // take the strongest fence that works, or the one asked for
		startWatch, // read the protected paths, and back them up if the fence cannot hold them
		runLegs,    // for each leg: prepare its workspace, run it, look at what it did, judge it
	)
	r.finish()            // take the last readings, and remove the sandboxes
	r.steps(ctx, install) // deploy, if that was asked for and the gate has passed
	return r.publish(ctx)
}

// Abort reports a run that could not begin, so that no earlier run's report is left standing.
func Abort(g *config.Gate, opts config.Options, cause error) *reports.Report {
	r := newRun(g, opts)
	r.Fail(cause)
	r.Fail(r.clearReports())
	return r.publish(context.Background())
}

// A run is the state of one pass through a gate: what it was given, what it has
// learned, and what it holds open.
type run struct {
	*config.Gate
	opts config.Options
	*record.Results

	folder    *reports.Folder      // nil if no report is to be written
	scratch   *legs.Scratch        // named first, and created with the fence
	shared    *workspace.Workspace // where the candidate's ordered legs run
	stateUser *workspace.Workspace // the one that has the real state, where there is no layer
	users     workspace.Users
	planned   []Companion
	guard     *guard              // nil until the watch has begun
	asking    *provenance.Inquiry // nil until the candidate is admitted

	// While legs run side by side, mu guards the results, the fields below and the caller's callbacks.
	mu      sync.Mutex
	done    int                       // runs of legs that have ended
	changed map[*subject.Subject]bool // subjects that have been refused as changed
}

func newRun(g *config.Gate, opts config.Options) *run {
	return &run{Gate: g, opts: opts, Results: record.Begin(g, opts), changed: map[*subject.Subject]bool{}}
}

// begin names the scratch folder and selects the legs. It writes nothing.
func (r *run) begin(willRun bool) (err error) {
	if r.scratch, err = legs.NewScratch(os.TempDir(), r.opts.Keep); err != nil {
		return err
	}
	if willRun {
		r.scratch.Expect(r.fencesToTry()[0]) // its warden starts up while the subject is admitted
	}
	if err := r.opts.Check(); err != nil {
		return err
	}
	r.Selected, err = selection.Select(r.Gate, r.opts)
	return err
}

// clearReports takes the report folder over, unless that would write a protected path.
func (r *run) clearReports() (err error) {
	refusals := preflight.ReportDir(r.Gate, r.opts.ReportDir)
	r.Refuse(refusals...)
	if refusals == nil && r.opts.ReportDir != "" {
		r.folder, err = reports.Clear(r.opts.ReportDir)
	}
	return err
}

// steps takes each step in turn, until the run is refused, cancelled or has an error.
func (r *run) steps(ctx context.Context, steps ...func(context.Context, *run) error) {
	for _, step := range steps {
		if ctx.Err() != nil || r.Stopped() {
			return
		}
		err := step(ctx, r)
		if ctx.Err() == nil || !errors.Is(err, context.Cause(ctx)) && !errors.Is(err, ctx.Err()) {
			r.Fail(err) // publish reports a cancellation
		}
	}
}

// finish takes the last readings, and undoes as much as the steps built.
func (r *run) finish() {
	if r.shared != nil {
		r.close(r.shared)
	}
	if r.guard != nil {
		refusals, err := r.guard.finish(r.Refusals(), r.tell)
		r.Refuse(refusals...)
		r.Fail(err)
		r.refuseChangedSubjects("")
		refusals, warnings := judge.Constants(r.Manifest.Rewrite, r.Evidence, r.Touched, judge.Coverage{
			AllLegs:    len(r.Selected.Legs) == len(r.Manifest.Legs),
			Conclusive: !r.Refused() && len(r.opts.Only)+len(r.opts.Tags) == 0 && !r.opts.Failed,
		})
		r.Refuse(refusals...)
		r.Warn(warnings...)
		r.Fail(provenance.Recheck(r.Gate, r.Inputs, r.Candidate.Data, r.opts.Update))
	}
	if r.scratch != nil {
		if err := r.scratch.Remove(); err != nil {
			r.Warnf("the sandbox could not be removed: %v", err)
		}
	}
	if r.asking != nil {
		r.Environment = r.asking.Wait()
	}
}

// awaitFence returns once nothing is left of the last fence.
func (r *run) awaitFence() {
	if r.shared != nil {
		r.shared.Wait()
	}
}

// publish notes an interruption, and then writes the report.
func (r *run) publish(ctx context.Context) *reports.Report {
	if cause := context.Cause(ctx); cause != nil && r.Deployment == nil { // a deployment is too late to undo, so its run stands
		if r.opts.Signal != nil {
			r.Interrupted = r.opts.Signal(cause)
		}
		if r.Interrupted == "" {
			r.Fail(fmt.Errorf("the run was stopped: %w", cause))
		}
	}
	report := record.Report(r.Gate, r.opts, r.Results)
	if r.folder == nil {
		return report
	}
	if err := r.folder.Write(report); err != nil && r.Deployment != nil {
		return r.deployedWithoutReport(report, err)
	} else if err != nil {
		r.Fail(err)
		return record.Report(r.Gate, r.opts, r.Results)
	}
	return report
}

// tell passes an event on to the caller.
func (r *run) tell(event config.Event) {
	if r.opts.Progress == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if event.Status != "" {
		r.done++
	}
	event.Leg, event.Notice = r.Mask(event.Leg), r.Mask(event.Notice)
	event.Done, event.Total = r.done, len(r.Selected.Legs)*r.opts.Rounds()
	r.opts.Progress(event)
}
