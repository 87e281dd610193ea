package preflight

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/deploy"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
)

const recoverHint = "run `legate recover`"

// Pending refuses a run on paths where a killed one left a restore or a deployment half done.
func Pending(ctx context.Context, g *config.Gate, opts config.Options) ([]reports.Refusal, error) {
	state, err := opts.StateFolder()
	if err != nil {
		return nil, nil //nolint:nilerr // with no state folder there are no records
	}
	restores, restoreErr := watch.Pending(ctx, state, g.Watched)
	refusals := OpenRestores(restores)

	concerned := []string{g.Manifest.Subject.Root}
	for _, path := range []string{opts.Target, opts.Subject, opts.Against} {
		if path != "" {
			concerned = append(concerned, config.Absolute(path))
		}
	}
	deployments, deployErr := deploy.Pending(state, concerned...)
	for _, open := range deployments {
		refusals = append(refusals, reports.Refusal{Reason: reports.ReasonRecoveryPending, Path: open.Target, Backup: open.Record, Message: open.String(), Hint: recoverHint})
	}
	return refusals, errors.Join(restoreErr, deployErr)
}

// OpenRestores returns a refusal for each killed run whose restore is still open.
func OpenRestores(runs []watch.Run) (refusals []reports.Refusal) {
	for _, open := range runs {
		refusal := reports.Refusal{Reason: reports.ReasonRecoveryPending, Backup: open.Record, Message: DescribeOpenRun(open), Hint: recoverHint}
		if len(open.Paths) > 0 {
			refusal.Path = open.Paths[0]
		}
		refusals = append(refusals, refusal)
	}
	return refusals
}

// DescribeOpenRun says, for people, what a killed run left open.
func DescribeOpenRun(open watch.Run) string {
	if len(open.Paths) == 0 {
		return "the recovery record " + open.Record + " cannot be read"
	}
	return fmt.Sprintf("a run ended in leg %q with its restore of %s still open", open.Label, strings.Join(open.Paths, ", "))
}
