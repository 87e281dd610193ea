package gate

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// A step is a leg made ready for one room.
type step struct {
	manifest.Leg // expanded
	leg          legs.Leg
}

// route asks the rules where a leg would go in this room.
func (rm *room) route(declared *manifest.Leg) (legs.Launch, error) {
	return rm.rules.Route(newStep(declared.Expand(rm.vars), false).leg)
}

func newStep(expanded manifest.Leg, neverOriginal bool) step {
	leg := legs.Leg{
		Argv: expanded.Argv, Shell: expanded.Shell, Env: pairs(expanded.Env), Vars: pairs(expanded.ShellVars),
		Dir: expanded.Dir, Stdin: expanded.Stdin, Timeout: expanded.Timeout,
		Network: expanded.Network != nil && *expanded.Network, NeverOriginal: neverOriginal,
	}
	if expanded.Kind == manifest.Import {
		code := expanded.Import
		leg.Import = &code
	}
	return step{Leg: expanded, leg: leg}
}

func pairs(vars []manifest.Var) []string {
	out := make([]string, len(vars))
	for i, v := range vars {
		out[i] = v.Name + "=" + v.Value
	}
	return out
}

// routeAll routes every selected leg, so that none runs if any is refused.
func (r *run) routeAll(context.Context) error {
	r.shared = r.newRoom(r.candidate, sharedRoom)
	errs := r.checkStubs()
	for _, i := range r.selected {
		declared, entry := &r.manifest.Legs[i], &r.report.Legs[i]
		launch, err := r.shared.route(declared)
		entry.Route, entry.Argv = reports.Route(launch.Route), launch.Argv
		var refusal *legs.Refusal
		switch {
		case errors.As(err, &refusal):
			if entry.Route, entry.Argv = reports.RouteRefused, refusal.Argv; declared.Expect.Refused == "" {
				r.refuseLeg(entry, refusal)
			}
		case declared.Kind == manifest.Import && r.shared.noLoader != nil:
			errs = append(errs, r.legProblem(declared, "use a run leg, or set the subject's language", r.shared.noLoader))
		case err != nil:
			errs = append(errs, r.legProblem(declared, "", err))
		case declared.Kind == manifest.Compare && launch.Route != legs.Original:
			hint := "pass the subject one of its dry_run_flags: " + strings.Join(r.manifest.DryRunFlags, ", ")
			errs = append(errs, r.legProblem(declared, hint, errors.New("compare runs the original too, so it needs a dry-run command")))
		case declared.Kind == manifest.Compare:
			entry.Route = reports.RouteBoth
		}
	}
	return errors.Join(errs...)
}

// checkStubs finds the stubs that would not do what they seem to.
func (r *run) checkStubs() (errs []error) {
	for _, stub := range r.manifest.Stubs {
		switch stub.Name {
		case "sh", filepath.Base(r.candidate.program.Interpreter()):
			errs = append(errs, problemf("stub the commands that the subject calls", "%s:%d: with %s a stub, no script would run", r.manifest.Path, stub.Line, stub.Name))
		case "kill", "echo", "printf", "test", "true", "false", "pwd", "cd", "wait", "umask", "read":
			r.warn("shells have %s built in, and run that in place of its stub", stub.Name)
		}
	}
	return errs
}

func (r *run) legProblem(leg *manifest.Leg, hint string, err error) error {
	return problemf(hint, "%s:%d: leg %q: %v", r.manifest.Path, leg.Line, leg.Name, err)
}

// refuseLeg refuses the run for a leg that the first rule stops.
func (r *run) refuseLeg(entry *reports.Leg, refusal *legs.Refusal) {
	entry.Route, entry.Status, entry.Argv = reports.RouteRefused, reports.StatusRefused, refusal.Argv
	var hint string
	message := refusal.Error()
	if refusal.Reason == legs.RefusedFlag {
		var paths []string
		for _, p := range r.protected.Paths() {
			paths = append(paths, p.Path)
		}
		message += ", which could write a protected path: " + strings.Join(paths, ", ")
		hint = "take the flag out of the leg, or out of refuse_flags"
		if refusal.Flag == "--pin" {
			hint = "drop the flag, or rewrite every path that it writes and then set allow_flags: [--pin]"
		}
	} else {
		hint = "name a path under $SANDBOX instead; to read live data, list it under rewrite with seed: live"
		for _, c := range r.manifest.Rewrite {
			if c.Live == refusal.Path {
				hint = fmt.Sprintf("name the copy's destination, $%s, instead; seed: live puts the live data there", c.Name)
			}
		}
	}
	r.refuse(reports.Refusal{
		Reason: reports.Reason(refusal.Reason), Leg: entry.Name, Argv: refusal.Argv, Line: entry.Line,
		Path: refusal.Path, Flag: refusal.Flag, Message: message, Hint: hint,
	})
}

// expectRefusal ends a leg that must be refused. It never starts, whatever the rules say.
func (r *run) expectRefusal(rm *room, declared *manifest.Leg, entry *reports.Leg) {
	launch, err := rm.route(declared)
	actual := "not refused: its route would be " + string(launch.Route)
	entry.Route, entry.Argv = reports.Route(launch.Route), launch.Argv
	var refusal *legs.Refusal
	if errors.As(err, &refusal) {
		entry.Route, entry.Argv, actual = reports.RouteRefused, refusal.Argv, refusal.Reason
	}
	if actual == declared.Expect.Refused {
		entry.ChecksPassed++
		return
	}
	entry.Failures = append(entry.Failures, reports.Failure{
		Check: "refused", Expected: declared.Expect.Refused, Actual: actual, Line: declared.Expect.RefusedLine,
	})
}
