package output

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// shortestLine keeps the braces of a multi-line secret from being masked everywhere.
const shortestLine = 4

// secretSpellings lists the ways in which programs commonly print a secret.
// The list may repeat itself.
func secretSpellings(secret string) []string {
	trimmed := strings.TrimSpace(secret)
	if trimmed == "" {
		return nil
	}
	// Space around a secret, such as the newline of the file that it came from,
	// is not part of it, and programs often drop it.
	all := quotings(trimmed)
	if strings.ContainsAny(trimmed, "\r\n") {
		for _, line := range strings.FieldsFunc(trimmed, func(r rune) bool { return r == '\r' || r == '\n' }) {
			if line = strings.TrimSpace(line); len(line) >= shortestLine {
				all = append(all, quotings(line)...)
			}
		}
	}
	return all
}

// quotings returns s, and s as it stands between the quotes of other notations.
func quotings(s string) []string {
	if !strings.ContainsFunc(s, func(r rune) bool { return !isPlain(r) }) {
		return []string{s}
	}
	goQuoted, goASCII := unwrap(strconv.Quote(s)), unwrap(strconv.QuoteToASCII(s))
	pythonQuoted := strings.ReplaceAll(goQuoted, `\"`, `"`)
	all := []string{
		s, goQuoted, goASCII,
		pythonQuoted, strings.ReplaceAll(pythonQuoted, `'`, `\'`), // also a shell's $'...'
		strings.ReplaceAll(s, `'`, `'\''`),
		strings.ReplaceAll(s, `'`, `'"'"'`),
		strings.ReplaceAll(s, `'`, `''`),
		backslash(s, "\"$`\\"),
		backslash(s, " !\"$&'()*,;<>?[\\]^`{|}"), // printf %q
		url.PathEscape(s),
		strings.TrimPrefix(url.UserPassword("", s).String(), ":"),
	}
	for _, style := range jsonStyles() {
		all = append(all, style.escape(s))
	}
	// Encoders disagree on what is safe in a URL, on spaces and on the case of digits.
	for _, safe := range []string{"~", "~/", "~!*'()", "*", ""} {
		for _, format := range []string{"%%%02X", "%%%02x"} {
			encoded := percent(s, safe, format)
			all = append(all, encoded, strings.ReplaceAll(encoded, "%20", "+"))
		}
	}
	return all
}

func unwrap(quoted string) string { return quoted[1 : len(quoted)-1] }

func isAlphanumeric(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// isPlain reports whether every notation leaves r as it is.
func isPlain(r rune) bool {
	return r < utf8.RuneSelf && isAlphanumeric(byte(r)) || r == '-' || r == '_' || r == '.'
}

func backslash(s, special string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		if strings.IndexByte(special, c) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(c)
	}
	return b.String()
}

func percent(s, safe, format string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		if isPlain(rune(c)) || strings.IndexByte(safe, c) >= 0 {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, format, c)
		}
	}
	return b.String()
}

// A jsonStyle is what an encoder escapes beyond what JSON requires.
type jsonStyle struct{ nonASCII, html, slash bool }

// jsonStyles returns the defaults of JavaScript, Python, Go and PHP.
func jsonStyles() [4]jsonStyle {
	return [...]jsonStyle{{}, {nonASCII: true}, {html: true}, {nonASCII: true, slash: true}}
}

func (style jsonStyle) escape(s string) string {
	const short, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	var b strings.Builder
	b.Grow(len(s))
	for _, r := range s {
		switch i := strings.IndexRune(short, r); {
		case i >= 0:
			b.WriteByte('\\')
			b.WriteByte(letters[i])
		case r == '/' && style.slash:
			b.WriteString(`\/`)
		case r < ' ', r > '~' && style.nonASCII, style.html && strings.ContainsRune("<>&\u2028\u2029", r):
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
