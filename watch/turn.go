package watch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/legate-ci/legate/watch/internal/fsys"
	"github.com/legate-ci/legate/watch/internal/journal"
)

// dyingGrace is how long a killed run's supervisor gets to end the work.
const dyingGrace = 5 * time.Second

// A Run describes another watch, from its record. If that is corrupt, only Record may be known.
type Run struct {
	Record   string // its folder under the state folder
	PID      int
	Started  time.Time
	Paths    []string  // what it protects
	Label    string    // of the work last armed, cut to 72 bytes
	Deadline time.Time // when that work's time was up
}

// DefaultStateDir returns $XDG_STATE_HOME/legate, or else ~/.local/state/legate.
func DefaultStateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "legate"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil || !filepath.IsAbs(home) {
		return "", errors.New("no state folder: set XDG_STATE_HOME or HOME to an absolute path")
	}
	return filepath.Join(home, ".local", "state", "legate"), nil
}

// Pending returns the runs that ended with a restore open on paths that overlap
// the set; with a nil set, all of them. A corrupt record overlaps everything.
func Pending(ctx context.Context, stateDir string, set *Set) ([]Run, error) {
	var runs []Run
	err := eachAbandoned(ctx, stateDir, set, func(n *neighbour) {
		if !n.litter {
			runs = append(runs, n.run)
		}
	})
	return runs, err
}

func pending(ctx context.Context, stateDir string, set *Set) error {
	runs, err := Pending(ctx, stateDir, set)
	if len(runs) > 0 {
		return &PendingError{runs}
	}
	return err
}

// A neighbour is another run's record that concerns a set.
type neighbour struct {
	record
	run     Run
	life    journal.Life
	plan    *plan
	corrupt error
	litter  bool // its run died before any work, or while removing it
}

// eachAbandoned calls visit, with the journal locked, for each record whose owner is gone.
func eachAbandoned(ctx context.Context, stateDir string, set *Set, visit func(*neighbour)) error {
	if stateDir == "" || !journal.Exists(stateDir) {
		return nil
	}
	j, others, err := meet(ctx, stateDir, set)
	if err != nil {
		return err
	}
	defer j.Close()
	for _, n := range others {
		if n.life != journal.Alive {
			visit(n)
		}
	}
	return nil
}

// meet locks the journal and returns the neighbours, once those that are dying
// have died or had their time.
func meet(ctx context.Context, stateDir string, set *Set) (*journal.Journal, []*neighbour, error) {
	stateDir, err := filepath.Abs(stateDir)
	if err != nil {
		return nil, nil, err
	}
	for giveUp := time.Now().Add(dyingGrace); ; {
		j, err := journal.Open(ctx, Resolve(stateDir))
		if err != nil {
			return nil, nil, stateError(stateDir, err)
		}
		others, err := neighbours(j, set)
		if err != nil {
			j.Close()
			return nil, nil, stateError(stateDir, err)
		}
		i := slices.IndexFunc(others, func(n *neighbour) bool { return n.life == journal.Dying && !n.litter })
		if i < 0 || time.Now().After(giveUp) {
			return j, others, nil
		}
		j.Close()
		if err := journal.Poll(ctx, func() (bool, error) {
			life, err := others[i].Life()
			return life != journal.Dying || time.Now().After(giveUp), err
		}); err != nil {
			return nil, nil, err
		}
	}
}

// neighbours returns the records that concern the set, and all litter.
func neighbours(j *journal.Journal, set *Set) (others []*neighbour, err error) {
	records, err := j.Records()
	if err != nil {
		return nil, err
	}
	for _, r := range records {
		n := &neighbour{record: record{Record: r}}
		if n.life, err = r.Life(); err != nil {
			return nil, err
		}
		armed, begun := r.Armed()
		if n.life != journal.Alive && !begun {
			n.litter = true
			others = append(others, n)
			continue
		}
		var theirs *Set
		theirs, n.plan, n.corrupt = n.readHead()
		if _, open := r.Armed(); errors.Is(n.corrupt, os.ErrNotExist) && !open {
			continue // its owner is removing it
		}
		if n.corrupt == nil && set != nil && !collide(set, theirs, n.plan) {
			continue
		}
		n.run = Run{Record: r.Dir, PID: n.head.PID, Started: n.head.Started, Label: armed.Label, Deadline: armed.Deadline}
		for _, p := range n.head.Paths {
			n.run.Paths = append(n.run.Paths, string(p.Path))
		}
		others = append(others, n)
	}
	return others, nil
}

