package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
)

// A guard keeps the watch around legs, restores, and says what it found.
type guard struct {
	run   *run
	watch *watch.Watch

	mu       sync.Mutex
	running  int       // legs between arm and check
	label    string    // of the one whose time is up last
	deadline time.Time // and when
	settled  bool      // a restore has failed: what is left is for recover
}

func (r *run) startWatch(ctx context.Context) error {
	opts := watch.Options{
		Restore: map[legs.Fence]watch.Restore{legs.Shadow: watch.RestoreNothing, legs.Landlock: watch.RestoreMetadata, legs.None: watch.RestoreAll}[r.fence],
		Waiting: func(other watch.Run) {
			who := "a run with another state folder"
			if other.PID != 0 {
				who = fmt.Sprint("the run in process ", other.PID)
			}
			r.tell(Event{Notice: "waiting for " + who + ", which guards the same paths"})
		},
		Warn: func(err error) { r.warn("%v", err) },
	}
	var err error
	if opts.StateDir, err = r.opts.stateDir(); err != nil && r.fence != legs.Shadow {
		return err
	}
	w, err := watch.Start(ctx, r.protected, opts)
	var pending *watch.PendingError
	if errors.As(err, &pending) {
		r.refuseOpenRestores(pending.Runs)
		return nil
	} else if err != nil {
		return err
	}
	r.guard = &guard{run: r, watch: w}
	for i, before := range w.Before() {
		p := &r.report.Protected[i]
		p.Exists, p.Watch, p.Before = before.Exists, string(before.Method), stamp(before)
	}
	return nil
}

func stamp(s watch.Summary) *reports.Stamp {
	if !s.Exists {
		return nil
	}
	return &reports.Stamp{Size: s.Size, SHA256: s.SHA256, MtimeNS: s.MtimeNS, CtimeNS: s.CtimeNS}
}

// locks are the files that must stay open for as long as a leg may live.
func (g *guard) locks() []*os.File {
	if f := g.watch.LockFile(); f != nil {
		return []*os.File{f}
	}
	return nil
}

// arm records on disk that a leg is about to start. Unless it fails, check must follow.
func (g *guard) arm(leg string, timeout time.Duration) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if deadline := time.Now().Add(timeout); g.running == 0 || deadline.After(g.deadline) {
		g.label, g.deadline = g.run.Mask(leg), deadline
	}
	err := g.watch.Arm(g.label, g.deadline)
	if err == nil {
		g.running++
	}
	return err
}

// check looks for changes after a leg, and undoes those that are a breach.
// It first calls halt, to end any leg that is still running.
func (g *guard) check(halt context.CancelCauseFunc) ([]reports.Refusal, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running--
	changes, err := g.watch.Check()
	if slices.ContainsFunc(changes, func(c watch.Change) bool { return c.Breach }) {
		halt(errHalted)
	}
	refusals := g.judge(changes)
	if g.running > 0 {
		err = errors.Join(err, g.watch.Arm(g.label, g.deadline))
	}
	return refusals, err
}

// finish takes the last reading, and ends the run's turn.
func (g *guard) finish() error {
	changes, err := g.watch.Finish()
	for _, refusal := range g.judge(changes) {
		// A leg that linked a live file into the sandbox moves it once more when that is removed.
		told := slices.ContainsFunc(g.run.report.Refusals, func(r reports.Refusal) bool { return r.Path == refusal.Path && r.Outcome == refusal.Outcome })
		if !told || refusal.Outcome != reports.OutcomeRestored {
			g.run.refuse(refusal)
		}
	}
	for i, after := range g.watch.After() {
		if err == nil {
			g.run.report.Protected[i].After = stamp(after)
		}
	}
	return errors.Join(err, g.watch.Close())
}

// maxBusyChanges bounds what the report keeps of a busy path's life.
const maxBusyChanges = 100

