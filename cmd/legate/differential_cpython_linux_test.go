//go:build cpython

package main_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"testing"
)

// Debian's libpython3-testsuite puts the tests beside the standard library of this interpreter.
const systemPython = "/usr/bin/python3"

// TestCPython runs CPython's own tests of its file modules bare and as a leg, in a
// layer. Each must end the same, unless the leg has a difference.
func TestCPython(t *testing.T) {
	if _, err := os.Stat(systemPython); err != nil {
		t.Fatalf("install python3 and libpython3-testsuite: %v", err)
	}
	// What an ordinary user's process logs is lost if it passes, so the figures go through a file.
	figures := staged("cpython-figures")
	if os.Getenv("CPYTHON_FIGURES") == "" {
		t.Setenv("CPYTHON_FIGURES", figures)
		if err := errors.Join(os.WriteFile(figures, nil, 0o600), os.Chmod(figures, 0o666)); err != nil {
			t.Fatal(err)
		}
		defer func() {
			text, _ := os.ReadFile(figures)
			t.Logf("\n%s", text)
		}()
	}
	for _, user := range []string{"root", "ordinary"} {
		t.Run(user, func(t *testing.T) {
			asUser(t, user, func(t *testing.T) {
				need(t, "shadow")
				out, err := os.OpenFile(figures, os.O_WRONLY|os.O_APPEND, 0)
				if err != nil {
					t.Fatal(err)
				}
				defer out.Close()
				for _, module := range []string{"os", "shutil", "tempfile", "pathlib", "posix"} {
					compareCPython(t, module, out)
				}
			})
		})
	}
}

func compareCPython(t *testing.T, module string, figures io.Writer) {
	tw := newTwins(t, idiom{name: module, script: "cd empty; " + systemPython + " -B -c '" + runUnitTests + "' test.test_" + module})
	bare, leg := verdicts(tw.runBare().output), tw.runAsLeg("--fence", "shadow")
	if len(bare) == 0 {
		t.Fatalf("no test of %s ran; install libpython3-testsuite:\n%s", module, leg.output)
	}
	asLeg, same := verdicts(leg.output), 0
	for _, name := range slices.Sorted(maps.Keys(bare)) {
		switch {
		case bare[name] == asLeg[name]:
			same++
		case len(leg.leg.Differences) > 0:
			fmt.Fprintf(figures, "    %s: %s bare, %s as a leg\n", name, bare[name], asLeg[name])
		default:
			t.Errorf("%s: %s bare, %s as a leg, which has no difference", name, bare[name], asLeg[name])
		}
	}
	fmt.Fprintf(figures, "user %d, %s: %d of %d end the same; differences: %v\n", os.Getuid(), module, same, len(bare), leg.leg.Differences)
}

const runUnitTests = `
import sys, unittest
def each(suite):
    return [t for part in suite for t in each(part)] if isinstance(suite, unittest.TestSuite) else [suite]
suite = unittest.defaultTestLoader.loadTestsFromName(sys.argv[1])
ended = {test.id(): "passed" for test in each(suite)}
result = suite.run(unittest.TestResult())
for how, cases in ("skipped", result.skipped), ("failed", result.failures + result.errors):
    for test, why in cases:
        ended[getattr(test, "test_case", test).id()] = how + ":" + "_".join(why.strip().splitlines()[-1].split()[:3])
for name, how in ended.items():
    print("\nended", name.replace(" ", ""), how)
`

func verdicts(output string) map[string]string {
	found := map[string]string{}
	for _, line := range regexp.MustCompile(`(?m)^ended (\S+) (\S+)$`).FindAllStringSubmatch(output, -1) {
		found[line[1]] = line[2]
	}
	return found
}
