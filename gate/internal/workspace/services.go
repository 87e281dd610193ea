package workspace

import (
	"context"

	"github.com/legate-ci/legate/legs"
)

// Start starts a service, with the errors of [legs.Runner.Start]. The caller absorbs the result.
func (w *Workspace) Start(ctx context.Context, name string, step Step) (legs.Result, error) {
	if err := w.handOver(step.Command.User); err != nil {
		return legs.Result{}, err
	}
	return w.runner.Start(ctx, name, step.Command)
}

// StopServices ends the services that have been started, as [legs.Runner.StopServices] does.
func (w *Workspace) StopServices() (legs.Result, error) { return w.runner.StopServices() }
