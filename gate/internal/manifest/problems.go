package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hbollon/go-edlib"
	"gopkg.in/yaml.v3"
)

// A Problem is one thing wrong with a manifest.
type Problem struct {
	File         string
	Line, Column int // from 1; 0 where the file as a whole is at fault
	Message      string
	Hint         string // what to do about it; may be ""
}

func (p Problem) String() string {
	s := p.File
	if p.Line > 0 {
		s += fmt.Sprintf(":%d:%d", p.Line, p.Column)
	}
	s += ": " + p.Message
	if p.Hint != "" {
		s += "\n  hint: " + p.Hint
	}
	return s
}

// Problems is all that is wrong with a manifest, in the order of the file.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// A fault is a problem that does not know its place yet.
type fault struct {
	message, hint string
	wantsShell    bool // the command is sound shell text
}

func faultf(hint, format string, args ...any) *fault {
	return &fault{message: fmt.Sprintf(format, args...), hint: hint}
}

const maxProblems = 100

// A problemList gathers problems, so that the user sees them all at once.
type problemList struct {
	file     string
	problems Problems
	warnings []string

	cut       bool // there are more problems than maxProblems
	abandoned bool // a limit was passed, and what follows would be noise
}

func (l *problemList) stopped() bool { return l.cut || l.abandoned }

// failf records a problem at n. One that is reached many times, through an
// alias or the defaults, is recorded once.
func (l *problemList) failf(n *yaml.Node, hint, format string, args ...any) {
	p := Problem{l.file, n.Line, n.Column, fmt.Sprintf(format, args...), hint}
	switch {
	case l.stopped(), slices.Contains(l.problems, p):
	case len(l.problems) == maxProblems:
		l.cut = true
	default:
		l.problems = append(l.problems, p)
	}
}

func (l *problemList) fail(n *yaml.Node, f *fault) { l.failf(n, f.hint, "%s", f.message) }

// warn records what may be meant, and so must not keep the manifest from loading.
func (l *problemList) warn(n *yaml.Node, f *fault) {
	text := Problem{File: l.file, Line: n.Line, Column: n.Column, Message: f.message + "; " + f.hint}.String()
	if len(l.warnings) < maxProblems && !slices.Contains(l.warnings, text) {
		l.warnings = append(l.warnings, text)
	}
}

func (l *problemList) err() error {
	if len(l.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(l.problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	if l.cut {
		return append(l.problems, Problem{File: l.file, Message: fmt.Sprintf("stopped after %d problems", maxProblems)})
	}
	return l.problems
}

// quote makes the user's text safe, and short enough, to stand in a message.
func quote(s string) string {
	const most = 80
	if len(s) > most {
		return strconv.Quote(strings.ToValidUTF8(s[:most], "")) + "..."
	}
	return strconv.Quote(s)
}

// choose is the hint for a word that should have been one of known.
func choose(word string, known []string) string {
	if best := nearest(word, known); best != "" {
		return "did you mean " + quote(best) + "?"
	}
	const most = 20
	if len(known) > most {
		return "use one of: " + strings.Join(known[:most], ", ") + ", ..."
	}
	return "use one of: " + strings.Join(known, ", ")
}

// nearest returns the known word that word is most likely a slip for, or "".
func nearest(word string, known []string) string {
	const longest = 64
	if len(word) > longest {
		return ""
	}
	word = strings.ToLower(word)
	best, least := "", min(len(word)/3, 2)+1
	for _, k := range known {
		if len(k) > longest {
			continue
		}
		if d := edlib.OSADamerauLevenshteinDistance(word, strings.ToLower(k)); d < least {
			best, least = k, d
		}
	}
	return best
}
