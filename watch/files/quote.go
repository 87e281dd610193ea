package files

import "strings"

// GlobBackslash is a backslash as [QuoteGlob] writes it. It is a class because doublestar
// leaves `\\` as two characters in the folders before a pattern's first wildcard, and then finds nothing.
const GlobBackslash = `[\\]`

// QuoteGlob returns a glob that matches text and nothing else, for doublestar, package filepath or a shell.
func QuoteGlob(text string) string {
	const special = `*?[]{}\`
	if !strings.ContainsAny(text, special) {
		return text
	}
	var glob strings.Builder
	for _, c := range []byte(text) {
		switch {
		case c == '\\':
			glob.WriteString(GlobBackslash)
		case strings.IndexByte(special, c) >= 0:
			glob.Write([]byte{'\\', c})
		default:
			glob.WriteByte(c)
		}
	}
	return glob.String()
}

// QuoteShell makes text one word for any POSIX shell.
func QuoteShell(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
