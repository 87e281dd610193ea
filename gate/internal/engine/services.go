package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/legate-ci/legate/gate/internal/judge"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/workspace"
	"github.com/legate-ci/legate/legs"
)

// startService returns once a service is ready.
func (l *legRun) startService(ctx context.Context, w *workspace.Workspace, s *manifest.Service) error {
	r, step := l.run, w.Step(&s.Run, false)
	if session := w.BeginRoutes(&step); session != nil {
		defer func() { session.End().Close() }()
	}
	result, err := w.Start(ctx, s.Name, step)
	if err = r.settle(w, &s.Run, result, err); err != nil {
		return err
	}

	// With no ready command, a service gets a moment in which to fail, and an empty command finds out.
	declared, ready, pause := &s.Run, workspace.Step{Command: legs.Leg{Shell: ":"}}, 200*time.Millisecond
	if s.Ready != nil {
		declared, ready, pause = s.Ready, w.Step(s.Ready, false), 10*time.Millisecond
		ready.Command.Routing = step.Command.Routing
	}
	printed := l.spool()
	for deadline := time.Now().Add(s.Timeout); ; pause = min(2*pause, 200*time.Millisecond) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		_ = printed.Close() // only the last try's output is shown
		printed, ready.Command.Timeout = l.spool(), max(time.Until(deadline), time.Second)
		outcome, err := w.Run(ctx, ready, printed, printed)
		why := judge.Unsuccessful(&judge.Process{Result: outcome.Result})
		if why != "" { // it is expected to fail at first, so where the fence was unlike the host matters little
			outcome.Differences = slices.DeleteFunc(slices.Clone(outcome.Differences), func(d legs.Difference) bool { return !d.MayHideWrite })
		}
		if err = r.settle(w, declared, outcome.Result, err); err != nil || why == "" || r.Refused() {
			return err
		}
		if time.Now().After(deadline) {
			return r.notReady(w, s, withOutput(w, "its ready command "+why, printed))
		}
	}
}

// notReady stops the services, to show what one printed.
func (r *run) notReady(w *workspace.Workspace, s *manifest.Service, lastTry error) error {
	ended, err := r.stopServices(w)
	var printed []byte
	for _, service := range ended {
		if service.Name == s.Name {
			printed = service.Output
		}
	}
	return errors.Join(withOutput(w, fmt.Sprintf("the service %s was not ready within %v", s.Name, s.Timeout), bytes.NewReader(printed)), lastTry, err)
}

// stopServices ends a workspace's services, if it has any, and looks at what they last did.
func (r *run) stopServices(w *workspace.Workspace) ([]legs.Service, error) {
	if !w.Serving {
		return nil, nil
	}
	w.Serving = false
	services := &manifest.Leg{Name: "a service", Line: r.Manifest.Services[0].Line}
	result, err := w.StopServices()
	err = r.settle(w, services, result, err)
	breaches, failed := r.guard.check(func() {})
	r.blame(services.Name, services.Line, breaches)
	return result.Services.Ended, errors.Join(err, failed)
}

// checkServices refuses the run if services wrote what they must not, and fails if one has died.
func (r *run) checkServices(w *workspace.Workspace, did legs.Services) (refused bool, err error) {
	if len(r.Manifest.Services) == 0 {
		return false, nil
	}
	breaches := r.breachesOf(w, legs.Result{Writes: did.Writes, Moves: did.Moves})
	r.blame("a service", r.Manifest.Services[0].Line, breaches)
	for _, s := range did.Ended {
		if s.Fault != "" {
			err = errors.Join(err, withOutput(w, "the service "+s.Name+" "+s.Fault, bytes.NewReader(s.Output)))
		}
	}
	return len(breaches) > 0, err
}
