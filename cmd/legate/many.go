package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/legate-ci/legate/cmd/legate/internal/batch"
	"github.com/legate-ci/legate/reports"
)

// manyArgs is the synopsis of a command that takes many manifests.
const manyArgs = "[DIR/...]"

// withManyFiles tells users that -f may be repeated.
func withManyFiles(options []option) []option {
	i := slices.IndexFunc(options, func(o option) bool { return o.Name == fileOption.Name })
	options[i].Repeats = true
	return options
}

// manifests lists the call's words that name manifests.
func (c *call) manifests() []string {
	words := slices.Clone(c.files)
	if c.command.runMany != nil || c.command.most == 0 { // elsewhere an operand is something else
		for _, operand := range c.operands {
			if batch.IsPattern(operand) {
				words = append(words, operand)
			}
		}
	}
	return words
}

// namesMany goes by the form of the call, so that reports do not move when a pattern finds only one manifest.
func (c *call) namesMany() bool {
	words := c.manifests()
	return len(words) > 1 || slices.ContainsFunc(words, batch.IsPattern)
}

// checkManifests finds the mistakes in how a call names its manifests.
func (c *call) checkManifests() error {
	name := c.command.Name
	if c.command.runMany == nil {
		if c.namesMany() && slices.Contains(c.spellings(), "--file") {
			return wrongCall("call it once for each; only run and plan take several",
				"%s takes one manifest, and was given %s", name, shellWords(c.manifests()...))
		}
		return nil
	}
	if i := slices.IndexFunc(c.operands, func(word string) bool { return !batch.IsPattern(word) }); i >= 0 {
		return wrongCall("a manifest is named with -f, and all those below a folder with DIR/...; "+c.seeHelp(),
			"%s did not expect the argument %q", name, c.operands[i])
	}
	if flag := c.flagForOne(); flag != "" && c.namesMany() {
		return wrongCall("name that manifest alone, with -f", "%s is about one manifest, and %s was given %s", flag, name, shellWords(c.manifests()...))
	}
	return nil
}

// flagForOne names a flag of the call whose value cannot hold for several manifests.
func (c *call) flagForOne() string {
	switch {
	case c.opts.Subject != "":
		return "--subject"
	case c.opts.Approved != "":
		return "--approved"
	case c.opts.Against != "":
		return "--against"
	case c.opts.Failed:
		return "--failed"
	}
	return ""
}

// refuseSharedFolder refuses a report folder that overlaps what any of the manifests protects.
// Each gate knows only its own paths, so it would write its report into another's.
func (c *call) refuseSharedFolder(b batch.Batch) error {
	for _, report := range b.Outlines() {
		if protected, ok := overlap(c.opts.ReportDir, report); ok {
			report.Errors, report.Refusals = nil, []reports.Refusal{folderOverlaps(c.opts.ReportDir, protected)}
			report.Settle()
			c.annotate(report)
			c.summarize(report.Summary, b.Outlines()...)
			c.printReport(c.Err, report)
			return verdict{report}
		}
	}
	return nil
}

func runBatch(c *call) error {
	ctx, b := untilSignal(), batch.Find(c.manifests())
	if err := c.refuseSharedFolder(b); err != nil {
		return err
	}
	result := b.Run(ctx, c.observed(), c.showMember)
	c.summarize(result.Summary, b.Outlines()...)
	if !c.Joined() {
		if result.Err != nil {
			c.Say("%v", result.Err)
		}
		if ctx.Err() != nil {
			c.Say("%v", context.Cause(ctx))
		}
	}
	_ = result.Text(c.Out, c.style(c.Out)) // the stream keeps its error
	return verdict{result}
}

// showMember shows the report of one gate among many, on the stream that it would have had alone.
func (c *call) showMember(report *reports.Report) {
	c.annotate(report)
	to := c.Out
	if report.Verdict == reports.VerdictRefused {
		to = c.Err
	} else if report.Verdict != reports.VerdictPass && !c.Joined() {
		c.sayErrors(report)
	}
	_ = report.TextInBatch(to, c.style(to)) // the stream keeps its error
}

func planBatch(c *call) error {
	ctx, b := untilSignal(), batch.Find(c.manifests())
	if err := c.refuseSharedFolder(b); err != nil {
		return err
	}
	var stuck reports.Batch
	for _, m := range b {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		g, err := m.Load()
		if err != nil {
			c.Say("%v", err)
			stuck.Reports = append(stuck.Reports, m.Outline)
			continue
		}
		plan := g.Plan(ctx, m.Options(c.opts))
		_ = c.concludePlan(plan)
		if plan.ExitCode() != 0 { // the worst verdict is returned below
			stuck.Reports = append(stuck.Reports, plan.Report)
		}
		c.Out.Print("\n")
	}
	for _, report := range stuck.Reports {
		c.Out.Lines("would not start: " + shellWords(report.Manifest.Path))
	}
	c.Out.Print(fmt.Sprintf("manifests planned: %d of %d; no leg was run\n", len(b)-len(stuck.Reports), len(b)))
	if len(stuck.Reports) > 0 {
		return verdict{&stuck}
	}
	return nil
}
