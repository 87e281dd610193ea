//go:build mutants

package main_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/otiai10/copy"
)

// TestMutants disables each guard in turn in a copy of the tree. The guard's test
// must pass before that and fail after: a tree that does not build proves nothing.
func TestMutants(t *testing.T) {
	tree := t.TempDir()
	for _, name := range []string{"go.mod", "go.sum", "cmd", "fixtures", "gate", "legs", "reports", "rewrite", "watch"} {
		if err := copy.Copy(filepath.Join("../..", name), filepath.Join(tree, name)); err != nil {
			t.Fatal(err)
		}
	}
	passes := map[suspect]bool{}
	for _, m := range mutants() {
		t.Run(m.name, func(t *testing.T) {
			if !passes[m.test] {
				out, passed := m.test.runIn(tree)
				if !passed || strings.Contains(out, "no tests to run") {
					t.Fatalf("%v must run and pass with the guard in place:\n%s", m.test, out)
				}
				passes[m.test] = true
			}
			m.apply(t, tree)
			out, passed := m.test.runIn(tree)
			switch red := regexp.MustCompile(`--- FAIL: (\S+)`).FindAllStringSubmatch(out, -1); {
			case passed && strings.Contains(out, "--- SKIP"):
				t.Skipf("%v cannot run in full here", m.test)
			case passed:
				t.Errorf("%v still passes", m.test)
			case red == nil:
				t.Errorf("no test ran:\n%s", out)
			default:
				t.Log("red:", red[len(red)-1][1])
			}
		})
	}
}

// apply disables the guard until the test ends.
func (m mutant) apply(t *testing.T, tree string) {
	path := filepath.Join(tree, m.file)
	source, err := os.ReadFile(path)
	write := func(text string) {
		if err == nil {
			err = os.WriteFile(path, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	write(strings.Replace(string(source), m.old, m.new, 1))
	t.Cleanup(func() { write(string(source)) })
}

func (s suspect) runIn(tree string) (output string, passed bool) {
	cmd := exec.Command("go", "test", "-v", "-count=1", "-vet=off", "-timeout=5m", "-run", s.run, s.pkg)
	cmd.Dir = tree
	// Without these, the copy's tests build the copy's binary.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "LEGATE_TEST_") })
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}
