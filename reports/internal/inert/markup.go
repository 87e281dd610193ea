package inert

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// AppendXML appends s as character data or an attribute's value. s must
// have been through [Visible] or [Text]: XML has no way to write the rest.
// A parser reads s back exactly, while the raw file holds no command.
func AppendXML(out []byte, s string) []byte {
	for i := range len(s) {
		switch c := s[i]; {
		case c == '&':
			out = append(out, "&amp;"...)
		case c == '<':
			out = append(out, "&lt;"...)
		case c == '>':
			out = append(out, "&gt;"...)
		case c == '"', c == '\t', StartsTrigger(s[i:]):
			out = appendEntity(out, c)
		default:
			out = append(out, c)
		}
	}
	return out
}

// Markdown returns s as one line of literal text, fit for a table's cell.
func Markdown(s string) string {
	s = Line(s)
	out := []byte("<code>")
	for i := range len(s) {
		c := s[i]
		plain := c >= utf8.RuneSelf || isAlnum(c) || strings.IndexByte(" -,/=", c) >= 0 ||
			c == '.' && !strings.EqualFold(s[max(0, i-3):i], "www") || // would start a link
			c == '_' && i > 0 && i+1 < len(s) && isAlnum(s[i-1]) && isAlnum(s[i+1])
		if plain {
			out = append(out, c)
		} else {
			out = appendEntity(out, c)
		}
	}
	return string(out) + "</code>"
}

// MarkdownBlock returns lines of text as a code block that none of them can close.
func MarkdownBlock(s string) string {
	longest, run := 2, 0
	for i := range len(s) {
		if run++; s[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "text\n" + Text(strings.Trim(s, "\n")) + "\n" + fence + "\n"
}

func appendEntity(out []byte, c byte) []byte {
	return append(strconv.AppendInt(append(out, "&#"...), int64(c), 10), ';')
}

func isAlnum(c byte) bool { return c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' }
