package syntax

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

type kind int

const (
	endToken  kind = iota
	nameToken      // an identifier, a keyword or a #private name
	punctuatorToken
	stringToken
	numberToken
	badToken
)

type token struct {
	Span
	kind    kind
	text    string
	newline bool // a line ends between the previous token and this one
}

// A lexer reads a token at any offset. It keeps no state, so the parser can go
// back, and the parser says where a regular expression or a template starts.
type lexer struct {
	src   string
	input *parse.Input
}

func newLexer(src []byte) lexer {
	// The library reads a copy in which what it cannot take is covered over,
	// byte for byte, so that offsets hold.
	masked := append(make([]byte, 0, len(src)+1), src...)
	if !utf8.Valid(masked) {
		for i := 0; i < len(masked); {
			r, size := utf8.DecodeRune(masked[i:])
			if r == utf8.RuneError && size == 1 {
				masked[i] = '_'
			}
			i += size
		}
	}
	if code := bytes.TrimPrefix(masked, []byte("\uFEFF")); bytes.HasPrefix(code, []byte("#!")) {
		copy(code, "//")
	}
	return lexer{src: string(src), input: parse.NewInputBytes(masked)}
}

func (l lexer) seek(offset int) {
	l.input.Move(offset - l.input.Offset())
	l.input.Skip()
}

// token returns the first token at or after offset.
func (l lexer) token(offset int) token {
	for newline := false; ; {
		kind, size := punctuatorToken, 1
		switch rest := l.src[offset:]; {
		case rest == "":
			kind, size = endToken, 0
		case rest[0] == '`' || rest[0] == '@':
		case strings.HasPrefix(rest, "-->") && !newline: // only at a line's start is it a comment
			size = 2
		case len(rest) > 1 && rest[0] == '0' && '0' <= rest[1] && rest[1] <= '9': // 0644, which the library rejects
			kind, size = numberToken, len(rest)-len(strings.TrimLeft(rest, "0123456789"))
		default:
			l.seek(offset)
			class, text := js.NewLexer(l.input).Next()
			switch class {
			case js.LineTerminatorToken, js.CommentLineTerminatorToken:
				newline = true
				fallthrough
			case js.WhitespaceToken, js.CommentToken:
				offset += len(text)
				continue
			}
			kind, size = kindOf(class), min(max(len(text), 1), len(rest))
		}
		t := token{Span: Span{offset, offset + size}, kind: kind, newline: newline}
		if kind != badToken {
			t.text = l.src[t.Start:t.End]
		}
		return t
	}
}

func kindOf(class js.TokenType) kind {
	switch {
	case class == js.ErrorToken:
		return badToken
	case class == js.StringToken:
		return stringToken
	case js.IsNumeric(class):
		return numberToken
	case js.IsIdentifierName(class) || class == js.PrivateIdentifierToken:
		return nameToken
	}
	return punctuatorToken
}

// regexpEnd returns the end of the regular expression that slash opens.
func (l lexer) regexpEnd(slash token) (end int, ok bool) {
	l.seek(slash.End)
	class, text := js.NewLexer(l.input).RegExp()
	return slash.Start + len(text), class == js.RegExpToken
}

// templateText returns the offset of the first ` or ${ from offset on, or the
// end of the source.
func (l lexer) templateText(offset int) int {
	for ; offset < len(l.src); offset++ {
		if l.src[offset] == '\\' {
			offset++
		} else if l.src[offset] == '`' || strings.HasPrefix(l.src[offset:], "${") {
			return offset
		}
	}
	return len(l.src)
}

// unquote returns the value of a string token.
func unquote(quoted string) string { return unescape(quoted[1 : len(quoted)-1]) }

// unescape resolves the escapes of a string, a template or an identifier.
func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var units []uint16 // two escapes may be the halves of one character
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == '\\' && len(text) > 1 {
			r, size = escape(text[1:])
			size++
		}
		if utf16.IsSurrogate(r) {
			units = append(units, uint16(r))
		} else if r != continuation {
			units = utf16.AppendRune(units, r)
		}
		text = text[size:]
	}
	return string(utf16.Decode(units))
}

// continuation is what a backslash before a line's end stands for: nothing.
const continuation rune = -1

// escape reads what follows a backslash.
func escape(text string) (r rune, size int) {
	number := func(from, to, base, size int) (rune, int) {
		if from < to && size <= len(text) {
			if n, err := strconv.ParseUint(text[from:to], base, 21); err == nil {
				return rune(n), size
			}
		}
		return utf8.RuneError, 1
	}
	switch r, size = utf8.DecodeRuneInString(text); {
	case strings.HasPrefix(text, "\r\n"):
		return continuation, 2
	case strings.ContainsRune("\r\n\u2028\u2029", r):
		return continuation, size
	case strings.HasPrefix(text, "u{"):
		end := strings.IndexByte(text, '}')
		return number(2, end, 16, end+1)
	case r == 'u':
		return number(1, 5, 16, 5)
	case r == 'x':
		return number(1, 3, 16, 3)
	case '0' <= r && r <= '7':
		digits := min(len(text)-len(strings.TrimLeft(text, "01234567")), 3)
		if r > '3' {
			digits = min(digits, 2)
		}
		return number(0, digits, 8, digits)
	}
	if i := strings.IndexRune("bfnrtv", r); i >= 0 {
		r = rune("\b\f\n\r\t\v"[i])
	}
	return r, size
}
