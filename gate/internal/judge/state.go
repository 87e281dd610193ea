package judge

import (
	"fmt"
	"slices"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
)

// DryRunOnRealState refuses a dry run's changes to state that is no log, where no layer took them.
func DryRunOnRealState(g *config.Gate, route legs.Route, changes []legs.Write) (refusals []reports.Refusal) {
	if route != legs.Original {
		return nil
	}
	told := map[string]bool{}
	for _, c := range changes {
		// A folder is touched when a name in it comes or goes, and that name is judged for itself.
		if c.Blocked || c.Dir && c.Change == legs.Touched || (Scene{Gate: g}).isLog(c) {
			continue
		}
		if state, covered := g.State.CoversEntry(c.Path); covered && !told[state] {
			told[state] = true
			refusal := prevented(route, c, state)
			refusal.Outcome = reports.OutcomeRestored
			refusal.Message = fmt.Sprintf("the leg %s; it is put back with the rest of the state", describeWrite(c, state))
			refusals = append(refusals, refusal)
		}
	}
	return refusals
}

// NotPutBack returns the refusal for state that a restoration left unlike it was, or nothing.
func NotPutBack(r watch.Restoration) []reports.Refusal {
	if r.Complete() {
		return nil
	}
	first := watch.Outcome{Err: r.Err}
	if i := slices.IndexFunc(r.Outcomes, func(o watch.Outcome) bool { return o.Err != nil }); i >= 0 {
		first = r.Outcomes[i]
	}
	return []reports.Refusal{{
		Reason: reports.ReasonBreach, Outcome: reports.OutcomeUnrestored, Path: first.Path, Displaced: r.Displaced, Backup: r.Backup,
		Message: fmt.Sprintf("the state that legs wrote could NOT be put back: %v", first.Err),
		Hint:    "remove the cause and run `legate recover`; until then no gate runs on this path",
	}}
}
