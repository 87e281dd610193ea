package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// errHalted ends the legs that are running beside one that was refused.
var errHalted = errors.New("stopped, because the run was refused")

// A round is one pass over the selected legs, in fresh sandboxes.
type round struct {
	*run
	suffix string // of its rooms' names
	halt   context.CancelCauseFunc
	over   *atomic.Bool // no further leg may start
}

func (r *run) runLegs(ctx context.Context) error {
	ctx, halt := context.WithCancelCause(ctx)
	defer halt(nil)
	r.checker = r.newChecker()
	over := &atomic.Bool{}
	for n := 1; n <= r.rounds() && !over.Load() && ctx.Err() == nil; n++ {
		this := round{run: r, halt: halt, over: over}
		if n > 1 {
			this.suffix = fmt.Sprintf("-round-%d", n)
			r.shared = r.newRoom(r.candidate, sharedRoom+this.suffix)
		}
		this.play(ctx)
	}
	return nil
}

// play runs the legs in order. Isolated legs that follow one another run side by side.
func (r round) play(ctx context.Context) {
	shared := r.pairWith(r.shared)
	defer r.closePair(shared)

	jobs := cmp.Or(r.opts.Jobs, runtime.GOMAXPROCS(0))
	if r.fence == legs.None {
		jobs = 1 // or the watch could not tell whose write it saw
	}
	slots := make(chan struct{}, min(jobs, len(r.selected)))
	var running sync.WaitGroup
	defer running.Wait()
	for _, i := range r.selected {
		isolated := r.manifest.Legs[i].Isolated
		if isolated {
			slots <- struct{}{}
		} else {
			running.Wait()
		}
		switch {
		case r.over.Load() || ctx.Err() != nil:
			return
		case !isolated:
			r.playLeg(ctx, i, shared)
		default:
			running.Go(func() {
				own := r.pairWith(r.newRoom(r.candidate, fmt.Sprintf("leg-%d%s", i+1, r.suffix)))
				r.playLeg(ctx, i, own)
				r.closePair(own)
				<-slots
			})
		}
	}
}

// A pair is where one leg runs: for the candidate, and under --against for the
// deployed subject too.
type pair struct{ candidate, deployed *room }

func (r *run) pairWith(candidate *room) pair {
	if r.deployed == nil {
		return pair{candidate: candidate}
	}
	return pair{candidate, r.newRoom(r.deployed, candidate.name+"-against")}
}

func (r *run) closePair(p pair) {
	r.note(p.candidate.close())
	if p.deployed != nil {
		_ = p.deployed.close() // what its constants were decides nothing
	}
}

func (r round) playLeg(ctx context.Context, i int, rooms pair) {
	declared := &r.manifest.Legs[i]
	r.tell(Event{Leg: declared.Name})
	t := &trial{round: r, declared: declared, entry: reports.Leg{
		Name: declared.Name, Line: declared.Line, Kind: string(declared.Kind), Route: r.report.Legs[i].Route, Argv: r.report.Legs[i].Argv,
	}}
	t.run(ctx, rooms)

	status := t.entry.Status
	if r.refused() {
		r.halt(errHalted)
	} else if t.fatal || r.opts.FailFast && status != reports.StatusPassed {
		r.over.Store(true)
	}
	r.record(&r.report.Legs[i], t.entry)
	r.tell(Event{Leg: declared.Name, Status: status})
}

// record folds one run of a leg into its entry, which keeps the first of its worst runs.
func (r *run) record(entry *reports.Leg, latest reports.Leg) {
	rank := map[reports.Status]int{reports.StatusPassed: 1, reports.StatusIncomplete: 2, reports.StatusFailed: 3, reports.StatusRefused: 4}
	was, runs := entry.Status, entry.Runs+1
	flaky := entry.Flaky || was == reports.StatusPassed && latest.Status == reports.StatusFailed ||
		was == reports.StatusFailed && latest.Status == reports.StatusPassed
	if rank[latest.Status] > rank[was] {
		*entry = latest
	}
	if r.rounds() > 1 {
		entry.Runs, entry.Flaky = runs, flaky
	}
}
