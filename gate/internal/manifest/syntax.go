package manifest

import (
	"bytes"
	"cmp"
	"sort"
	"strconv"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"
)

// syntaxError restates an error of yaml.v3 with its true line and likely cause.
func (d *decoder) syntaxError(text []byte, err error) {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if rest, ok := strings.CutPrefix(message, "line "); ok {
		number, what, _ := strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		message = what
	}
	if strings.Contains(message, "exceeded max depth") {
		d.failf(&yaml.Node{Line: line, Column: 1}, "", "nesting is deeper than the limit of %d levels", maxDepth)
		return
	}
	line = offendingLine(text, err, line)
	source := lineOf(text, line)
	indent := source[:len(source)-len(strings.TrimLeft(source, " \t"))]
	at := &yaml.Node{Line: line, Column: len(indent) + 1}
	if tab := strings.IndexByte(indent, '\t'); tab >= 0 {
		at.Column = tab + 1
		d.failf(at, "indent with spaces", "this line is indented with a tab, which YAML does not allow")
		return
	}
	// A no-break space after a colon makes the line text, and the next one fails.
	if strings.ContainsFunc(contentBefore(text, line)+source, func(r rune) bool { return r > unicode.MaxASCII && isBlankOrHidden(r) }) {
		d.failf(at, "this line or the entry above holds a no-break or invisible space: use a plain one", "invalid YAML: %s", message)
		return
	}
	if hint := cmp.Or(punctuationHint(source), punctuationHint(contentBefore(text, line))); hint != "" {
		d.failf(at, hint, "invalid YAML: %s", message)
		return
	}
	d.failf(at, syntaxHint(message, source), "invalid YAML: %s", message)
}

// offendingLine finds the first line by whose end the error is certain.
// yaml.v3 names the start of the enclosing block, or no line at all. A file
// too large to parse a dozen times gets that line.
func offendingLine(text []byte, err error, reported int) int {
	if len(text) > 1<<20 {
		return reported
	}
	var ends []int
	end := 0
	for line := range bytes.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		_, cutErr := parseYAML(text[:ends[i]])
		return cutErr != nil && cutErr.Error() == err.Error()
	})
}

func lineOf(text []byte, number int) string {
	for line := range bytes.Lines(text) {
		if number--; number == 0 {
			return string(line)
		}
	}
	return ""
}

// contentBefore is the nearest earlier line that is neither blank nor a comment.
func contentBefore(text []byte, number int) string {
	var content []byte
	for line := range bytes.Lines(text) {
		if number--; number <= 0 {
			break
		}
		if rest := bytes.Trim(line, " \t\r\n"); len(rest) > 0 && rest[0] != '#' {
			content = line
		}
	}
	return string(content)
}

var (
	tightDash  = lazyRegexp(`^\s*-[^\s-]`)
	tightColon = lazyRegexp(`^\s*(- +)?\$?\w+:[^\s]`)
	wideMark   = lazyRegexp(`^\s*((- +)?\w+：|[‐‑‒–—−－•])`)
)

// punctuationHint names a slip in the - or : that starts a line, or returns "".
func punctuationHint(line string) string {
	line = strings.TrimSpace(line)
	switch {
	case tightDash().MatchString(line):
		return "put a space after the - in " + quote(line)
	case tightColon().MatchString(line):
		return "put a space after the colon in " + quote(line)
	case wideMark().MatchString(line):
		return "use a plain - or : and a space for the typographic or full-width one in " + quote(line)
	}
	return ""
}

func syntaxHint(message, source string) string {
	says := func(part string) bool { return strings.Contains(message, part) }
	switch {
	case strings.HasPrefix(source, "<<<<<<<"), strings.HasPrefix(source, "======="):
		return "finish the merge: this is a conflict marker"
	case strings.ContainsAny(source, "“”‘’"):
		return "this line holds curly quotes, which YAML does not take for quotes: use straight ones"
	case says("expected ','") && strings.Contains(source, "${"):
		return `inside [ ] or { }, put a value with ${...} in quotes: "${NAME}/file"`
	case says("expected ','"):
		return "close the bracket; inside [ ] or { }, quote a value that holds any of , [ ] { } ?"
	case says("escape"), says("hexdecimal"):
		return `in double quotes a backslash starts an escape: use single quotes, as in '\d+'`
	case says("unknown anchor"), says("alphabetic or numeric"):
		return `a leading * names an anchor, which must come earlier; put a glob in quotes: "*.py"`
	case says("mapping values"):
		return `check the indentation, and put a value that holds ": " in quotes`
	case says("end of stream"), says("document indicator"):
		return "close the quote"
	case says("cannot start any token"):
		return "put a value that starts with @, ` or % in quotes"
	}
	return "check the indentation; a value that starts with a quote or a bracket must end with it, or be quoted whole"
}
