package gate

import (
	"context"
	"time"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/deploy"
)

// A Deployment is one entry of a [History].
type Deployment struct {
	Time time.Time
	// Subject is the subject's name in the target.
	Subject     string
	Fingerprint string
}

// A History is what one user has deployed to one folder.
type History struct {
	// Target is the folder's absolute path, with links resolved.
	Target string
	// Deployments lists the last ten, newest first.
	Deployments []Deployment
	// Drifted lists the files that are no longer as the newest deployment left them.
	Drifted []string
	// Unfinished says that a killed deployment or rollback there awaits [Recover].
	Unfinished bool
}

// ReadHistory returns the history of the folder dir, once no deployment is
// under way. The stateDir is as in [Options].
func ReadHistory(ctx context.Context, dir, stateDir string) (*History, error) {
	state, err := config.Options{StateDir: stateDir}.StateFolder()
	if err != nil {
		return nil, err
	}
	status, err := deploy.Inspect(ctx, state, dir)
	if err != nil {
		return nil, err
	}
	h := &History{Target: status.Target, Drifted: status.Drifted, Unfinished: status.Unfinished}
	for _, v := range status.Versions {
		h.Deployments = append(h.Deployments, Deployment(v))
	}
	return h, nil
}

// RollbackOptions adjust a [Rollback].
type RollbackOptions struct {
	StateDir string // as in [Options]
	Force    bool   // also replace the files that have changed since, and keep what they held
}

// RolledBack says what a [Rollback] did. Its paths are absolute.
type RolledBack struct {
	// Deployment is the one that was undone.
	Deployment        Deployment
	Restored, Removed []string
	// Kept is the folder, if any, that holds the files that Force displaced.
	Kept string
	// Warnings names an owner that could not be put back, or a folder that could not be removed.
	Warnings []string
}

// Rollback undoes the newest deployment to dir, wholly or not at all. An error
// with a nil result means that dir is as it was. With both, dir is half changed
// and awaits [Recover], as it does after a kill.
func Rollback(ctx context.Context, dir string, opts RollbackOptions) (*RolledBack, error) {
	state, err := config.Options{StateDir: opts.StateDir}.StateFolder()
	if err != nil {
		return nil, err
	}
	done, err := deploy.Rollback(ctx, state, dir, opts.Force)
	if done == nil {
		return nil, err
	}
	return &RolledBack{Deployment(done.Version), done.Restored, done.Removed, done.Kept, done.Warnings}, err
}
