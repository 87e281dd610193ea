package watch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/journal"
	"github.com/legate-ci/legate/watch/internal/protect"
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
	err := eachAbandoned(ctx, stateDir, set, func(other *otherRun) {
		if !other.leftover {
			runs = append(runs, other.run)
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

// An otherRun is another run's record that concerns a set.
type otherRun struct {
	*journal.Record
	run      Run
	life     journal.Life
	parts    []part // the record itself, and then its State if it has one
	corrupt  error
	leftover bool // its run died before any work, or while removing it
}

// A part is a record or its State, with the paths that its head describes.
type part struct {
	record *journal.Record
	set    *protect.Set
	plan   *protect.Plan
}

func (other *otherRun) readHeads() error {
	for r := other.Record; r != nil; r = r.State {
		set, plan, err := r.ReadHead()
		for _, p := range r.Head.Paths {
			other.run.Paths = append(other.run.Paths, string(p.Path))
		}
		if err != nil {
			return err
		}
		other.parts = append(other.parts, part{r, set, plan})
	}
	return nil
}

// collides reports whether the run and the set could be about one file.
func (other *otherRun) collides(set *protect.Set) bool {
	return slices.ContainsFunc(other.parts, func(p part) bool { return protect.Collide(set, p.set, p.plan) })
}

// eachAbandoned calls visit, with the journal locked, for each record whose owner is gone.
func eachAbandoned(ctx context.Context, stateDir string, set *Set, visit func(*otherRun)) error {
	if stateDir == "" || !journal.Exists(stateDir) {
		return nil
	}
	var about []*protect.Set
	if set != nil {
		about = append(about, &set.inner)
	}
	j, others, err := openJournal(ctx, stateDir, about)
	if err != nil {
		return err
	}
	defer j.Close()
	for _, other := range others {
		if other.life != journal.Alive {
			visit(other)
		}
	}
	return nil
}

// openJournal locks the journal and returns the other runs, once those that are dying
// have died or had their time.
func openJournal(ctx context.Context, stateDir string, sets []*protect.Set) (*journal.Journal, []*otherRun, error) {
	stateDir, err := filepath.Abs(stateDir)
	if err != nil {
		return nil, nil, err
	}
	for giveUp := time.Now().Add(dyingGrace); ; {
		j, err := journal.Open(ctx, files.Resolve(stateDir))
		if err != nil {
			return nil, nil, journal.StateError(stateDir, err)
		}
		others, err := otherRuns(j, sets)
		if err != nil {
			j.Close()
			return nil, nil, journal.StateError(stateDir, err)
		}
		i := slices.IndexFunc(others, func(other *otherRun) bool { return other.life == journal.Dying && !other.leftover })
		if i < 0 || time.Now().After(giveUp) {
			return j, others, nil
		}
		j.Close()
		if err := files.Poll(ctx, func() (bool, error) {
			life, err := others[i].Life()
			return life != journal.Dying || time.Now().After(giveUp), err
		}); err != nil {
			return nil, nil, err
		}
	}
}

// otherRuns returns the records that concern any of the sets, or with no sets
// every record, and all that are left over.
func otherRuns(j *journal.Journal, sets []*protect.Set) (others []*otherRun, err error) {
	records, err := j.Records()
	if err != nil {
		return nil, err
	}
	for _, r := range records {
		other := &otherRun{Record: r}
		if other.life, err = r.Life(); err != nil {
			return nil, err
		}
		armed, begun := r.Armed()
		if other.life != journal.Alive && !begun {
			other.leftover = true
			others = append(others, other)
			continue
		}
		other.corrupt = other.readHeads()
		if _, open := r.Armed(); errors.Is(other.corrupt, os.ErrNotExist) && !open {
			continue // its owner is removing it
		}
		if other.corrupt == nil && sets != nil && !slices.ContainsFunc(sets, other.collides) {
			continue
		}
		other.run = Run{Record: r.Dir, PID: other.Head.PID, Started: other.Head.Started, Paths: other.run.Paths, Label: armed.Label, Deadline: armed.Deadline}
		others = append(others, other)
	}
	return others, nil
}
