package workspace

import (
	"context"

	"github.com/legate-ci/legate/gate/internal/web"
	"github.com/legate-ci/legate/legs"
)

// Start starts a service, with the errors of [legs.Runner.Start]. The caller absorbs the result.
func (w *Workspace) Start(ctx context.Context, name string, step Step) (legs.Result, error) {
	if err := w.handOver(step.Command.User); err != nil {
		return legs.Result{}, err
	}
	w.routeService(&step)
	result, err := w.runner.Start(ctx, name, step.Command)
	w.nameHosts(result)
	return result, err
}

// StopServices ends the services that have been started, as [legs.Runner.StopServices] does.
// The caller ends their session, which is nil if they had no routes.
func (w *Workspace) StopServices() (result legs.Result, session *web.Session, err error) {
	session, w.routes.serving = w.routes.serving, nil
	result, err = w.runner.StopServices()
	w.nameHosts(result)
	return result, session, err
}
