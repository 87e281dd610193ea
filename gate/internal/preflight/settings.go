package preflight

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/watch"
)

// Stubs finds the stubs that would not do what they seem to.
func Stubs(m *manifest.Manifest, interpreter string) (warnings []string, err error) {
	stubs, seen := slices.Clone(m.Stubs), map[string]bool{}
	for _, leg := range m.Legs {
		stubs = append(stubs, leg.Stubs...)
	}
	for _, stub := range stubs {
		if seen[stub.Name] {
			continue
		}
		switch seen[stub.Name] = true; stub.Name {
		case "sh", filepath.Base(interpreter):
			err = errors.Join(err, problem.New("stub the commands that the subject calls", "%s:%d: with %s a stub, no script would run", m.Path, stub.Line, stub.Name))
		case "kill", "echo", "printf", "test", "true", "false", "pwd", "cd", "wait", "umask", "read":
			warnings = append(warnings, fmt.Sprintf("shells have %s built in, and run that in place of its stub", stub.Name))
		}
	}
	return warnings, err
}

// Restorable stops a run that could be asked for a restore which it cannot make.
func Restorable(existing []watch.Path, fence legs.Traits) error {
	const hint = "run where shadow, seccomp or landlock works; `legate doctor` says how to get one"
	var errs []error
	for _, p := range existing {
		switch {
		case fence.HoldsContent:
		case p.Busy:
			errs = append(errs, problem.New(hint, "%s is busy, and with no kernel fence its real writer cannot be told from a leg", p.Path))
		case p.StampsOnly:
			errs = append(errs, problem.New(hint, "%s has watch: stamps, and with no kernel fence it would need a backup", p.Path))
		}
	}
	return errors.Join(errs...)
}

// Unchecked lists the settings of the selected legs that a fence cannot honour.
func Unchecked(m *manifest.Manifest, opts config.Options, selected []int, fence legs.Traits) (settings []string) {
	if opts.Against != "" && len(m.Writable) > 0 && !fence.HasLayer {
		settings = append(settings, "keeping the two sides of --against apart in writable")
	}
	for _, i := range selected {
		leg := &m.Legs[i]
		if leg.Expect.Refused != "" {
			continue
		}
		if leg.Expect.Writes != nil && !fence.SeesWrites {
			settings = append(settings, fmt.Sprintf("expect.writes of leg %q", leg.Name))
		}
		limits := legs.Limits{Memory: leg.Limits.Memory, Processes: leg.Limits.Processes, Disk: leg.Limits.Disk}
		for _, name := range limits.Unheld(fence) {
			settings = append(settings, fmt.Sprintf("limits.%s of leg %q", name, leg.Name))
		}
		if leg.HTTP && !fence.HoldsNetwork {
			settings = append(settings, fmt.Sprintf("http of leg %q", leg.Name))
		}
		if leg.Network != nil && !*leg.Network && !fence.HoldsNetwork {
			settings = append(settings, fmt.Sprintf("network: false of leg %q", leg.Name))
		}
	}
	return settings
}
