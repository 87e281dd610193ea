package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/legate-ci/legate/gate/internal/effects"
	"github.com/legate-ci/legate/gate/internal/judge"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/gate/internal/web"
	"github.com/legate-ci/legate/gate/internal/workspace"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// companions lists the manifest's commands that are no legs, in the order in which they start.
func companions(m *manifest.Manifest) (commands []*manifest.Leg) {
	if m.Setup != nil {
		commands = append(commands, m.Setup)
	}
	for i := range m.Services {
		commands = append(commands, &m.Services[i].Run)
		if m.Services[i].Ready != nil {
			commands = append(commands, m.Services[i].Ready)
		}
	}
	return commands
}

// routeCompanions applies the three rules to setup and the services.
func (r *run) routeCompanions() (err error) {
	for _, command := range companions(r.Manifest) {
		launch, failed := r.shared.Route(command)
		if routing, refusal := judge.Route(launch, failed); refusal != nil {
			r.Refuse(judge.FirstRule(r.Gate, command, refusal))
		} else if failed != nil {
			err = errors.Join(err, problem.New("", "%s:%d: %s: %v", r.Manifest.Path, command.Line, command.Name, failed))
		} else {
			r.planned = append(r.planned, Companion{command.Name, r.Mask(r.shared.Describe(command, routing.Argv, false))})
		}
	}
	return err
}

// A Companion is setup, a service or its ready command, as a plan shows it.
type Companion struct{ Name, Command string }

// setUp runs setup and starts the services, before the first leg of a workspace.
func (l *legRun) setUp(ctx context.Context, w *workspace.Workspace) error {
	r, m := l.run, l.run.Manifest
	w.SetUp = true
	if m.Setup != nil {
		if err := l.watched(m.Setup, m.Setup.Timeout, func() error { return l.runSetup(ctx, w) }); err != nil || r.Refused() {
			return err
		}
	}
	if len(m.Services) == 0 {
		return nil
	}
	// Services write between legs too, so the watch stays armed until they are stopped.
	if err := r.guard.arm("services", time.Minute); err != nil {
		return err
	}
	w.Serving = true
	for i := range m.Services {
		s := &m.Services[i]
		if err := l.watched(&s.Run, s.Timeout, func() error { return l.startService(ctx, w, s) }); err != nil || r.Refused() {
			return err
		}
	}
	return nil
}

// watched does work under the watch, and holds a command responsible for what the watch finds.
func (l *legRun) watched(command *manifest.Leg, timeout time.Duration, work func() error) error {
	r := l.run
	if err := r.guard.arm(command.Name, timeout); err != nil {
		return err
	}
	failed := work()
	breaches, err := r.guard.check(l.halt)
	r.blame(command.Name, command.Line, breaches)
	return errors.Join(failed, err)
}

// blame refuses the run for what a command that is no leg did.
func (r *run) blame(name string, line int, refusals []reports.Refusal) {
	for _, refusal := range refusals {
		refusal.Leg, refusal.Line = name, line
		refusal.Message = strings.Replace(refusal.Message, "the leg", name, 1)
		r.Refuse(refusal)
	}
}

func (l *legRun) runSetup(ctx context.Context, w *workspace.Workspace) error {
	setup, printed := l.run.Manifest.Setup, l.spool()
	step := w.Step(setup, false)
	session := w.BeginRoutes(&step)
	outcome, err := w.Run(ctx, step, printed, printed)
	unanswered, lost := takeRequests(&outcome.Result, session)
	if err = l.run.settle(w, setup, outcome.Result, errors.Join(err, lost)); err != nil {
		return err
	}
	p := &judge.Process{Result: outcome.Result, Command: step.Command}
	if unanswered != "" { // even if setup went on, the legs would not find what it was meant to leave them
		return withOutput(w, "setup: "+unanswered, printed)
	}
	if why := judge.Unsuccessful(p); why != "" {
		return withOutput(w, "setup "+why, printed)
	}
	if p.Killed > 0 {
		l.run.Warnf("setup left processes running, which were killed: %s; list what is to stay under services", strings.Join(p.KilledNames, ", "))
	}
	return nil
}

// takeRequests ends the session, if there is one, of a command that is no leg, and adds its requests
// to its result. unanswered describes a request or a call of a stub that nothing answered, if there was one.
func takeRequests(result *legs.Result, session *web.Session) (unanswered string, err error) {
	if len(result.Unmatched) > 0 {
		unanswered = "a call matched no rule of the stub " + result.Unmatched[0]
	}
	if session == nil {
		return unanswered, nil
	}
	record := session.End()
	defer record.Close()
	if judge.AddRequests(result, record); len(record.Unrouted.Entries) > 0 {
		unanswered = fmt.Sprintf("no route matches its request to %s; add one under the manifest's http", record.Unrouted.Entries[0].Value.Host)
	}
	return unanswered, record.Err
}

// settle takes in the result of a command that is no leg. What it wrote is no effect, but may be a breach.
func (r *run) settle(w *workspace.Workspace, command *manifest.Leg, result legs.Result, err error) error {
	if _, refusal := judge.Route(result.Launch, err); refusal != nil {
		r.Refuse(judge.FirstRule(r.Gate, command, refusal))
		return nil
	} else if err != nil {
		err = fmt.Errorf("%s: %w", command.Name, err)
	}
	r.blame(command.Name, command.Line, r.breachesOf(w, result))
	warnings, hidden := judge.DifferencesFor("for setup or a service", result.Differences)
	r.Warn(warnings...)
	r.noteServiceEffects(w, result)
	_, failed := r.checkServices(w, result.Services)
	return errors.Join(err, hidden, w.Absorb(result), failed)
}

// noteServiceEffects keeps what a command that is no leg did, other than to files.
func (r *run) noteServiceEffects(w *workspace.Workspace, result legs.Result) {
	if w.IsCandidate() {
		list, omitted := effects.List(nil, result)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.ServiceEffects, r.ServiceEffectsOmitted = effects.Add(r.ServiceEffects, r.ServiceEffectsOmitted+omitted, list)
	}
}

func (r *run) breachesOf(w *workspace.Workspace, result legs.Result) []reports.Refusal {
	_, refusals := judge.Writes(judge.Scene{Gate: r.Gate, Host: os.DirFS("/"), Left: w.Files(), InSubject: w.Subject.Holds}, result)
	return refusals
}

// withOutput is an error that ends in what a command printed.
func withOutput(w *workspace.Workspace, what string, printed output.Content) error {
	text, _ := output.Ends(printed, w.Paths.Readable, 2<<10) // what cannot be read adds nothing
	if text = strings.TrimRight(text, "\n"); text == "" {
		return errors.New(what + "; it printed nothing")
	}
	return errors.New(what + "; it printed:\n  " + strings.ReplaceAll(text, "\n", "\n  "))
}
