package engine

import (
	"context"
	"slices"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/workspace"
	"github.com/legate-ci/legate/reports"
)

// runDeployed runs the leg for the subject given to --against, and returns how it ended,
// or nil if there is nothing to compare with. The caller closes the side's files.
// Only a refusal, or a run that cannot go on, counts against the candidate.
func (l *legRun) runDeployed(ctx context.Context, w *workspace.Workspace) *compare.Side {
	if w == nil {
		return nil
	}
	other := *l
	p := other.start(ctx, w, l.seen.Declared.Kind == manifest.Compare)
	l.spools = other.spools
	if other.seen.Refused || other.fatal {
		l.seen.Refused, l.seen.Route, l.seen.Errors, l.fatal = other.seen.Refused, other.seen.Route, other.seen.Errors, other.fatal
		return nil
	}
	if p == nil {
		l.notCompared("the subject given to --against did not run it to an end")
		return nil
	}
	side, err := p.sideWithFiles("deployed")
	if err != nil {
		l.notCompared(err)
		return nil
	}
	return &side
}

// compareWith records how the candidate's process differs from the deployed subject's.
// A file stays different for all later legs, so reported keeps it to the leg where it became so.
func (l *legRun) compareWith(deployed compare.Side, p *process, reported map[string]string) {
	candidate, err := p.sideWithFiles("candidate")
	var differences []reports.Difference
	if err == nil {
		defer candidate.Files.Close()
		differences, err = compare.Runs(deployed, candidate, l.checks.Options)
	}
	if err != nil {
		l.notCompared(err)
	}
	for _, d := range differences {
		stream := slices.Contains([]string{"exit", "stdout", "stderr"}, d.What)
		if told, ok := reported[d.What]; stream || !ok || told != d.Diff {
			l.seen.Against = append(l.seen.Against, d)
		}
		reported[d.What] = d.Diff
	}
}

func (l *legRun) notCompared(why any) {
	l.run.Warnf("leg %q could not be compared: %v", l.seen.Declared.Name, why)
}

// sideWithFiles presents a process for comparison, with all that its workspace's legs have written.
func (p *process) sideWithFiles(name string) (side compare.Side, err error) {
	side = p.side(name)
	side.Files, err = p.workspace.Snapshot(p.writes)
	return side, err
}
