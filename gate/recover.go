package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/deploy"
	"github.com/legate-ci/legate/gate/internal/preflight"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/watch"
)

// RecoverOptions say what [Recover] does with a file that may be someone
// else's work. With neither Force nor Accept it lists the file and stops short.
type RecoverOptions struct {
	StateDir string // as in [Options]
	Force    bool   // restore it, and keep what it held
	Accept   bool   // leave it as it is
}

// A Recovery is what became of one restore or deployment that was left open.
type Recovery struct {
	// What describes the record, for people.
	What string
	// Restored lists the paths that were put back.
	Restored []string
	// Undecided lists the paths that need Force or Accept.
	Undecided []string
	// Problems says what could not be done.
	Problems []string
	// Kept and Backup are the folders, if any, that hold what was displaced,
	// and the original files.
	Kept, Backup string
	// Open says that the record still stops runs.
	Open bool
}

// Recover finishes all that this user's killed runs left open, and removes
// their sandboxes. It needs no manifest, and destroys nothing.
func Recover(ctx context.Context, opts RecoverOptions) ([]Recovery, error) {
	decision, choice := watch.Ask, deploy.Ask
	switch {
	case opts.Force && opts.Accept:
		return nil, problem.New("give one of them", "--force restores and --accept keeps")
	case opts.Force:
		decision, choice = watch.Force, deploy.Force
	case opts.Accept:
		decision, choice = watch.Accept, deploy.Accept
	}
	state, err := config.Options{StateDir: opts.StateDir}.StateFolder()
	if err != nil {
		return nil, err
	}

	var done []Recovery
	sandboxes, sweepErr := legs.Sweep(os.TempDir())
	for _, dir := range sandboxes {
		done = append(done, Recovery{What: "a killed run's sandbox " + dir + " was removed"})
	}
	restores, restoreErr := watch.Recover(ctx, state, nil, decision)
	for _, restore := range restores {
		done = append(done, restoreRecovery(restore))
	}
	deployments, deployErr := deploy.Recover(ctx, state, choice)
	for _, d := range deployments {
		recovery := Recovery{What: d.String(), Restored: d.Restored, Kept: d.Kept, Open: !d.Closed}
		if recovery.Open {
			recovery.Undecided, recovery.Backup = d.Conflicts, d.Record
		}
		if d.Err != nil {
			recovery.Problems = []string{d.Err.Error()}
		}
		done = append(done, recovery)
	}
	return done, errors.Join(sweepErr, restoreErr, deployErr)
}

func restoreRecovery(r watch.Recovery) Recovery {
	recovery := Recovery{What: preflight.DescribeOpenRun(r.Run), Kept: r.Displaced, Backup: r.Backup, Open: r.Open}
	if r.Open {
		recovery.Backup = cmp.Or(r.Backup, r.Record)
	}
	if r.Err != nil {
		recovery.Problems = []string{r.Err.Error()}
	}
	for _, o := range r.Outcomes {
		switch {
		case o.Err == nil:
			recovery.Restored = append(recovery.Restored, o.Path)
		case !errors.Is(o.Err, watch.ErrLate):
			recovery.Problems = append(recovery.Problems, fmt.Sprintf("%s: %v", o.Path, o.Err))
		case r.Open:
			recovery.Undecided = append(recovery.Undecided, o.Path)
		}
	}
	return recovery
}
