package reports

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/legate-ci/legate/reports/internal/inert"
	"github.com/legate-ci/legate/watch/files"
)

const (
	maxAnnotations    = 10 // of one level; GitHub drops the rest
	maxAnnotationSize = 4 << 10

	// GitHub drops a step's summary whole if it passes 1 MiB, and one step may run several gates.
	maxSummaryPart  = 128 << 10
	maxSummaryBlock = 16 << 10
)

// Annotations writes GitHub workflow commands that pin each refusal, failure,
// error and warning to the manifest. workspace is the checkout's folder
// ($GITHUB_WORKSPACE), which GitHub takes paths from; it may be empty.
func (r *Report) Annotations(w io.Writer, workspace string) error {
	file := filepath.Clean(r.Manifest.Path)
	if r.Environment.Dir != "" {
		file = filepath.Join(r.Environment.Dir, filepath.Base(file))
	}
	if rel, ok := files.Below(file, workspace); ok {
		file = rel
	} else {
		file = r.Manifest.Path
	}
	a := annotator{file: file, written: map[string]int{}}

	lineOf := map[string]int{}
	for i := range r.Legs {
		if l := &r.Legs[i]; l.Status != StatusPassed {
			lineOf[l.Name] = l.Line
		}
	}
	for i := range r.Refusals {
		f := &r.Refusals[i]
		line := lineOf[f.Leg]
		if f.File == "" || f.File == r.Manifest.Path {
			line = cmp.Or(f.Line, line)
		}
		a.add("error", line, "refused: "+f.title(), func(p *page) { r.refusal(p, f) })
	}
	for _, problem := range r.Errors {
		for _, m := range mistakes(r.Manifest.Path, problem.Message) {
			a.add("error", m.line, "incomplete", func(p *page) {
				p.block(0, "", plain, m.text)
				p.field(0, "hint", problem.Hint)
			})
		}
	}
	for i := range r.Legs {
		if l := &r.Legs[i]; l.Status == StatusFailed || l.Status == StatusIncomplete {
			line := l.Line
			if len(l.Failures) > 0 {
				line = cmp.Or(l.Failures[0].Line, line)
			}
			a.add("error", line, string(l.Status)+": "+l.Name, func(p *page) { r.legDetails(p, l) })
		}
	}
	if r.Verdict != VerdictPass && a.written["error"] == 0 {
		verdict, _ := r.verdictLine()
		a.add("error", 0, string(r.Verdict), func(p *page) { p.block(0, "", plain, verdict) })
	}
	for _, warning := range r.Warnings {
		a.add("warning", 0, "warning", func(p *page) { p.block(0, "", plain, warning) })
	}
	if len(a.buf) == 0 {
		return nil
	}
	_, err := w.Write(a.buf)
	return err
}

// A mistake is the part of an error that is about one line of the manifest, or about none.
type mistake struct {
	line int
	text string
}

// mistakes splits an error before each of its lines that starts as manifest:LINE: does.
func mistakes(manifest, message string) []mistake {
	all := []mistake{{}}
	for text := range strings.Lines(message) {
		rest, named := strings.CutPrefix(text, manifest+":")
		number, _, _ := strings.Cut(rest, ":")
		if line, err := strconv.Atoi(number); named && err == nil {
			all = append(all, mistake{line: line})
		}
		all[len(all)-1].text += text
	}
	if len(all) > 1 && all[0].text == "" {
		return all[1:]
	}
	return all
}

type annotator struct {
	file    string
	written map[string]int // by level
	buf     []byte
}

func (a *annotator) add(level string, line int, title string, draw func(*page)) {
	if a.written[level]++; a.written[level] > maxAnnotations {
		return
	}
	data := strings.NewReplacer("%", "%25", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	a.buf = fmt.Appendf(a.buf, "::%s ", level)
	if a.file != "" {
		a.buf = fmt.Appendf(a.buf, "file=%s,line=%d,", property.Replace(inert.Line(a.file)), max(line, 1))
	}
	a.buf = fmt.Appendf(a.buf, "title=legate %s::%s\n",
		property.Replace(inert.Line(firstLine(title))), data.Replace(clip(plainText(draw), maxAnnotationSize)))
}

// Summary writes a settled report as Markdown, for $GITHUB_STEP_SUMMARY. It
// stays under half of GitHub's limit by leaving out what does not fit, and says so.
func (r *Report) Summary(w io.Writer) error {
	var out strings.Builder
	block := func(draw func(*page)) {
		if text := plainText(draw); text != "" {
			out.WriteString(inert.MarkdownBlock(clip(text, maxSummaryBlock)) + "\n")
		}
	}
	title := "no verdict (incomplete)"
	switch r.Verdict {
	case VerdictPass:
		title, _ = r.verdictLine()
	case VerdictFail:
		title = "gate failed"
	case VerdictRefused:
		title = "gate refused"
	}
	fmt.Fprintf(&out, "## legate: %s\n\n", title)
	block(func(p *page) {
		r.heading(p, Style{})
		p.end()
		r.totals(p)
	})
	block(r.troubles)

	left := 0
	for i := range r.Legs {
		if l := &r.Legs[i]; l.hasDetails() && out.Len() < maxSummaryPart {
			block(func(p *page) { r.legDetails(p, l) })
		} else {
			left += oneIf(l.hasDetails())
		}
	}
	block(func(p *page) {
		for i := range r.Legs {
			if l := &r.Legs[i]; l.Status == StatusPassed && len(l.Effects) > 0 && len(p.done) <= maxSummaryBlock {
				p.field(0, "effects of", l.Name)
				l.listEffects(p, 2, maxEffectsUnderLine)
			}
		}
	})
	if left > 0 {
		fmt.Fprintf(&out, "The details of %s are in `%s`.\n\n", count(left, "more leg", "more legs"), textName)
	}
	if len(r.Legs) > 0 {
		out.WriteString("| Result | Route | Leg | Time |\n|---|---|---|--:|\n")
	}
	for i := range r.Legs {
		if out.Len() > 3*maxSummaryPart {
			fmt.Fprintf(&out, "\nThe table leaves out %s: see `%s`.\n", count(len(r.Legs)-i, "more leg", "more legs"), textName)
			break
		}
		l := &r.Legs[i]
		word, _ := l.Status.label()
		fmt.Fprintf(&out, "| %s | %s | %s | %s |\n", word,
			inert.Markdown(clip(cmp.Or(string(l.Route), "-"), 20)), inert.Markdown(clip(l.Name, 200)), duration(l.DurationMS))
	}
	_, err := io.WriteString(w, out.String()+"\n")
	return err
}
