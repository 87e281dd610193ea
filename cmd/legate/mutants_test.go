//go:build mutants

package main_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// TestMutants disables each guard in turn, in a build overlay. The guard's test
// must pass without that and fail with it: a tree that does not build proves nothing.
func TestMutants(t *testing.T) {
	intact := map[suspect]func() (string, bool){}
	for _, m := range mutants() {
		if intact[m.test] == nil {
			intact[m.test] = sync.OnceValues(func() (string, bool) { return m.test.runWith("", legateBinary(t)) })
		}
		runIntact := intact[m.test]
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			if out, passed := runIntact(); !passed || strings.Contains(out, "no tests to run") {
				t.Fatalf("%v must run and pass with the guard in place:\n%s", m.test, out)
			}
			out, passed := m.test.runWith(m.build(t))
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

// runWith runs the test up to its first failure. This package's own tests need no
// new build: this very program runs them again, on the given binary.
func (s suspect) runWith(overlay, binary string) (output string, passed bool) {
	flags := []string{"-test.v", "-test.failfast", "-test.timeout=5m", "-test.run", s.run}
	cmd := exec.Command(os.Args[0], flags...)
	if !s.drivesTheBinary() {
		cmd = exec.Command("go", slices.Concat([]string{"test", "-count=1", "-vet=off", "-overlay=" + overlay, s.pkg}, flags)...)
		cmd.Dir = "../.."
	}
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "LEGATE_TEST_") })
	cmd.Env = append(cmd.Env, "LEGATE_TEST_BINARY="+binary)
	out, err := cmd.CombinedOutput()
	return string(out), err == nil
}
