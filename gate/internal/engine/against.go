package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/effects"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/workspace"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

// A baseline is how a leg ended for the subject given to --against.
type baseline struct {
	compare.Side
	process *process
}

// runDeployed runs the leg for the subject given to --against, and returns how it ended,
// or nil if there is nothing to compare with. The caller closes its files.
// Only a refusal, or a run that cannot go on, counts against the candidate.
func (l *legRun) runDeployed(ctx context.Context, w *workspace.Workspace) *baseline {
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
	if other.seen.AfterDifference {
		l.notCompared("for the subject given to --against, the fence was unlike the host")
		return nil
	}
	side, err := p.sideWithFiles("deployed")
	if err != nil {
		l.notCompared(err)
		return nil
	}
	return &baseline{side, p}
}

// compareWith records how the candidate's process differs from the deployed subject's.
// A file stays different for all later legs, so reported keeps it to the leg where it became so.
func (l *legRun) compareWith(deployed *baseline, p *process, reported map[string]string) {
	candidate, err := p.sideWithFiles("candidate")
	var differences []reports.Difference
	if err == nil {
		defer candidate.Files.Close()
		differences, err = compare.Runs(deployed.Side, candidate, l.checks.Options)
	}
	if err != nil {
		l.notCompared(err)
	}
	var found []reports.Difference
	live := l.liveFiles(deployed.process, p)
	for _, d := range differences {
		isFile := filepath.IsAbs(d.What) || strings.HasPrefix(d.What, "$")
		told, ok := reported[d.What]
		reported[d.What] = d.Diff
		if isFile && ok && told == d.Diff {
			continue
		}
		if live[d.What] { // a passing leg's report must hold no live data
			d.Diff = "the two leave this live file differently; --show-diff prints what each wrote\n"
		}
		found = append(found, d)
	}
	found = append(found, compareEffects(deployed.process, p, differences, l.checks.Scrub)...)
	l.seen.Against = found
	if l.run.opts.FailOnDiff && len(found) > 0 {
		l.seen.Failures = append(l.seen.Failures, reports.Failure{Check: "against", Message: "the candidate differs from the deployed subject, and --fail-on-diff was given"})
	}
}

// liveFiles names, as a comparison does, what the processes wrote that may hold live data:
// state, and the files that the host has.
func (l *legRun) liveFiles(processes ...*process) map[string]bool {
	live := map[string]bool{}
	for _, p := range processes {
		for _, write := range p.writes {
			if _, err := os.Lstat(write.Path); l.run.InState(write.Path) || err == nil && !l.run.IsWritable(write.Path) {
				live[l.run.Mask(p.workspace.Paths.Comparable.String(write.Path))] = true
			}
		}
	}
	return live
}

// compareEffects returns the difference between two processes' effects, if there is one that shown does not tell.
func compareEffects(deployed, candidate *process, shown []reports.Difference, scrub *compare.Scrubber) []reports.Difference {
	told := map[string]bool{} // the files that differ, and the folders above them
	for _, d := range shown {
		for path := d.What; filepath.IsAbs(path) && !told[path]; path = filepath.Dir(path) {
			told[path] = true
		}
	}
	side := func(p *process) effects.Side {
		spell := p.workspace.Paths.Comparable.String
		var changes []legs.Write
		for _, c := range p.onHost {
			if c.Path = spell(c.Path); !told[c.Path] {
				c.Path = scrub.String(c.Path)
				changes = append(changes, c)
			}
		}
		s := effects.Side{Arguments: map[string]string{}}
		s.Effects, s.Omitted = effects.List(changes, p.Result)
		for stub, calls := range p.Calls {
			s.Arguments[stub] = scrub.String(spell(string(calls)))
		}
		return s
	}
	if diff := effects.Compare(side(deployed), side(candidate)); diff != "" {
		return []reports.Difference{{What: "effects", Diff: diff}}
	}
	return nil
}

// notCompared warns that a leg has no comparison. Under --fail-on-diff it then has no verdict.
func (l *legRun) notCompared(why any) {
	l.run.Warnf("leg %q could not be compared: %v", l.seen.Declared.Name, why)
	if l.run.opts.FailOnDiff {
		l.seen.Errors = append(l.seen.Errors, fmt.Errorf("it could not be compared: %v", why))
	}
}

// sideWithFiles presents a process for comparison, with all that its workspace's legs have written.
func (p *process) sideWithFiles(name string) (side compare.Side, err error) {
	side = p.side(name)
	side.Files, err = p.workspace.Snapshot(p.writes)
	return side, err
}
