package perl

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/legate-ci/legate/rewrite/internal/lang"
	"github.com/legate-ci/legate/rewrite/internal/perl/lexer"
)

// literal rewrites the string or qw list at token i where it spells a live path.
func (f *finder) literal(i int) {
	if len(f.rt.Targets) == 0 || f.mustStay(i) {
		return
	}
	if f.At(i).Kind == lexer.Words {
		for position, word := range strings.Fields(string(f.Body(i))) {
			if target, ok := f.rt.Match(word); ok {
				f.wrap(i, i+1, "("+f.site(i, "nth", lang.Literal, target)+strconv.Itoa(position)+", ", "))")
			}
		}
		return
	}
	text, rest := staticPrefix(f.File, i)
	if rest != "" {
		if strings.Contains(rest, `\n`) || strings.Contains(rest, "\n") {
			return // a message
		}
		text = text[:strings.LastIndexByte(text, '/')+1]
	}
	function := "one"
	if path := strings.TrimLeft(text, "+<> \t"); path != text && f.isModeOfOpen(i) {
		function, text = "opened", strings.TrimRight(path, " \t")
	}
	target, ok := f.rt.Match(text)
	if own, bound := f.bound[i]; ok && (!bound || own != target) {
		f.wrap(i, i+1, f.site(i, function, lang.Literal, target), ")")
	}
}

// mustStay reports whether the string at token i names a key, a pattern or code to load.
func (f *finder) mustStay(i int) bool {
	parent := f.At(i).Parent
	if f.Is(i+1, "=>") { // a key, unless this is a call such as rename(OLD => NEW)
		before := f.At(callee(f.File, i))
		called := f.Is(i-1, "(") && before.Kind == lexer.Key || before.Kind == lexer.Word && !f.Is(callee(f.File, i), "return")
		if !called {
			return true
		}
	}
	if f.At(parent).Brace == lexer.Subscript && f.At(parent-1).Kind != lexer.Cast && parent == i-1 && f.Is(i+1, "}") {
		return true
	}
	if f.Is(i-1, "=~", "!~") || f.Is(callee(f.File, i), "require", "split") {
		return true
	}
	for f.Is(i-1, "(", ",") || f.At(i-1).Kind == lexer.String {
		i--
	}
	return f.Is(i-1, "lib") && f.Is(i-2, "use", "no")
}

// isModeOfOpen reports whether token i begins the second argument of open.
func (f *finder) isModeOfOpen(i int) bool {
	return f.Is(i-1, ",", "=>") && f.Is(callee(f.File, declaredFrom(f.File, i-2)), "open")
}

// staticPrefix returns the value of the string at token i as far as it is fixed, and the source of what remains.
func staticPrefix(f *lexer.File, i int) (text, rest string) {
	t := f.At(i)
	if t.Interpolates {
		return unescape(string(f.Body(i)))
	}
	open, closer := string(f.Source[t.Body.Start-1]), string(f.Source[t.Body.End])
	if text = string(f.Body(i)); strings.Contains(text, `\`) {
		text = strings.NewReplacer(`\\`, `\`, `\`+open, open, `\`+closer, closer).Replace(text)
	}
	return text, ""
}

// unescape reads the inside of a double-quoted string up to its first variable or uncommon escape.
func unescape(body string) (text, rest string) {
	var value []byte
	for body != "" {
		c, size := body[0], 1
		switch {
		case len(body) == 1:
			value = append(value, c)
		case c == '$', c == '@' && (isNameByte(body[1]) || body[1] == '{' || body[1] == '$'):
			return string(value), body
		case c != '\\':
			value = append(value, c)
		case body[1] == 'x':
			code, n := hexEscape(body)
			if size = n; code < 0 {
				return string(value), body
			} else if code <= 0xff {
				value = append(value, byte(code))
			} else {
				value = utf8.AppendRune(value, code)
			}
		case isNameByte(body[1]):
			return string(value), body
		default:
			value, size = append(value, body[1]), 2
		}
		body = body[size:]
	}
	return string(value), ""
}

// hexEscape reads the \xHH or \x{H...} that s starts with. The code is negative if it is neither.
func hexEscape(s string) (code rune, size int) {
	size = min(4, len(s))
	digits := s[2:size]
	if end := strings.IndexByte(s, '}'); strings.HasPrefix(digits, "{") && end > 0 {
		digits, size = s[3:end], end+1
	}
	n, err := strconv.ParseUint(digits, 16, 21)
	if err != nil {
		return -1, 0
	}
	return rune(n), size
}
