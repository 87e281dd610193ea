package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/judge"
	"github.com/legate-ci/legate/gate/internal/subject"
	"github.com/legate-ci/legate/gate/internal/workspace"
	"github.com/legate-ci/legate/reports"
)

// errHalted ends the legs that are running beside one that was refused.
var errHalted = errors.New("stopped, because the run was refused")

// A schedule runs the selected legs of a run.
type schedule struct {
	run    *run
	checks checks
	halt   func()      // ends the legs that are running
	over   atomic.Bool // no further leg may start
}

// runLegs runs the selected legs, and under --repeat runs them again in fresh workspaces.
func runLegs(ctx context.Context, r *run) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s := &schedule{run: r, checks: newChecks(r), halt: func() { cancel(errHalted) }}
	for n := 1; n <= r.opts.Rounds() && !s.over.Load() && ctx.Err() == nil; n++ {
		var suffix string
		if n > 1 {
			suffix = fmt.Sprintf("-round-%d", n)
			r.shared.Wait()
			r.shared = r.newWorkspace(r.Candidate, workspace.Shared+suffix)
		}
		s.round(ctx, suffix)
	}
	return nil
}

// round runs each leg once, in order. Isolated legs that follow one another run side by side.
// The suffix sets this round's workspaces apart from those of the others.
func (s *schedule) round(ctx context.Context, suffix string) {
	r := s.run
	shared := s.pair(r.shared)
	defer s.close(shared)

	jobs := cmp.Or(r.opts.Jobs, runtime.GOMAXPROCS(0))
	if !r.Fence.Traits().HoldsContent || r.WritesRealState(r.Fence) {
		jobs = 1 // or nobody could tell whose write it was
	}
	sharesPorts := len(r.Manifest.Services) > 0 && !r.Fence.Traits().OwnNetwork
	if sharesPorts {
		jobs = 1 // or their services would vie for a port
	}
	tail := len(r.Selected.Legs) // from this place on, every leg is isolated
	for tail > 0 && r.Manifest.Legs[r.Selected.Legs[tail-1]].Isolated {
		tail--
	}
	slots := make(chan struct{}, min(jobs, len(r.Selected.Legs)))
	var running sync.WaitGroup
	defer running.Wait()
	for n, i := range r.Selected.Legs {
		isolated := r.Manifest.Legs[i].Isolated
		if sharesPorts && n == tail {
			s.close(shared) // no leg needs its services any more, and the next needs their ports
		}
		if isolated {
			slots <- struct{}{}
		} else {
			running.Wait()
		}
		switch {
		case s.over.Load() || ctx.Err() != nil:
			return
		case !isolated:
			s.leg(ctx, i, shared)
		default:
			running.Go(func() {
				own := s.pair(r.newWorkspace(r.Candidate, fmt.Sprintf("leg-%d%s", i+1, suffix)))
				s.leg(ctx, i, own)
				s.close(own)
				<-slots
			})
		}
	}
}

// leg runs the manifest's leg i once, has it judged, and keeps the result.
func (s *schedule) leg(ctx context.Context, i int, where pair) {
	r, declared := s.run, &s.run.Manifest.Legs[i]
	r.tell(config.Event{Leg: declared.Name})
	l := &legRun{run: r, checks: s.checks, halt: s.halt, seen: judge.Observed{Declared: declared, Routing: r.Routes[i], Fence: r.Fence}}
	l.observe(ctx, where)
	result := judge.Leg(l.seen)
	l.close()

	status := result.Status
	if r.Refused() {
		s.halt()
	} else if l.fatal || r.opts.FailFast && status != reports.StatusPassed {
		s.over.Store(true)
	}
	if r.opts.Rounds() > 1 {
		result = judge.Repeated(r.Legs[i], result)
	}
	r.Legs[i] = result
	r.tell(config.Event{Leg: declared.Name, Status: status})
}

// A pair is where one leg runs: the candidate's workspace, and under --against the deployed subject's too.
type pair struct {
	candidate, deployed *workspace.Workspace
	reported            map[string]string // by file, the difference between the two that an earlier leg reported
}

func (s *schedule) pair(candidate *workspace.Workspace) pair {
	if s.run.Deployed == nil {
		return pair{candidate: candidate}
	}
	return pair{candidate, s.run.newWorkspace(s.run.Deployed, candidate.Name+"-against"), map[string]string{}}
}

func (s *schedule) close(p pair) {
	s.run.close(p.candidate)
	if p.deployed != nil {
		s.run.close(p.deployed)
	}
}

func (r *run) newWorkspace(s *subject.Subject, name string) *workspace.Workspace {
	return workspace.New(workspace.Base{
		Gate: r.Gate, Scratch: r.scratch, Candidate: r.Candidate, Selected: r.Selected.Legs, ListRequests: r.opts.ListRequests != nil,
		Users: r.users, ShowDiff: r.opts.ShowDiff != nil,
		Disposable: r.opts.Disposable, OpenNetwork: r.keepsOpenNetwork(),
	}, s, name)
}

// close keeps what a workspace knows of the candidate's constants, and removes it. It may be called twice.
func (r *run) close(w *workspace.Workspace) {
	_, err := r.stopServices(w)
	r.Fail(err)
	if w.IsCandidate() {
		evidence, err := w.Evidence()
		r.Fail(err)
		r.mu.Lock()
		for i, e := range evidence {
			if i == len(r.Evidence) {
				r.Evidence = append(r.Evidence, e)
			} else {
				r.Evidence[i] = r.Evidence[i].Merge(e)
			}
		}
		r.mu.Unlock()
	}
	if err := w.Dismiss(); err != nil {
		r.Warnf("a sandbox could not be removed: %v", err)
	}
	// The kernel takes milliseconds to remove a layer's namespaces. The last ones can go while the report is written.
	if w != r.shared || !r.Fence.Traits().HasLayer {
		w.Wait()
	}
}
