package workspace

import (
	"slices"

	"github.com/legate-ci/legate/gate/internal/web"
	"github.com/legate-ci/legate/legs"
)

// routes are the HTTP servers that a workspace's legs talk to.
type routes struct {
	server    *web.Server // nil if no leg needs one
	proxyPort int         // 0 where the fence diverts connections itself
}

// planRoutes makes the server, if a leg needs it, so that the fence is built to trust it.
func (w *Workspace) planRoutes(c *legs.Config) (err error) {
	m := w.base.Manifest
	if !w.base.ListRequests && !m.HTTP && !slices.ContainsFunc(w.base.Selected, func(i int) bool { return m.Legs[i].HTTP }) {
		return nil
	}
	if w.routes.server, err = web.New(w.base.Scratch.Dir()); err != nil {
		return err
	}
	c.Authority = w.routes.server.Certificate()
	if !c.Fence.Traits().OwnNetwork {
		w.routes.proxyPort, err = w.routes.server.ServeProxy()
		c.Ports = append(c.Ports, w.routes.proxyPort)
	}
	return err
}

// serveGateway has the server take the connections that the open runner's fence diverts, if it does.
func (w *Workspace) serveGateway() error {
	if connections, queries := w.runner.Gateway(); connections != nil {
		return w.routes.server.ServeDiverted(connections, queries)
	}
	return nil
}

func (w *Workspace) closeRoutes() {
	w.routes.server.Close()
	w.routes = routes{}
}

// BeginRoutes leads a step's requests to its routes, until the session is ended.
// It returns nil if the step has none.
func (w *Workspace) BeginRoutes(step *Step) *web.Session {
	if w.routes.server == nil || step.Command.Network || !step.HTTP && !w.base.ListRequests {
		return nil
	}
	var keep []string
	for _, check := range step.Expect.Inputs {
		if check.Route {
			keep = append(keep, check.Name)
		}
	}
	session := w.routes.server.Begin(step.Routes, keep)
	if port := w.routes.proxyPort; port != 0 {
		step.Command.Routing = &legs.Routing{Env: session.ProxyEnv(port)}
	} else {
		step.Command.Routing = &legs.Routing{Ports: session.LoopbackPorts()}
	}
	return session
}
