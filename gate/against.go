package gate

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/paths"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch"
)

// A baseline is how a leg ended for the deployed subject.
type baseline struct{ compare.Side }

func (b *baseline) close() {
	if b != nil {
		_ = b.Files.Close()
	}
}

// runDeployed runs the leg for the other side of an A/B run, if there is one.
// Only a refusal or a run that cannot go on counts against the candidate.
func (t *trial) runDeployed(ctx context.Context, rm *room) *baseline {
	if rm == nil {
		return nil
	}
	other := &trial{round: t.round, declared: t.declared, entry: t.entry}
	a := other.attempt(ctx, rm, t.declared.Kind == manifest.Compare)
	t.spools = append(t.spools, other.spools...)
	if other.entry.Status == reports.StatusRefused || other.fatal {
		t.entry.Status, t.entry.Route, t.problems, t.fatal = other.entry.Status, other.entry.Route, other.problems, other.fatal
		return nil
	}
	if !a.ended {
		t.warn("leg %q could not be compared: the subject given to --against did not run it to an end", t.declared.Name)
		return nil
	}
	side, err := t.sideWithFiles(a, "deployed")
	if err != nil {
		t.warn("leg %q could not be compared: %v", t.declared.Name, err)
		return nil
	}
	return &baseline{side}
}

// compareWith records how the candidate's attempt differs from the baseline.
func (t *trial) compareWith(deployed *baseline, a *attempt) {
	candidate, err := t.sideWithFiles(a, "candidate")
	var differences []reports.Difference
	if err == nil {
		defer candidate.Files.Close()
		differences, err = compare.Runs(deployed.Side, candidate, t.checker.Options)
	}
	if err != nil {
		t.warn("leg %q could not be compared: %v", t.declared.Name, err)
	}
	for _, d := range differences {
		// A file stays different for all later legs; it is told where it became so.
		stream := slices.Contains([]string{"exit", "stdout", "stderr"}, d.What)
		if told, ok := a.room.differences[d.What]; stream || !ok || told != d.Diff {
			t.entry.Against = append(t.entry.Against, d)
		}
		a.room.differences[d.What] = d.Diff
	}
}

// sideWithFiles takes an attempt's output, and all that its room's legs have written.
func (t *trial) sideWithFiles(a *attempt, name string) (side compare.Side, err error) {
	rm, sandbox := a.room, a.room.sandbox
	own := []string{sandbox.TempDir(), sandbox.CacheDir(), filepath.Join(sandbox.Dir(), "legate")}
	for _, f := range slices.Concat(rm.subject.Files, rm.subject.Data, rm.subject.lent) {
		own = append(own, sandbox.Mirror()+filepath.Join(rm.subject.Root, f.Name))
	}
	roots := []compare.Root{{Path: sandbox.Dir(), Tree: true, Except: own}}
	for _, path := range t.manifest.Writable {
		roots = append(roots, compare.Root{Path: path, Tree: true})
	}
	for _, w := range a.writes {
		if !slices.ContainsFunc(t.manifest.Writable, func(dir string) bool { return paths.Within(w.Path, watch.Resolve(dir)) }) {
			roots = append(roots, compare.Root{Path: w.Path})
		}
	}
	side = a.side(name)
	side.Files, err = compare.TakeSnapshot(rm.runner.Files(), roots, rm.asLive, t.scratch.Dir())
	return side, err
}
