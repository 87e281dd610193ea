package drafter

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/draft"
	"github.com/legate-ci/legate/watch/files"
)

// shortRun is a run short enough to repeat for the sake of a better draft.
const shortRun = 10 * time.Second

// study brings the draft into line with what the script does when it runs, if it can be run.
func (d *drafter) study(ctx context.Context) error {
	if why, err := d.runForReal(ctx); err != nil {
		return err
	} else if d.real == nil {
		d.Note("the script was only read, never run, so paths that it builds as it goes are missing, and so are strict, expect.writes, scrub and a compare leg: %s", why)
		d.GuessDryRun()
		return d.chooseAndCheck(ctx)
	}
	d.Ran, d.Succeeded, d.Calls = true, d.real.succeeded(), d.real.called()
	for _, step := range []func(context.Context) error{d.runAgain, d.learnConstants, d.chooseAndCheck, d.findDryRun} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	d.Demote(func(_, path string) bool { // a dry run may write no rewritten path, and a copy of a huge one costs too much
		return d.Dry != nil && slices.ContainsFunc(d.Dry.Logs, func(log draft.Write) bool { return files.Within(log.Path, path) }) ||
			d.Worked() && slices.ContainsFunc(d.Rewrite, func(e draft.Entry) bool { return e.Huge && files.Within(path, files.Resolve(e.Path)) })
	})
	return nil
}

// runForReal runs the script, and again for as long as a new route, or one stub less, may take it further.
func (d *drafter) runForReal(ctx context.Context) (why string, err error) {
	const mostRounds = 5
	for round, changed := 1, true; changed && round <= mostRounds; round++ {
		seen, why, err := d.survey(ctx, false, nil)
		if seen == nil || err != nil {
			return why, err
		}
		for i := range d.Routes { // it may have been made only because another request was refused
			d.Routes[i].Needed = false
		}
		d.real, changed = seen[0], d.addRequests(seen[0], true) && !seen[0].TimedOut
		changed = d.FreeLocalRsync(string(d.real.Calls["rsync"])) || changed
	}
	return "", nil
}

func (d *drafter) addRequests(s *observation, needed bool) (changed bool) {
	for _, request := range s.requests {
		changed = d.AddRequest(request.Method, request.URL, needed) || changed
	}
	return changed
}

// runAgain finds the names and the text that differ from run to run.
func (d *drafter) runAgain(ctx context.Context) error {
	d.SetWrites(d.real.writes, nil)
	if d.real.Duration > shortRun || !d.Succeeded {
		return nil
	}
	d.real.awaitNextSecond()
	seen, _, err := d.survey(ctx, true, nil)
	if seen == nil || !seen[0].succeeded() {
		return err
	}
	again := seen[0]
	d.SetWrites(d.real.writes, again.writes)
	d.scrub(d.real.side, again.side)
	for _, w := range d.real.writes {
		// Of a file only keys are taken: a pattern could quote live data.
		if first, second := d.real.samples[w.Path], again.samples[w.Path]; strings.HasPrefix(first, "{") && second != "" {
			none := strings.NewReader("")
			proposal, _ := compare.Propose(compare.Side{Stdout: strings.NewReader(first), Stderr: none}, compare.Side{Stdout: strings.NewReader(second), Stderr: none}, d.masker)
			d.AddScrub(proposal.Keys, nil)
		}
	}
	return err
}

// scrub adds rules for what differs between two runs, and reports whether they are enough.
func (d *drafter) scrub(a, b compare.Side) bool {
	proposal, err := compare.Propose(a, b, d.masker)
	d.AddScrub(proposal.Keys, proposal.Patterns)
	return err == nil && proposal.Agrees
}

// learnConstants asks the rewrite which path a constant takes, for as long as
// the script wrote paths that no known constant is. It asks about one at a
// time, since a redirected constant moves all that is built from it.
func (d *drafter) learnConstants(ctx context.Context) error {
	const mostAsked = 6
	var asked []string
	for d.real.Duration <= shortRun && len(asked) < mostAsked {
		unresolved := slices.DeleteFunc(d.UnresolvedConstants(), func(name string) bool { return slices.Contains(asked, name) })
		if len(unresolved) == 0 {
			break
		}
		asked = append(asked, unresolved[0])
		d.Choose()
		probe := *d.Draft
		probe.Rewrite, probe.Protect, probe.Checks = []draft.Entry{{Name: unresolved[0], Path: "/nonexistent/legate/probe"}}, nil, nil
		report, err := d.runDraft(ctx, &probe, nil)
		if err != nil {
			return err
		}
		if len(report.Constants) > 0 && len(report.Constants[0].Others) > 0 {
			d.Learn(unresolved[0], report.Constants[0].Others)
		}
	}
	return nil
}

func (d *drafter) chooseAndCheck(context.Context) error {
	d.Choose()
	return d.checkArgs()
}

// findDryRun tries each likely flag, and trusts the first with which the script succeeds and writes only logs.
func (d *drafter) findDryRun(ctx context.Context) error {
	var doubted *draft.DryRun
	for _, flag := range d.DryRunFlags() {
		for _, last := range []bool{false, true} {
			if d.real.TimedOut && !flag.Documented || last && (len(d.Args) == 0 || slices.Contains(d.Args, "--")) {
				continue
			}
			dry := &draft.DryRun{Flag: flag.Name, Last: last}
			seen, _, err := d.survey(ctx, false, dry)
			switch {
			case err != nil:
				return err
			case seen == nil || !seen[0].succeeded():
			case (flag.Documented || len(d.real.writes) > len(seen[0].writes)) && d.AddLogs(dry, seen[0].writes):
				return d.trust(ctx, dry, seen[0])
			case flag.Documented && doubted == nil:
				doubted = dry
			}
		}
	}
	d.Dry = doubted
	if doubted != nil {
		d.Note("the script still wrote files with %s, so that flag does not earn the original, and its leg runs the copy", doubted.Flag)
	} else if flags := d.DryRunFlags(); len(flags) > 0 && flags[0].Documented {
		d.Note("the script failed with %s, so there is no dry leg", flags[0].Name)
	}
	return nil
}

func (d *drafter) trust(ctx context.Context, dry *draft.DryRun, first *observation) error {
	d.addRequests(first, false)
	if d.Dry, dry.Trusted, dry.OnCopy = dry, true, first.transient; dry.OnCopy {
		d.Note("with %s the script makes temporary files or takes a lock outside the sandbox, so its leg runs the copy and there is no compare leg", dry.Flag)
		return nil
	}
	// As in a compare leg, the two share a fence, and so differ in their process numbers.
	seen, _, err := d.survey(ctx, false, dry, dry)
	if dry.Compare = seen != nil && d.scrub(seen[0].side, seen[1].side); !dry.Compare {
		d.Note("two dry runs differ in ways that no scrub was found for, so there is no compare leg")
	}
	return err
}
