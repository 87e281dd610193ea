package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/legate-ci/legate/gate/internal/judge"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/workspace"
	"github.com/legate-ci/legate/legs"
)

// startService returns once a service is ready.
func (l *legRun) startService(ctx context.Context, w *workspace.Workspace, s *manifest.Service) error {
	r := l.run
	result, err := w.Start(ctx, s.Name, w.Step(&s.Run, false))
	if err = r.settle(w, &s.Run, result, err); err != nil {
		return err
	}

	// With no ready command, a service gets a moment in which to fail, and an empty command finds out.
	declared, ready, pause := &s.Run, workspace.Step{Command: legs.Leg{Shell: ":"}}, 200*time.Millisecond
	if s.Ready != nil {
		declared, ready, pause = s.Ready, w.Step(s.Ready, false), 10*time.Millisecond
	}
	printed := l.spool()
	for deadline := time.Now().Add(s.Timeout); ; pause = min(2*pause, 200*time.Millisecond) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		_ = printed.Close() // only the last try's output is shown
		printed, ready.Command.Timeout = l.spool(), max(time.Until(deadline), time.Second)
		session := w.BeginRoutes(&ready)
		outcome, err := w.Run(ctx, ready, printed, printed)
		unanswered, lost := takeRequests(&outcome.Result, session)
		why, late := judge.Unsuccessful(&judge.Process{Result: outcome.Result}), time.Now().After(deadline)
		if why != "" && !late && unanswered == "" {
			forgetTry(&outcome.Result)
		}
		switch err = r.settle(w, declared, outcome.Result, errors.Join(err, lost)); {
		case err == nil && unanswered != "":
			return withOutput(w, declared.Name+": "+unanswered, printed)
		case err != nil || why == "" || r.Refused():
			return err
		case late:
			return r.notReady(w, s, withOutput(w, "its ready command "+why, printed))
		}
	}
}

// forgetTry drops what a ready command did that is to be tried again. It is expected to fail
// at first, so where it was blocked, or the fence was unlike the host, matters little.
func forgetTry(result *legs.Result) {
	result.Effects, result.EffectsOmitted, result.Calls = nil, 0, nil
	result.Differences = slices.DeleteFunc(result.Differences, func(d legs.Difference) bool {
		return !d.MayHideWrite && !slices.Contains(result.Services.Differences, d)
	})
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
	result, session, err := w.StopServices()
	unanswered, lost := takeRequests(&result, session)
	if err = r.settle(w, services, result, errors.Join(err, lost)); unanswered != "" {
		err = errors.Join(err, errors.New("a service: "+unanswered))
	}
	breaches, failed := r.guard.check(func() {})
	r.blame(services.Name, services.Line, breaches)
	return result.Services.Ended, errors.Join(err, failed)
}

// checkServices refuses the run if services wrote what they must not, and fails if one has died.
func (r *run) checkServices(w *workspace.Workspace, did legs.Services) (refused bool, err error) {
	if len(r.Manifest.Services) == 0 {
		return false, nil
	}
	r.noteServiceEffects(w, legs.Result{Effects: did.Effects, EffectsOmitted: did.EffectsOmitted})
	breaches := r.breachesOf(w, legs.Result{Writes: did.Writes, Moves: did.Moves})
	r.blame("a service", r.Manifest.Services[0].Line, breaches)
	for _, s := range did.Ended {
		if s.Fault != "" {
			err = errors.Join(err, withOutput(w, "the service "+s.Name+" "+withPortNamed(s.Fault, r.FileEnv), bytes.NewReader(s.Output)))
		}
	}
	return len(breaches) > 0, err
}

// withPortNamed says which variable of an env file holds the port in a service's fault, since reports mask its number.
func withPortNamed(fault string, fileEnv []string) string {
	for _, entry := range fileEnv {
		name, value, _ := strings.Cut(entry, "=")
		if before, after, found := strings.Cut(fault, "port "+value+","); found {
			return fmt.Sprintf("%sport %s (%s in an env_file),%s", before, value, name, after)
		}
	}
	return fault
}
