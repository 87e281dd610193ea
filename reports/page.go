package reports

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/legate-ci/legate/reports/internal/inert"
	"github.com/legate-ci/legate/watch/files"
)

// An ink is the parameter of a terminal's colour code.
type ink string

const (
	plain  ink = ""
	bold   ink = "1"
	dim    ink = "2"
	red    ink = "31"
	green  ink = "32"
	yellow ink = "33"
	cyan   ink = "36"

	boldRed    ink = "1;31"
	boldGreen  ink = "1;32"
	boldYellow ink = "1;33"
)

const flushAt = 32 << 10

// A page lays out text a line at a time. Everything that is put on it is made
// inert, so no renderer has to know which of its strings came from a leg.
type page struct {
	w     io.Writer // nil keeps the text in done
	color bool
	line  []byte // the current line
	inked []byte // the same, with its colours
	done  []byte
	err   error
}

// put adds to the current line.
func (p *page) put(k ink, parts ...string) *page {
	start := len(p.line)
	for _, part := range parts {
		p.line = append(p.line, inert.Visible(part)...)
	}
	if p.color && k != plain {
		p.inked = fmt.Appendf(p.inked, "\x1b[%sm%s\x1b[0m", k, p.line[start:])
	} else {
		p.inked = append(p.inked, p.line[start:]...)
	}
	return p
}

// pad adds n spaces.
func (p *page) pad(n int) *page {
	for range n {
		p.line, p.inked = append(p.line, ' '), append(p.inked, ' ')
	}
	return p
}

// end finishes the current line. It is judged without its colours, which a
// log may strip, and loses them if it has to be defused.
func (p *page) end() {
	line := string(p.line)
	if safe := inert.Defuse(line); safe != line {
		p.inked = append(p.inked[:0], safe...)
	}
	p.endVerbatim()
}

// endVerbatim finishes a line that holds only legate's own words.
func (p *page) endVerbatim() {
	p.done = append(append(p.done, p.inked...), '\n')
	p.line, p.inked = p.line[:0], p.inked[:0]
	if p.w != nil && len(p.done) >= flushAt {
		p.flush()
	}
}

// field writes "label: value", or nothing for an empty value. Further lines
// of the value stand behind a bar, where they cannot pose as legate's own.
func (p *page) field(indent int, label, value string) {
	if value = strings.Trim(value, "\n"); value == "" {
		return
	}
	first, rest, _ := strings.Cut(value, "\n")
	p.pad(indent).put(dim, label, ":").put(plain, " ", first).end()
	p.block(indent+2, "| ", plain, rest)
}

// block writes each line of text behind a mark.
func (p *page) block(indent int, mark string, k ink, text string) {
	for line := range strings.Lines(text) {
		p.pad(indent).put(k, mark, strings.TrimSuffix(line, "\n")).end()
	}
}

// diff writes a diff, coloured by each line's first character.
func (p *page) diff(indent int, text string) {
	for line := range strings.Lines(text) {
		k := plain
		switch line[0] {
		case '-':
			k = red
		case '+':
			k = green
		case '@':
			k = cyan
		}
		p.pad(indent).put(dim, "| ").put(k, strings.TrimSuffix(line, "\n")).end()
	}
}

// list writes the first limit of n items, and says how many it left out.
func (p *page) list(indent, n, limit int, item func(i int)) {
	for i := range min(n, limit) {
		item(i)
	}
	if n > limit {
		p.pad(indent).put(dim, "... and ", strconv.Itoa(n-limit), " more in ", yamlName).end()
	}
}

func (p *page) flush() {
	if p.err == nil {
		_, p.err = p.w.Write(p.done)
	}
	p.done = p.done[:0]
}

// plainText returns what draw puts on a page without colour.
func plainText(draw func(*page)) string {
	var p page
	draw(&p)
	return strings.Trim(string(p.done), "\n")
}

// ShellWords writes argv on one line, so that its words can be told apart and pasted into a shell.
func ShellWords(argv ...string) string {
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./=:,+@%"
	words := make([]string, len(argv))
	for i, word := range argv {
		switch {
		case word != "" && strings.Trim(word, bare) == "":
			words[i] = word
		case inert.Visible(word) != word:
			word = strings.ReplaceAll(strings.ReplaceAll(word, `\`, `\\`), `'`, `\'`)
			words[i] = "$'" + inert.Visible(word) + "'"
		default:
			words[i] = files.QuoteShell(word)
		}
	}
	return strings.Join(words, " ")
}

func duration(ms int64) string {
	switch {
	case ms < 1000:
		return strconv.FormatInt(ms, 10) + "ms"
	case ms < 59_950:
		return fmt.Sprintf("%.1fs", float64(ms)/1000)
	}
	seconds := (ms + 500) / 1000
	return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return strconv.Itoa(n) + " " + many
}

// clip shortens s to about limit bytes, between two characters.
func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "..."
}

// joinSet joins those of parts that are not empty.
func joinSet(separator string, parts ...string) string {
	var set []string
	for _, part := range parts {
		if part != "" {
			set = append(set, part)
		}
	}
	return strings.Join(set, separator)
}
