package yamlout

import (
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/legate-ci/legate/reports/internal/inert"
)

// appendProse writes s and ends the line. Lines of text stay lines where a
// literal block can hold them.
func appendProse(out []byte, s string, indent int) []byte {
	body, endsLine := strings.CutSuffix(s, "\n")
	if !strings.Contains(body, "\n") || strings.HasSuffix(body, "\n") || body[0] <= ' ' || inert.Text(body) != body {
		return append(appendString(out, s), '\n')
	}
	if out = append(out, '|'); !endsLine {
		out = append(out, '-')
	}
	for line := range strings.SplitSeq(body, "\n") {
		if out = append(out, '\n'); line != "" {
			out = append(appendIndent(out, indent), line...)
		}
	}
	return append(out, '\n')
}

// appendString writes s on one line, in a form that holds inside brackets too.
func appendString(out []byte, s string) []byte {
	switch {
	case isPlain(s):
		return append(out, s...)
	case !utf8.ValidString(s):
		return append(base64.StdEncoding.AppendEncode(append(out, `!!binary "`...), []byte(s)), '"')
	}
	out = append(out, '"')
	for i, r := range s {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\t':
			out = append(out, `\t`...)
		case inert.StartsTrigger(s[i:]):
			out = fmt.Appendf(out, `\x%02x`, r)
		case inert.Printable(r):
			out = utf8.AppendRune(out, r)
		case r <= 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = fmt.Appendf(out, `\U%08x`, r)
		}
	}
	return append(out, '"')
}

// isPlain reports whether readers of YAML 1.1 and 1.2 alike take s, unquoted, for a string.
func isPlain(s string) bool {
	if s == "" || s[len(s)-1] == ' ' || !isLetter(s[0]) && s[0] != '/' && !isDigest(s) {
		return false
	}
	for i := range len(s) {
		c := s[i]
		if !isLetter(c) && (c < '-' || c > '9') && c != ' ' && c != '_' { // "-./" precede the digits
			return false
		}
	}
	if len(s) <= len("false") {
		switch strings.ToLower(s) {
		case "y", "n", "yes", "no", "on", "off", "true", "false", "null":
			return false
		}
	}
	return !strings.Contains(s, " PASS")
}

// isDigest reports whether s is a SHA-256 in hex that is not also a number, as 12e3... or 0b10... is.
func isDigest(s string) bool {
	return len(s) == 64 && strings.Trim(s, "0123456789abcdef") == "" && strings.ContainsAny(s, "acdf")
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
