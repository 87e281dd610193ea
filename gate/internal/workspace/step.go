package workspace

import (
	"strings"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/watch/files"
)

// A Step is a leg of the manifest, with its variables expanded for one workspace.
type Step struct {
	manifest.Leg
	// Command is the same leg as the runner takes it.
	Command legs.Leg
}

// Step expands a leg. With original set, $SUBJECT is the original and not the copy.
// The runner applies the rules again when the step starts, to the files as they then stand.
func (w *Workspace) Step(declared *manifest.Leg, original bool) Step {
	vars := w.copyVars
	if original {
		vars = w.originalVars
	}
	leg := declared.Expand(vars)
	leg.Expect.Writes = leg.Expect.Writes.WithRealPaths()
	command := legs.Leg{
		Argv: leg.Argv, Shell: leg.Shell, Env: pairs(leg.Env), Vars: pairs(leg.ShellVars),
		Dir: leg.Dir, Stdin: leg.Stdin, Timeout: leg.Timeout, Linger: leg.Linger,
		Network: leg.Network != nil && *leg.Network, Stubs: w.stubs(leg.World),
	}
	command.User = w.base.Users[leg.User]
	command.Limits = legs.Limits{Memory: leg.Limits.Memory, Processes: leg.Limits.Processes, Disk: leg.Limits.Disk}
	if len(w.base.FileEnv) > 0 {
		command.Env = append(config.Without(w.base.FileEnv, command.Env), command.Env...)
	}
	if leg.Kind == manifest.Import {
		command.Import = &leg.Import
	}
	return Step{Leg: leg, Command: command}
}

// Route asks the three rules where a leg would go, and runs nothing.
func (w *Workspace) Route(declared *manifest.Leg) (legs.Launch, error) {
	return w.rules.Route(w.Step(declared, false).Command)
}

// stubs lists a world's rules. One that names the sandbox holds for its short paths too.
func (w *Workspace) stubs(world manifest.World) (rules []legs.Stub) {
	temp := files.QuoteGlob(w.Sandbox.TempDir())
	for _, stub := range world.Stubs {
		for _, rule := range stub.Rules {
			answer := legs.Stub{Name: stub.Name, Args: rule.Args, Exit: rule.Exit, Stdout: rule.Stdout, Stderr: rule.Stderr}
			if rules = append(rules, answer); rule.Args == nil || !strings.Contains(*rule.Args, temp) {
				continue
			}
			for _, link := range w.base.Scratch.Shortcuts(w.Name) {
				answer.Args = new(strings.ReplaceAll(*rule.Args, temp, files.QuoteGlob(link+"/tmp")))
				rules = append(rules, answer)
			}
		}
	}
	return rules
}

func pairs(vars []manifest.Var) []string {
	out := make([]string, len(vars))
	for i, v := range vars {
		out[i] = v.Name + "=" + v.Value
	}
	return out
}