func (s *Set) covers(abs string) bool {
	_, ok := s.Covers(abs)
	return ok
}

// collide reports whether two sets could protect one file. The other's plan
// counts as recorded, since its work may have bent a link since.
func collide(ours, theirs *Set, recorded *plan) bool {
	mine := ours.current(true).zones
	others := slices.Clone(theirs.current(true).zones)
	for _, z := range recorded.zones {
		others = append(others, &zone{rule: z.rule, trail: follow(z.trail.path, false), rel: z.rel, linked: z.linked})
	}
	reaches := func(zones, into []*zone, set *Set) bool {
		return slices.ContainsFunc(zones, func(z *zone) bool {
			return set.covers(z.trail.path) || slices.ContainsFunc(into, z.within)
		})
	}
	return reaches(mine, others, theirs) || reaches(others, mine, ours)
}

// within reports whether z starts in outer, and the two could protect one file.
func (z *zone) within(outer *zone) bool {
	rest, ok := z.trail.under(&outer.trail)
	if !ok {
		return false
	}
	rel := fsys.Join(outer.rel, rest)
	standing, _ := outer.rule.judge(rel)
	if standing == above && z.pattern != nil && !z.linked {
		return outer.pattern.MayMeet(splitNames(rel), z.pattern)
	}
	return standing == inside || standing == above && !z.trail.IsFile()
}

// takeTurn gives w a new record, once no live run may restore the same paths.
func (w *Watch) takeTurn(ctx context.Context, opts Options) (err error) {
	if opts.StateDir == "" || opts.Restore != RestoreMetadata && opts.Restore != RestoreAll {
		return fmt.Errorf("a watch that restores needs a state folder and a known mode, not %q and %d", opts.StateDir, opts.Restore)
	}
	if opts.StateDir, err = filepath.Abs(opts.StateDir); err != nil {
		return err
	}
	if protected, ok := w.set.Overlaps(opts.StateDir); ok {
		return &OverlapError{opts.StateDir, protected}
	}
	if w.notice, err = awaitStrangers(ctx, w.set.current(true).zones, opts); err != nil {
		return err
	}
	if w.record, err = awaitNeighbours(ctx, w.set, opts); err != nil {
		w.notice.Remove()
	}
	return err
}

// awaitNeighbours returns a new record, once the runs that share the state folder allow it.
func awaitNeighbours(ctx context.Context, set *Set, opts Options) (*record, error) {
	for {
		r, ahead, err := tryTurn(ctx, opts.StateDir, set, opts.Restore)
		if ahead == nil {
			return r, err
		}
		if opts.Waiting != nil {
			opts.Waiting(ahead.run)
		}
		if err := journal.Poll(ctx, func() (bool, error) {
			life, err := ahead.Life()
			return life != journal.Alive, err
		}); err != nil {
			return nil, err
		}
	}
}

// tryTurn returns a new record, or else a run to wait for.
func tryTurn(ctx context.Context, stateDir string, set *Set, mode Restore) (*record, *neighbour, error) {
	j, others, err := meet(ctx, stateDir, set)
	if err != nil {
		return nil, nil, err
	}
	defer j.Close()
	var abandoned []Run
	var ahead *neighbour
	for _, n := range others {
		switch {
		case n.litter:
			_ = n.Remove() // litter that stays does no harm
		case n.life == journal.Alive:
			ahead = n
		default:
			abandoned = append(abandoned, n.run)
		}
	}
	if len(abandoned) > 0 {
		return nil, nil, &PendingError{abandoned}
	} else if ahead != nil {
		return nil, ahead, nil
	}
	p, err := set.plan()
	if err != nil {
		return nil, nil, err
	}
	r := &record{head: newHead(set, mode)}
	if r.Record, err = j.Create(); err != nil {
		return nil, nil, stateError(stateDir, err)
	}
	if err := r.writeHead(p); err != nil {
		defer r.Release()
		return nil, nil, stateError(stateDir, errors.Join(err, r.Remove()))
	}
	return r, nil, nil
}
