package main_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"
)

var allFences = []string{"shadow", "seccomp", "landlock", "none"}

// A script is a testscript file, and the ways in which it asks to be run.
type script struct {
	file, name  string
	axes        []axis
	users       []string
	needs, with []string
}

// An axis is a variable that takes each of some values in turn.
type axis struct {
	name   string
	values []string
}

var directive = regexp.MustCompile(`(?m)^# (fences|users|needs|with|each [A-Z_]+): (.+)$`)

func readScript(t *testing.T, file string) *script {
	archive, err := txtar.ParseFile(file)
	if err != nil {
		t.Fatal(err)
	}
	s := &script{file: file, name: strings.TrimSuffix(filepath.Base(file), ".txtar")}
	for _, line := range directive.FindAllStringSubmatch(string(archive.Comment), -1) {
		switch key, words := line[1], strings.Fields(line[2]); {
		case key == "fences" && words[0] == "all":
			s.axes = append(s.axes, axis{"FENCE", allFences})
		case key == "fences":
			s.axes = append(s.axes, axis{"FENCE", words})
		case key == "users" && words[0] == "both":
			s.users = []string{"root", "ordinary"}
		case key == "users":
			s.users = words
		case key == "needs":
			s.needs = append(s.needs, words...)
		case key == "with":
			s.with = append(s.with, words...)
		default:
			s.axes = append(s.axes, axis{strings.TrimPrefix(key, "each "), words})
		}
	}
	return s
}

func (s *script) runAll(t *testing.T) {
	if only := os.Getenv("LEGATE_TEST_FENCE"); only != "" {
		i := slices.IndexFunc(s.axes, func(a axis) bool { return a.name == "FENCE" && slices.Contains(a.values, only) })
		if i < 0 {
			t.Skip("it does not run under " + only)
		}
		s.axes[i].values = []string{only}
	}
	s.branch(t, s.axes, map[string]string{})
}

// branch makes a level of subtests for each axis, and a last one for the users.
func (s *script) branch(t *testing.T, axes []axis, vars map[string]string) {
	t.Parallel()
	switch {
	case len(axes) > 0:
		for _, value := range axes[0].values {
			vars := maps.Clone(vars)
			vars[axes[0].name] = value
			t.Run(value, func(t *testing.T) { s.branch(t, axes[1:], vars) })
		}
	case len(s.users) > 0:
		for _, user := range s.users {
			t.Run(user, func(t *testing.T) {
				t.Parallel()
				asUser(t, user, func(t *testing.T) { s.run(t, vars) })
			})
		}
	default:
		s.run(t, vars)
	}
}

func (s *script) run(t *testing.T, vars map[string]string) {
	need(t, s.needs...)
	if fence := vars["FENCE"]; fence != "" {
		need(t, fence)
	}
	root, env := privateFolders(t)
	for name, value := range vars {
		env = append(env, name+"="+value)
	}
	deadline, _ := t.Deadline()
	testscript.RunT(inline{t}, testscript.Params{
		Files: []string{s.file}, WorkdirRoot: root, Deadline: deadline, RequireUniqueNames: true,
		Cmds:      newSession(root).commands(),
		Condition: func(cond string) (bool, error) { return s.holds(cond, vars) },
		Setup: func(e *testscript.Env) error {
			e.Vars = append(e.Vars, env...)
			return s.unpackShared(e.WorkDir)
		},
	})
}

// holds rejects a condition that could never hold, so that a typo hides no check.
func (s *script) holds(cond string, vars map[string]string) (bool, error) {
	if cond == "root" {
		return os.Getuid() == 0, nil
	}
	if cond == "seen" && vars["FENCE"] != "" {
		return vars["FENCE"] == "shadow" || vars["FENCE"] == "seccomp", nil
	}
	if slices.Contains(allFences, cond) && vars["FENCE"] != "" {
		return vars["FENCE"] == cond, nil
	}
	name, value, _ := strings.Cut(cond, "=")
	if slices.ContainsFunc(s.axes, func(a axis) bool { return a.name == name && slices.Contains(a.values, value) }) {
		return vars[name] == value, nil
	}
	return false, fmt.Errorf("the script does not declare %q", cond)
}

func (s *script) unpackShared(work string) error {
	for _, name := range s.with {
		archive, err := txtar.ParseFile(filepath.Join(filepath.Dir(s.file), name))
		if err != nil {
			return err
		}
		archive.Files = slices.DeleteFunc(archive.Files, func(f txtar.File) bool {
			_, err := os.Lstat(filepath.Join(work, f.Name))
			return err == nil
		})
		if err := txtar.Write(archive, work); err != nil {
			return err
		}
	}
	return nil
}

// inline makes testscript run its one script in the calling test.
type inline struct{ *testing.T }

func (t inline) Run(_ string, f func(testscript.T)) { f(t) }
func (inline) Parallel()                            {}
func (inline) Verbose() bool                        { return testing.Verbose() }
