package workspace

import (
	"errors"
	"slices"

	"github.com/legate-ci/legate/gate/internal/web"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// routes are the HTTP servers that a workspace's commands talk to. Services have their
// own, so that their requests are never a leg's, and take none of a leg's replies.
type routes struct {
	legs, services server
	serving        *web.Session // that of all the services, once one has started
}

type server struct {
	*web.Server     // nil if no command needs it
	proxyPort   int // 0 where the fence diverts connections itself
}

// planRoutes makes the servers, if a leg needs them, so that the fence is built to trust them.
func (w *Workspace) planRoutes(c *legs.Config) (err error) {
	m, r := w.base.Manifest, &w.routes
	if !w.base.ListRequests && !m.HTTP && !slices.ContainsFunc(w.base.Selected, func(i int) bool { return m.Legs[i].HTTP }) {
		return nil
	}
	if r.legs.Server, err = web.New(w.base.Scratch.Dir()); err != nil {
		return err
	}
	if c.Authority = r.legs.Certificate(); c.Services {
		r.services.Server = r.legs.Twin()
	}
	for _, s := range []*server{&r.legs, &r.services} {
		if s.Server != nil && !c.Fence.Traits().OwnNetwork && err == nil {
			s.proxyPort, err = s.ServeProxy()
			c.Ports = append(c.Ports, s.proxyPort)
		}
	}
	return err
}

// serveGateway has the servers take the connections that the open runner's fence diverts, if it does.
func (w *Workspace) serveGateway() (err error) {
	ofLegs, ofServices, queries := w.runner.Gateway()
	if ofLegs != nil {
		err = w.routes.legs.ServeDiverted(ofLegs, queries)
	}
	if ofServices != nil {
		err = errors.Join(err, w.routes.services.ServeDiverted(ofServices, nil))
	}
	return err
}

func (w *Workspace) closeRoutes() {
	w.routes.legs.Close()
	w.routes.services.Close()
	w.routes = routes{}
}

func (w *Workspace) hasRoutes(step *Step) bool {
	return w.routes.legs.Server != nil && !step.Command.Network && (step.HTTP || w.base.ListRequests)
}

// BeginRoutes leads a step's requests to its routes, until the session is ended.
// It returns nil if the step has none.
func (w *Workspace) BeginRoutes(step *Step) *web.Session {
	if !w.hasRoutes(step) {
		return nil
	}
	var keep []string
	for _, check := range step.Expect.Inputs {
		if check.Route {
			keep = append(keep, check.Name)
		}
	}
	session := w.routes.legs.Begin(step.Routes, keep)
	step.Command.Routing = w.routes.legs.routing(session)
	return session
}

// routeService leads a service's requests to its routes. All services have the manifest's, and share one session.
func (w *Workspace) routeService(step *Step) {
	if r := &w.routes; w.hasRoutes(step) {
		if r.serving == nil {
			r.serving = r.services.Begin(step.Routes, nil)
		}
		step.Command.Routing = r.services.routing(r.serving)
	}
}

// nameHosts gives their names to the servers that a command with no routes tried to reach.
func (w *Workspace) nameHosts(result legs.Result) {
	for _, effects := range [][]legs.Effect{result.Effects, result.Services.Effects} {
		for i, e := range effects {
			if w.routes.legs.Server != nil && e.Kind == string(reports.EffectConnection) {
				effects[i].Target = w.routes.legs.Named(e.Target)
			}
		}
	}
}

// routing says how a command reaches one of the server's sessions.
func (s server) routing(session *web.Session) *legs.Routing {
	if s.proxyPort != 0 {
		return &legs.Routing{Env: session.ProxyEnv(s.proxyPort)}
	}
	return &legs.Routing{Ports: session.LoopbackPorts()}
}
