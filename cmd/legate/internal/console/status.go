package console

import (
	"os"

	"golang.org/x/term"

	"github.com/legate-ci/legate/reports"
)

const eraseLine = "\r\x1b[K"

// A statusLine is the terminal's last line, redrawn in place and erased before any other output.
type statusLine struct {
	file  *os.File
	shown bool
}

// Live reports whether [Console.Status] shows anything.
func (c *Console) Live() bool { return c.Err.terminal }

// Status shows what is going on now, on a terminal only. The next output replaces it.
func (c *Console) Status(text string) {
	if !c.Live() {
		return
	}
	line := c.Err.status
	columns, _, err := term.GetSize(int(line.file.Fd()))
	if err != nil || columns <= 0 {
		columns = 80
	}
	_, _ = line.file.WriteString(eraseLine + fit(reports.SanitizeLine(text), columns-1)) // progress may be lost
	line.shown = true
}

// Close takes the status line away.
func (c *Console) Close() { c.Err.status.erase() }

func (l *statusLine) erase() {
	if l.shown {
		l.shown = false
		_, _ = l.file.WriteString(eraseLine) // progress may be lost
	}
}

// fit cuts text so that it cannot wrap, since a wrapped line cannot be erased.
// It takes every character at the widest that it could be.
func fit(text string, columns int) string {
	const firstWide = 0x1100
	for i, r := range text {
		switch {
		case r == '\t':
			columns -= 8
		case r >= firstWide:
			columns -= 2
		default:
			columns--
		}
		if columns < 0 {
			return text[:i]
		}
	}
	return text
}
