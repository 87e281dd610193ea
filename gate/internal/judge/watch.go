package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
)

// Breaches returns a refusal for each protected path that a leg really changed,
// with how the restore went. They come in the order of protected.
func Breaches(protected []watch.Path, fence legs.Fence, changes []watch.Change, restoration watch.Restoration) (refusals []reports.Refusal) {
	byPath, failures := group(changes, func(c watch.Change) bool { return c.Breach }), map[string]error{}
	for _, o := range restoration.Outcomes {
		if byPath[o.Protected] == nil {
			byPath[o.Protected] = []watch.Change{o.Change}
		}
		failures[o.Protected] = cmp.Or(failures[o.Protected], o.Err)
	}
	for _, p := range protected {
		found := byPath[p.Path]
		if found == nil {
			continue
		}
		delete(byPath, p.Path)
		refusal := reports.Refusal{
			Reason: reports.ReasonBreach, Outcome: reports.OutcomeRestored, Path: found[0].Path, Displaced: restoration.Displaced,
			Message: "the watch found that the leg " + describeChanges(found),
			Hint:    "list the constant that holds this path under rewrite, or stop the leg from writing it; under shadow the write would not have happened",
		}
		if fence.Traits().HoldsContent { // only metadata can have changed, and anyone may have done that
			refusal.Message += fmt.Sprintf(", or something beside it did: %s cannot tell", fence)
			refusal.Hint += ". If the path has a writer of its own, mark it busy: true"
		}
		if err := cmp.Or(failures[p.Path], restoration.Err); err != nil {
			refusal.Outcome, refusal.Backup = reports.OutcomeUnrestored, restoration.Backup
			refusal.Message += fmt.Sprintf("; it could NOT be restored: %v", err)
			refusal.Hint = "remove the cause and run `legate recover`; until then no gate runs on this path"
		} else if slices.Equal(found[0].Fields, []string{"ctime"}) && len(found) == 1 {
			refusal.Message += "; its bytes, mode, owner and mtime are as they were. If the leg ran chattr, undo that by hand"
		} else {
			refusal.Message += "; it was restored, all but its ctime"
		}
		refusals = append(refusals, refusal)
	}
	return refusals
}

// OutsideChanges returns a refusal for each protected path that someone else
// changed, unless the manifest calls it busy.
func OutsideChanges(protected []watch.Path, changes []watch.Change) (refusals []reports.Refusal) {
	byPath := group(changes, func(c watch.Change) bool { return !c.Breach && !c.Busy })
	for _, p := range protected {
		if found := byPath[p.Path]; found != nil {
			delete(byPath, p.Path)
			refusals = append(refusals, reports.Refusal{
				Reason: reports.ReasonOutsideChange, Path: found[0].Path,
				Message: "something outside the gate " + describeChanges(found) + "; it was left as it is",
				Hint:    "run the gate again; if the path has a writer of its own, mark it busy: true",
			})
		}
	}
	return refusals
}

// group sorts the changes that keep accepts by their protected path.
func group(changes []watch.Change, keep func(watch.Change) bool) map[string][]watch.Change {
	byPath := map[string][]watch.Change{}
	for _, c := range changes {
		if keep(c) {
			byPath[c.Protected] = append(byPath[c.Protected], c)
		}
	}
	return byPath
}

func describeChanges(changes []watch.Change) string {
	first := changes[0]
	text := string(first.Kind) + " " + first.Path
	if first.Kind == watch.Metadata {
		text = "changed " + first.Path
	}
	if len(first.Fields) > 0 {
		text += " (" + strings.Join(first.Fields, ", ") + ")"
	}
	if len(changes) > 1 {
		text += fmt.Sprintf(" and %d more", len(changes)-1)
	}
	return text
}