// judge records changes, restores, and returns a refusal for each protected
// path that a leg or someone else changed.
func (g *guard) judge(changes []watch.Change) (refusals []reports.Refusal) {
	if len(changes) == 0 {
		return nil
	}
	outside, breached := map[string][]watch.Change{}, false
	for _, c := range changes {
		g.record(c)
		if breached = breached || c.Breach; !c.Breach && !c.Busy {
			outside[c.Protected] = append(outside[c.Protected], c)
		}
	}
	if breached && !g.settled {
		restoration := g.watch.Restore()
		g.settled = !restoration.Complete()
		refusals = g.breaches(changes, restoration)
	}
	for _, p := range g.run.protected.Paths() {
		if found := outside[p.Path]; found != nil {
			delete(outside, p.Path)
			refusals = append(refusals, reports.Refusal{
				Reason: reports.ReasonOutsideChange, Path: found[0].Path,
				Message: "something outside the gate " + describeChanges(found) + "; it was left as it is",
				Hint:    "run the gate again; if the path has a writer of its own, mark it busy: true",
			})
		}
	}
	return refusals
}

func (g *guard) record(c watch.Change) {
	for i := range g.run.report.Protected {
		p := &g.run.report.Protected[i]
		if p.Path != c.Protected {
			continue
		}
		change := reports.Change{Path: c.Path, Change: reports.ChangeKind(c.Kind)}
		p.Changed, p.Busy = true, p.Busy || c.Busy && !c.Breach
		if c.Busy && !c.Breach && len(p.BusyChanges) < maxBusyChanges && !slices.Contains(p.BusyChanges, change) {
			p.BusyChanges = append(p.BusyChanges, change)
		}
	}
}

// breaches returns a refusal for each protected path that a restore was about.
func (g *guard) breaches(changes []watch.Change, restoration watch.Restoration) (refusals []reports.Refusal) {
	byPath, failures := map[string][]watch.Change{}, map[string]error{}
	for _, c := range changes {
		if c.Breach {
			byPath[c.Protected] = append(byPath[c.Protected], c)
		}
	}
	for _, o := range restoration.Outcomes {
		if byPath[o.Protected] == nil {
			byPath[o.Protected] = []watch.Change{o.Change}
		}
		failures[o.Protected] = cmp.Or(failures[o.Protected], o.Err)
	}
	for _, p := range g.run.protected.Paths() {
		found := byPath[p.Path]
		if found == nil {
			continue
		}
		delete(byPath, p.Path)
		refusal := reports.Refusal{
			Reason: reports.ReasonBreach, Outcome: reports.OutcomeRestored, Path: found[0].Path, Displaced: restoration.Displaced,
			Message: "the watch found that the leg " + describeChanges(found),
			Hint:    "list the constant that holds this path under rewrite, or stop the leg from writing it; under shadow the write would not have happened",
		}
		if g.run.fence == legs.Landlock {
			refusal.Message += ", or something beside it did: landlock cannot tell"
			refusal.Hint += ". If the path has a writer of its own, mark it busy: true"
		}
		if err := cmp.Or(failures[p.Path], restoration.Err); err != nil {
			refusal.Outcome, refusal.Backup = reports.OutcomeUnrestored, restoration.Backup
			refusal.Message += fmt.Sprintf("; it could NOT be restored: %v", err)
			refusal.Hint = "remove the cause and run `legate recover`; until then no gate runs on this path"
		} else if slices.Equal(found[0].Fields, []string{"ctime"}) && len(found) == 1 {
			refusal.Message += "; its bytes, mode, owner and mtime are as they were. If the leg ran chattr, undo that by hand"
		} else {
			refusal.Message += "; it was restored, all but its ctime"
		}
		refusals = append(refusals, refusal)
	}
	return refusals
}

func describeChanges(changes []watch.Change) string {
	first := changes[0]
	text := string(first.Kind) + " " + first.Path
	if first.Kind == watch.Metadata {
		text = "changed " + first.Path
	}
	if len(first.Fields) > 0 {
		text += " (" + strings.Join(first.Fields, ", ") + ")"
	}
	if len(changes) > 1 {
		text += fmt.Sprintf(" and %d more", len(changes)-1)
	}
	return text
}
