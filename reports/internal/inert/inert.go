// Package inert turns text from anywhere into text that is only ever read:
// not obeyed by a terminal, a CI runner, an XML parser or a Markdown renderer.
//
// [Text] is the general verb. Whatever it changes stays legible, as a backslash escape.
package inert

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The last lines of a passing report. Scripts grep for them, so no other text may hold them.
const (
	FullPass    = "ALL GATES PASS"
	PartialPass = "SELECTED LEGS PASS"
)

// Text makes s safe for a terminal or a CI log, and keeps its lines.
func Text(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Line(line)
	}
	return strings.Join(lines, "\n")
}

// Line is [Text] for a string that has to stay on one line.
func Line(s string) string { return Defuse(Visible(s)) }

// Printable reports whether r shows as itself. The two joiners are needed to
// spell Persian, Indic scripts and emoji, and reorder nothing.
func Printable(r rune) bool {
	if r < utf8.RuneSelf {
		return r >= ' ' && r != 0x7f
	}
	return unicode.IsGraphic(r) || r == '\u200c' || r == '\u200d'
}

// Visible spells out all but tabs and printable characters: control codes,
// line breaks, direction overrides and bytes that are not UTF-8.
func Visible(s string) string {
	return spellOut(s, func(r rune) bool { return r == '\t' || Printable(r) })
}

// UTF8 spells out only the bytes that are not UTF-8.
func UTF8(s string) string { return spellOut(s, func(rune) bool { return true }) }

func spellOut(s string, keep func(rune) bool) string {
	var out []byte
	done := 0
	for i := 0; i < len(s); {
		if s[i] >= ' ' && s[i] < 0x7f {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if invalid := r == utf8.RuneError && size == 1; invalid || !keep(r) {
			out = append(out, s[done:i]...)
			switch {
			case r == '\n':
				out = append(out, `\n`...)
			case r == '\r':
				out = append(out, `\r`...)
			case size == 1:
				out = fmt.Appendf(out, `\x%02x`, s[i])
			case r <= 0xffff:
				out = fmt.Appendf(out, `\u%04x`, r)
			default:
				out = fmt.Appendf(out, `\U%08x`, r)
			}
			done = i + size
		}
		i += size
	}
	if out == nil {
		return s
	}
	return string(append(out, s[done:]...))
}

// Defuse breaks up what a machine would act on in one whole line: GitHub's
// "::name::" at its start; "##[", "##vso[" and their kin anywhere; and
// legate's own words for a pass.
func Defuse(line string) string {
	if rest := strings.TrimLeftFunc(line, unicode.IsSpace); strings.HasPrefix(rest, "::") {
		line = line[:len(line)-len(rest)] + `\` + rest
	}
	if strings.Contains(line, "##") {
		line = defuseHashCommands(line)
	}
	if strings.Contains(line, " PASS") {
		line = strings.ReplaceAll(line, FullPass, `ALL GATES\x20PASS`)
		line = strings.ReplaceAll(line, PartialPass, `SELECTED LEGS\x20PASS`)
	}
	return line
}

// StartsTrigger reports whether s starts with part of what [Defuse] looks for
// inside a line. A format with escapes of its own escapes that first byte, and so loses nothing.
func StartsTrigger(s string) bool {
	return strings.HasPrefix(s, "##") || strings.HasPrefix(s, " PASS")
}

func defuseHashCommands(line string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(line, "[")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		if strings.HasSuffix(strings.TrimRightFunc(before, unicode.IsLetter), "##") {
			out.WriteByte('\\')
		}
		out.WriteByte('[')
		line = after
	}
}
