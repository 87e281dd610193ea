package compare

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/legate-ci/legate/gate/internal/output"
)

const contextLines = 3

// A diffStyle says how many lines a diff may have, and how wide each may be.
type diffStyle struct {
	lines, width int
	showSpace    bool // mark space at the end of a changed line
}

var (
	shortStyle = diffStyle{lines: 60, width: 240, showSpace: true} // for a failure
	fullStyle  = diffStyle{lines: 2000, width: 2000}               // for someone who asked to see it
)

// TextDiff returns a unified diff of a and b, or "" if they are the same.
// Secrets are masked first; masker may be nil. Binary content gets one line,
// a diff stops at 2,000 lines, and content over [DocumentLimit] is shown only
// around its first difference.
func TextDiff(nameA, nameB string, a, b []byte, masker *output.Replacer) string {
	diff, _ := ContentDiff(nameA, nameB, bytes.NewReader(a), bytes.NewReader(b), masker) // memory cannot fail to be read
	return diff
}

// ContentDiff is [TextDiff] for content that may not fit in memory.
func ContentDiff(nameA, nameB string, a, b output.Content, masker *output.Replacer) (string, error) {
	nameA, nameB = masker.String(nameA), masker.String(nameB)
	m, err := FirstMismatch(output.Open(a), output.Open(b))
	if m == nil {
		return "", err
	}
	if m, err = FirstMismatch(masker.Reader(output.Open(a)), masker.Reader(output.Open(b))); err != nil {
		return "", err
	}
	if m == nil {
		return header(nameA, nameB) + onlySecrets, nil
	}
	if m.more && max(output.Size(a), output.Size(b)) <= DocumentLimit {
		m.line, m.more = 1, false
		if m.a, err = io.ReadAll(masker.Reader(output.Open(a))); err != nil {
			return "", err
		}
		if m.b, err = io.ReadAll(masker.Reader(output.Open(b))); err != nil {
			return "", err
		}
	}
	return header(nameA, nameB) + m.render(fullStyle), nil
}

const onlySecrets = "they differ only inside a masked secret\n"

func header(nameA, nameB string) string { return "--- " + nameA + "\n+++ " + nameB + "\n" }

// hunks renders how a and b differ, given the number of their first line.
func (style diffStyle) hunks(a, b string, firstLine int) string {
	// Among repeated lines the library may place a change too early, so it gets
	// only what follows the lines that are the same.
	same := strings.LastIndexByte(a[:commonPrefix(a, b)], '\n') + 1
	edits := udiff.Lines(a[same:], b[same:])
	for i := range edits {
		edits[i].Start += same
		edits[i].End += same
	}
	diff, err := udiff.ToUnifiedDiff("", "", a, edits, contextLines)
	if err != nil {
		return "they differ, but no diff could be made\n"
	}
	var out strings.Builder
	shown, total, growth := 0, 0, 0
	for _, hunk := range diff.Hunks {
		total += len(hunk.Lines)
		removed, added := count(hunk.Lines, udiff.Delete), count(hunk.Lines, udiff.Insert)
		kept, from := len(hunk.Lines)-removed-added, hunk.FromLine+firstLine-1
		if shown < style.lines {
			fmt.Fprintf(&out, "@@ -%s +%s @@\n", lineRange(from, kept+removed), lineRange(from+growth, kept+added))
			shown += style.writeLines(&out, hunk.Lines, style.lines-shown)
		}
		growth += added - removed
	}
	if shown < total {
		fmt.Fprintf(&out, "[... %d lines of the diff left out ...]\n", total-shown)
	}
	return out.String()
}

func count(lines []udiff.Line, kind udiff.OpKind) (n int) {
	for _, line := range lines {
		if line.Kind == kind {
			n++
		}
	}
	return n
}

func lineRange(from, n int) string {
	switch n {
	case 0:
		return fmt.Sprintf("%d,0", from-1)
	case 1:
		return fmt.Sprint(from)
	}
	return fmt.Sprintf("%d,%d", from, n)
}

// writeLines writes at most room lines of a hunk, and returns how many.
func (style diffStyle) writeLines(out *strings.Builder, lines []udiff.Line, room int) (shown int) {
	for len(lines) > 0 && shown < room {
		if lines[0].Kind == udiff.Equal {
			style.writeLine(out, ' ', lines[0].Content, "")
			lines, shown = lines[1:], shown+1
			continue
		}
		var removed, added []string
		for ; len(lines) > 0 && lines[0].Kind != udiff.Equal; lines = lines[1:] {
			if lines[0].Kind == udiff.Delete {
				removed = append(removed, lines[0].Content)
			} else {
				added = append(added, lines[0].Content)
			}
		}
		// However much was removed, leave room to show what took its place.
		left := room - shown
		removed = removed[:min(len(removed), left-min(len(added), left/2))]
		added = added[:min(len(added), left-len(removed))]
		style.writeRun(out, '-', removed, added)
		style.writeRun(out, '+', added, removed)
		shown += len(removed) + len(added)
	}
	return shown
}

func (style diffStyle) writeRun(out *strings.Builder, sign byte, lines, counterparts []string) {
	for i, line := range lines {
		counterpart := ""
		if i < len(counterparts) {
			counterpart = counterparts[i]
		}
		style.writeLine(out, sign, line, counterpart)
	}
}

func (style diffStyle) writeLine(out *strings.Builder, sign byte, line, counterpart string) {
	text, ended := strings.CutSuffix(line, "\n")
	text = clip(text, commonPrefix(text, counterpart), style.width)
	if body := strings.TrimRight(text, " \t\r"); style.showSpace && sign != ' ' && body != text {
		text = body + strings.NewReplacer(" ", "·", "\t", `\t`, "\r", `\r`).Replace(text[len(body):])
	}
	fmt.Fprintf(out, "%c%s\n", sign, text)
	if !ended {
		out.WriteString("\\ No newline at end of file\n")
	}
}

// clip cuts text down to about width bytes that include the one at focus.
func clip(text string, focus, width int) string {
	if len(text) <= width {
		return text
	}
	boundary := func(i int) int {
		for back := 1; back < utf8.UTFMax && 0 < i && i < len(text) && !utf8.RuneStart(text[i]); back++ {
			i--
		}
		return i
	}
	from := boundary(max(0, min(focus-width/4, len(text)-width)))
	to := boundary(min(from+width, len(text)))
	clipped := text[from:to]
	if from > 0 {
		clipped = "…" + clipped
	}
	if to < len(text) {
		clipped += "…"
	}
	return clipped
}

// ValueDiff renders the two values of one JSON key as lines of a diff. An empty
// value is a missing key. It cuts text, so the values must have been masked already.
func ValueDiff(path, a, b string) string {
	if path != "" {
		path = clip(path, len(path), shortStyle.width) + ": "
	}
	line := func(sign, value string) string {
		if value == "" {
			return ""
		}
		return sign + path + clip(value, commonPrefix(a, b), shortStyle.width) + "\n"
	}
	return line("-", a) + line("+", b)
}
