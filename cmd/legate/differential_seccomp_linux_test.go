package main_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/legate-ci/legate/reports"
)

// TestDifferentialUnderSeccomp runs the jobs under seccomp on a throwaway machine. Each must end as
// it does bare, with no difference, and an idiom must have the file effects that it has under shadow.
func TestDifferentialUnderSeccomp(t *testing.T) {
	t.Parallel()
	only := regexp.MustCompile(os.Getenv("DIFFERENTIAL_ONLY"))
	for _, user := range []string{"root", "ordinary"} {
		t.Run(user, func(t *testing.T) {
			t.Parallel()
			asUser(t, user, func(t *testing.T) {
				need(t, "shadow", "seccomp")
				for _, j := range slices.Concat(idioms(t), randomJobs()) {
					if only.MatchString(j.name) {
						t.Run(j.name, func(t *testing.T) { checkUnderSeccomp(t, j) })
					}
				}
			})
		})
	}
}

func checkUnderSeccomp(t *testing.T, j idiom) {
	tw := newTwins(t, j)
	bare, direct := tw.runBare(), tw.runAsLeg("--fence", "seccomp", "--disposable")
	if found := disagreement(bare, direct); len(found) > 0 || len(direct.leg.Differences) > 0 {
		t.Fatalf("%s ended otherwise under seccomp: %v\n%s", j.name, direct.leg.Differences, found)
	}
	if strings.HasPrefix(j.name, "seed-") {
		return
	}
	layered := tw.runAsLeg("--fence", "shadow")
	if diff := cmp.Diff(fileEffects(layered.leg), fileEffects(direct.leg)); diff != "" && len(layered.leg.Differences) == 0 {
		t.Errorf("%s has other effects (-shadow +seccomp):\n%s", j.name, diff)
	}
}

// fileEffects lists a leg's effects on files, and its writes.
func fileEffects(leg reports.Leg) (lines []string) {
	for _, e := range leg.Effects {
		if e.Kind == reports.EffectFile && !unsteady.MatchString(e.Target) {
			lines = append(lines, fmt.Sprint("effect: ", e.Change, " ", e.Target, " ", e.Count))
		}
	}
	for _, w := range leg.Writes {
		if !unsteady.MatchString(w.Path) {
			lines = append(lines, fmt.Sprint("write: ", w.Change, " ", w.Path))
		}
	}
	return lines
}
