package config

import (
	"errors"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/envfile"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/problem"
)

// readEnvFiles returns the variables of the manifest's env files. A later file wins.
func readEnvFiles(m *manifest.Manifest) (env []string, err error) {
	for _, path := range m.EnvFiles {
		more, failed := envfile.Read(path)
		if failed != nil {
			err = errors.Join(err, problem.New("an env_file holds KEY=value lines; a value may be in quotes", "cannot read an env_file: %v", failed))
		}
		env = append(Without(env, more), more...)
	}
	return env, err
}

// Without returns the NAME=value pairs of env whose names others does not set.
func Without(env, others []string) []string {
	set := map[string]bool{}
	for _, entry := range others {
		name, _, _ := strings.Cut(entry, "=")
		set[name] = true
	}
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return set[name]
	})
}

// hiddenValues lists the values in env that reports must not show. It leaves out those
// that could hide nothing, and whose masking would make a report unreadable: the very
// short ones, and the parts of the names by which a report tells what it is about.
func hiddenValues(m *manifest.Manifest, env []string) (values []string) {
	if len(env) == 0 {
		return nil
	}
	const shortest = 4
	public := []string{"true", "false", m.Path, m.Dir, m.Subject.Path}
	for _, c := range m.Rewrite {
		public = append(public, c.Live)
	}
	for _, p := range m.Protect {
		public = append(public, p.Path)
	}
	for _, s := range m.State {
		public = append(public, s.Path)
	}
	for _, leg := range m.Legs {
		// A leg with no name of its own is called by its command, which may hold a value.
		if words := strings.Fields(strings.Join(leg.Argv, " ") + leg.Shell + leg.Import); len(words) > 0 && !strings.Contains(leg.Name, words[0]) {
			public = append(public, leg.Name)
		}
	}
	names := strings.Join(public, "\x00")
	for _, entry := range env {
		_, value, _ := strings.Cut(entry, "=")
		parts := []string{value}
		if strings.Contains(value, "\n") { // a script may print one line of it, or join them
			for line := range strings.Lines(value) {
				parts = append(parts, strings.TrimSpace(line))
			}
		}
		for _, part := range parts {
			if len(part) >= shortest && !strings.Contains(names, part) {
				values = append(values, part)
			}
		}
	}
	return values
}
