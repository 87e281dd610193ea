// Package console is where the command's output goes.
//
// The core type is [Console]: a [Stream] for results and one for everything
// else. A stream that cannot be written never stops a run.
package console

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/legate-ci/legate/reports"
)

// A Console is standard output and standard error. It is not for concurrent use.
type Console struct {
	Out, Err *Stream
}

// New returns a console on two open files.
func New(stdout, stderr *os.File) *Console {
	status := &statusLine{file: stderr}
	return &Console{Out: newStream(stdout, status), Err: newStream(stderr, status)}
}

// Joined reports whether both streams lead to one place, where saying a thing on each says it twice.
func (c *Console) Joined() bool {
	out, outErr := c.Out.file.Stat()
	err, errErr := c.Err.file.Stat()
	return outErr == nil && errErr == nil && os.SameFile(out, err)
}

// Say writes a message of legate's own to standard error.
func (c *Console) Say(format string, args ...any) {
	c.Err.Lines("legate: " + fmt.Sprintf(format, args...))
}

// A Stream is one output. After its first error it discards what it is given.
type Stream struct {
	file     *os.File
	status   *statusLine
	terminal bool // and one that understands escape codes
	color    bool
	err      error
}

func newStream(file *os.File, status *statusLine) *Stream {
	terminal := os.Getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd()))
	return &Stream{file: file, status: status, terminal: terminal, color: terminal && os.Getenv("NO_COLOR") == ""}
}

// Color reports whether colour is wanted on the stream.
func (s *Stream) Color() bool { return s.color }

// Failure is the error that ended the stream, if one did.
func (s *Stream) Failure() error { return s.err }

// Write writes bytes that are already safe to print.
func (s *Stream) Write(p []byte) (n int, err error) {
	if s.err == nil {
		s.status.erase()
		n, s.err = s.file.Write(p)
	}
	return n, s.err
}

// Print writes text that is already safe to print.
func (s *Stream) Print(text string) {
	_, _ = s.Write([]byte(text)) // Failure has the error
}

// Lines writes any text as whole lines that cannot act on a terminal or a CI runner.
func (s *Stream) Lines(text string) {
	s.Print(reports.Sanitize(strings.TrimSuffix(text, "\n") + "\n"))
}

// An Ink is a way to set text apart.
type Ink string

// The inks, as a terminal's codes.
const (
	Bold   Ink = "1"
	Red    Ink = "31"
	Green  Ink = "32"
	Yellow Ink = "33"
	Cyan   Ink = "36"
)

// Paint returns text in an ink, if colour is wanted on the stream.
func (s *Stream) Paint(ink Ink, text string) string {
	if !s.color || ink == "" {
		return text
	}
	return "\x1b[" + string(ink) + "m" + text + "\x1b[0m"
}

// Diff writes any unified diff, as [Stream.Lines] does.
func (s *Stream) Diff(diff string) {
	var b strings.Builder
	for line := range strings.Lines(reports.Sanitize(diff)) {
		ink := map[byte]Ink{'-': Red, '+': Green, '@': Cyan}[line[0]]
		b.WriteString(s.Paint(ink, strings.TrimSuffix(line, "\n")) + "\n")
	}
	s.Print(b.String())
}
