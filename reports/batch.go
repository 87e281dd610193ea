package reports

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/reports/internal/inert"
)

// A Batch is the settled reports of several manifests that were run in one call.
type Batch struct {
	Dir     string    // the report folder, as the user gave it
	Folders []string  // in it, the name of each report's own folder
	Reports []*Report // in the order of Folders
	Err     error     // why the report folder could not be written, if it could not
}

// ExitCode is the worst of the reports', in the order of [Report.ExitCode]. A batch of none is no pass.
func (b *Batch) ExitCode() int { return b.worst().ExitCode() }

// worst is a report with no legs, and the verdict of the whole batch.
func (b *Batch) worst() *Report {
	all := &Report{Verdict: VerdictPass, Complete: true}
	if b.Err != nil || len(b.Reports) == 0 {
		all.Verdict = VerdictIncomplete
	}
	order := []Verdict{VerdictPass, VerdictIncomplete, VerdictFail, VerdictRefused}
	for _, r := range b.Reports {
		if slices.Index(order, r.Verdict) > slices.Index(order, all.Verdict) {
			all.Verdict = r.Verdict
		}
		all.Complete, all.Interrupted = all.Complete && r.Complete, cmp.Or(all.Interrupted, r.Interrupted)
	}
	return all
}

func (b *Batch) tally() (c Counts) {
	for _, r := range b.Reports {
		c.add(r.status())
	}
	return c
}

// status is a report's verdict in the words for a leg.
func (r *Report) status() Status {
	switch r.Verdict {
	case VerdictPass:
		return StatusPassed
	case VerdictFail:
		return StatusFailed
	case VerdictRefused:
		return StatusRefused
	}
	return StatusIncomplete
}

func (b *Batch) verdictLine() (string, ink) {
	worst, of := b.worst(), count(len(b.Reports), "manifest", "manifests")
	switch worst.Verdict {
	case VerdictFail:
		return fmt.Sprintf("GATE FAILED: %d of %s", b.tally().Failed, of), boldRed
	case VerdictRefused:
		return fmt.Sprintf("GATE REFUSED: %d of %s", b.tally().Refused, of), boldRed
	}
	return worst.verdictLine()
}

// TextInBatch is [Report.Text] for one report of a [Batch]. A pass is shown only
// if there is something to read in it, and then without its last line: scripts
// search for those words, so they must speak for the whole call.
func (r *Report) TextInBatch(w io.Writer, style Style) error {
	passed := r.Verdict == VerdictPass
	if passed && !style.Verbose && !r.SandboxKept && !r.Selection.Update && len(r.Warnings) == 0 {
		return nil
	}
	var whole bytes.Buffer
	_ = r.Text(&whole, style) // a buffer takes everything
	text := whole.Bytes()
	if passed {
		text = text[:bytes.LastIndex(text, []byte("\n\n"))+1]
	}
	_, err := fmt.Fprintf(w, "== %s\n%s\n", inert.Line(r.Manifest.Path), text)
	return err
}

// Text writes the summary for people: a line for each manifest, the totals, and the verdict last.
func (b *Batch) Text(w io.Writer, style Style) error {
	p := &page{w: w, color: style.Color}
	p.put(bold, "legate summary").end()
	for i, r := range b.Reports {
		if style.Quiet && r.Verdict == VerdictPass {
			continue
		}
		word, k := r.status().label()
		p.pad(2).put(k, word).pad(max(11-len(word), 1)).put(plain, r.Manifest.Path).pad(2)
		p.put(dim, "(", r.outcome(), ") ", filepath.Join(b.Dir, b.Folders[i])).end()
	}
	p.end()
	if b.Err != nil {
		p.field(0, "error", b.Err.Error())
	}
	p.field(0, "manifests", b.tally().describe())
	words, k := b.verdictLine()
	p.put(k, words).endVerbatim()
	p.flush()
	return p.err
}

// outcome says in a few words what became of a gate.
func (r *Report) outcome() string {
	if r.Counts.Skipped == len(r.Legs) {
		return "no leg ran"
	}
	text := r.Counts.describe()
	if r.Fence != "" {
		text += ", fence " + string(r.Fence)
	}
	if n := len(r.Warnings); n > 0 {
		text += ", " + count(n, "warning", "warnings")
	}
	return text
}

// Summary writes the batch as Markdown, for $GITHUB_STEP_SUMMARY: a table, and
// then the summaries of as many gates that did not pass as fit under GitHub's limit.
func (b *Batch) Summary(w io.Writer) error {
	var out strings.Builder
	title, _ := b.verdictLine()
	fmt.Fprintf(&out, "# legate: %s\n\nManifests: %s.\n\n", title, b.tally().describe())
	if b.Err != nil {
		out.WriteString(inert.MarkdownBlock(clip(inert.Text(b.Err.Error()), maxSummaryBlock)) + "\n")
	}
	out.WriteString("| Result | Manifest | Legs | Time |\n|---|---|---|--:|\n")
	for i, r := range b.Reports {
		if out.Len() > 2*maxSummaryPart {
			fmt.Fprintf(&out, "\nThe table leaves out %s.\n", count(len(b.Reports)-i, "more manifest", "more manifests"))
			break
		}
		word, _ := r.status().label()
		fmt.Fprintf(&out, "| %s | %s | %s | %s |\n", word, inert.Markdown(clip(r.Manifest.Path, 200)), inert.Markdown(r.outcome()), duration(r.DurationMS))
	}
	left := 0
	for _, r := range b.Reports {
		if r.Verdict == VerdictPass {
			continue
		}
		var one strings.Builder
		_ = r.Summary(&one) // a builder takes everything
		if out.Len()+one.Len() > 6*maxSummaryPart {
			left++
			continue
		}
		fmt.Fprintf(&out, "\n# %s\n\n%s", inert.Markdown(clip(r.Manifest.Path, 200)), one.String())
	}
	if left > 0 {
		fmt.Fprintf(&out, "\nThe details of %s are in the report folder.\n", count(left, "more manifest", "more manifests"))
	}
	_, err := io.WriteString(w, out.String()+"\n")
	return err
}
