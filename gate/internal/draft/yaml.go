package draft

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// command writes argv as a string where it needs no quotes, and otherwise as a list.
func command(argv []string) string {
	if text := strings.Join(argv, " "); !slices.ContainsFunc(argv, func(arg string) bool { return !isPlain(arg) }) && !strings.Contains(argv[0], "=") {
		return scalar(text)
	}
	return list(argv)
}

// shellText writes argv, whose words are templates, for sh.
func shellText(argv []string) string {
	words := slices.Clone(argv)
	for i, word := range words {
		if !isPlain(word) || strings.Contains(word, "$") {
			words[i] = `"` + strings.NewReplacer("$$", `\$`, `\`, `\\`, `"`, `\"`, "`", "\\`").Replace(word) + `"`
		}
	}
	return strings.Join(words, " ")
}

func isPlain(word string) bool {
	return word != "" && !strings.ContainsFunc(word, func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune("-./=$+", r) })
}

func list(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		if quoted[i] = scalar(item); quoted[i] == item && !isPlain(item) {
			quoted[i] = quote(item)
		}
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// scalar writes text so that YAML reads it back as it is.
func scalar(text string) string {
	special := func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune(`-./=$+~{}:*" `, r) }
	reserved := slices.Contains([]string{"", "~", "-", "null", "true", "false"}, strings.ToLower(text))
	if reserved || strings.ContainsFunc(text, special) || strings.ContainsAny(text[:1], `{}:*" `) ||
		strings.Contains(text+" ", ": ") || strings.HasPrefix(text, "- ") || strings.HasSuffix(text, " ") {
		return quote(text)
	}
	return text
}

func quote(text string) string {
	if Printable(text) == text {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text) // Go's escapes are all YAML's too
}

// Printable spells out what could end a line or drive a terminal.
func Printable(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		quoted := strconv.Quote(text)
		return quoted[1 : len(quoted)-1]
	}
	return text
}
