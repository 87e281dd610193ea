package compare

import (
	"regexp"
	"strings"
	"sync"
)

// The syntax of a field in text that is not JSON, from the end of its key.
var (
	separator = lazyRegexp(`^(["']?)([ \t]*[:=][ \t]*)`)
	quoted    = lazyRegexp(`^(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')`)

	// What ends a value that has no quotes.
	endAfterQuotedKey = lazyRegexp(`[,}\]\r\n]|$`)
	endAfterEquals    = lazyRegexp(`[\s,;&)]|$`)
	endAfterColon     = lazyRegexp(`[ \t]*(?:[\r\n]|$)|(?:[,;|][ \t]*|[ \t]+)["']?[A-Za-z_][\w.-]*["']?[ \t]*[:=]`)
)

func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// scrubField blanks the values of `key: value`, `key=value` and `"key": value`.
// A value stops where the next field starts, so that its neighbours still count.
func scrubField(text, key string) string {
	e := edit{source: text}
	for at := 0; ; {
		i := strings.Index(text[at:], key)
		if i < 0 {
			break
		}
		start := at + i
		at = start + len(key)
		if before := strings.TrimRight(text[:start], "-"); before != "" && isWordByte(before[len(before)-1]) {
			continue // the end of a longer key
		}
		sep := separator().FindStringSubmatch(text[at:])
		if sep == nil {
			continue
		}
		at += len(sep[0])
		if n, blank := fieldValue(text[at:], sep[1] != "", sep[2]); n > 0 {
			e.replace(at, at+n, blank)
			at += n
		}
	}
	if e.done == 0 {
		return text
	}
	e.replace(len(text), len(text), "")
	return e.out.String()
}

// fieldValue measures the value that text starts with, and gives its stand-in.
func fieldValue(text string, quotedKey bool, sep string) (n int, blank string) {
	blank, end := Scrubbed, endAfterColon
	switch {
	case quotedKey:
		blank, end = `"`+Scrubbed+`"`, endAfterQuotedKey
	case sep[0] == '=':
		if len(sep) > 1 {
			return 0, "" // "key= next=1" has an empty value
		}
		end = endAfterEquals
	}
	if value := quoted().FindString(text); value != "" {
		return len(value), blank
	}
	return end().FindStringIndex(text)[0], blank
}

func isWordByte(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
