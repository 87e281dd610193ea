package judge

import (
	"fmt"
	"strings"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/rewrite"
)

// OriginalChanged is the refusal for a file of the subject that is no longer what was captured.
// shown is its path for people, and how says what happened to it.
func OriginalChanged(leg, path, shown, how string) reports.Refusal {
	return reports.Refusal{
		Reason: reports.ReasonSubjectChanged, Leg: leg, Path: path,
		Message: fmt.Sprintf("%s was %s during the run, so the result is not about what is on disk", shown, how),
		Hint:    "run the gate again once nothing is changing the subject",
	}
}

// CopyChanged is the refusal for a leg that changed the copy, at path, of the file shown.
func CopyChanged(path, shown string) reports.Refusal {
	return reports.Refusal{
		Reason: reports.ReasonSubjectChanged, Path: path,
		Message: "the leg changed the copy of " + shown + ", so later legs would not run what was captured",
		Hint:    "keep legs from writing $SUBJECT and its includes",
	}
}

// Shipped is the failure of a leg that left rewritten bytes in a writable folder, from where they could be shipped.
func Shipped(shown string) reports.Failure {
	return reports.Failure{
		Check: "writable",
		Message: shown + " holds rewritten bytes of the subject, which point into a sandbox and must not ship; " +
			"delete it, and build artefacts outside the gate",
	}
}

// Coverage says how much of a gate a run took in.
type Coverage struct {
	// AllLegs says that every leg of the manifest was selected.
	AllLegs bool
	// Conclusive says that nothing was refused, and that the user did not pick legs by name, tag or failure.
	Conclusive bool
}

// Constants holds what the constants evaluated to against the manifest. touched
// names those whose destination some leg changed.
func Constants(declared []manifest.Rewrite, evidence []rewrite.Evidence, touched map[string]bool, run Coverage) (refusals []reports.Refusal, warnings []string) {
	for i, e := range evidence {
		if e.Mismatch() {
			hint := "correct the subject or the manifest; if the path comes from a variable, give it to the legs with env or pass_env"
			if !run.AllLegs {
				hint += ". Only some legs ran: if they set another path on purpose, run one that takes the declared path with them"
			}
			refusals = append(refusals, reports.Refusal{
				Hint: hint, Reason: reports.ReasonConstantMismatch, Path: declared[i].Live, Line: declared[i].Line,
				Message: fmt.Sprintf("%s was %s, and never %s: in production the subject would use a path that this gate does not guard",
					e.Name, strings.Join(e.Others, " or "), declared[i].Live),
			})
			continue
		}
		if len(e.Others) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s was also %s in some leg: if production sets it so, the subject uses a path that this gate does not guard",
				e.Name, strings.Join(e.Others, " or ")))
		}
		if run.Conclusive && !touched[e.Name] {
			warnings = append(warnings, Untouched(e.Name))
		}
	}
	return refusals, warnings
}

// Untouched is the warning for a constant whose destination no leg changes.
func Untouched(constant string) string {
	return "the destination of " + constant + " is never touched by any leg, so its redirect is unproven"
}
