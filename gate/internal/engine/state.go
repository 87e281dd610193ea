package engine

import (
	"errors"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/judge"
	"github.com/legate-ci/legate/gate/internal/workspace"
	"github.com/legate-ci/legate/reports"
)

// With no layer there is only one state, the real one. Workspaces have it one
// after another, and the watch puts it back in between and at the end.

// takeState readies the real state for a workspace, unless it has it already or has a layer.
func (r *run) takeState(w *workspace.Workspace) error {
	if !r.WritesRealState(r.Fence) || r.stateUser == w {
		return nil
	}
	if r.stateUser != nil {
		r.close(r.stateUser) // it has no legs left, and its services must write no more
	}
	r.stateUser = w
	// A fence that was raised only to try it does not hold the record's lock, and
	// would not make a recovery wait for its legs to die.
	if err := w.Close(); err != nil {
		return err
	}
	if restoration := r.guard.watch.PutBack(); !restoration.Complete() {
		return errors.New("the state could not be put back for the next sandbox")
	}
	return w.SeedRealState(r.Fence, r.guard.watch)
}

// putStateBack returns the refusal for state that is not as it was, if there is any.
func (g *guard) putStateBack(tell func(config.Event)) []reports.Refusal {
	restoration := g.watch.PutBack()
	if restoration.Displaced != "" && restoration.Complete() {
		tell(config.Event{Notice: "the state was put back; what the legs left there is kept in " + restoration.Displaced})
	}
	return judge.NotPutBack(restoration)
}

// stateNotes says what it means for this run that it has no layer for its state.
func stateNotes(r *run) (notes []string) {
	if !r.WritesRealState(r.Fence) {
		return nil
	}
	notes = append(notes, "legs really write their state, and it is put back after each sandbox")
	if workspace.GrantsOnlyWhatExists(r.Fence.Traits()) {
		notes = append(notes, "this fence can allow only what exists: absent state starts as an empty folder, or as an empty file "+
			"if it is a log or its name has an extension; a state path itself cannot be removed or replaced, and a glob gets no new match")
	}
	return notes
}
