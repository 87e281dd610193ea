package lexer

import (
	"bytes"
	"fmt"
	"strings"
)

// retries bounds the work of finding the doubtful slash that made a scan fail.
const retries = 16

// Scan splits src into tokens. A failure is an [*Error].
func Scan(src []byte) (*File, error) {
	s := scan(src, -1)
	if s.err == nil {
		return &s.File, nil
	}
	for _, doubt := range s.Doubts[max(0, len(s.Doubts)-retries):] {
		if f, err := ScanOtherwise(src, doubt); err == nil {
			return f, nil
		}
	}
	return nil, s.err
}

// ScanOtherwise is like Scan, but gives the slash at offset doubt its less likely reading.
func ScanOtherwise(src []byte, doubt int) (*File, error) {
	s := scan(src, doubt)
	if s.err != nil {
		return nil, s.err
	}
	return &s.File, nil
}

func scan(src []byte, doubt int) *scanner {
	s := &scanner{File: File{Source: src}, term: true, open: -1, doubt: doubt, subs: map[string]bool{}}
	s.Tokens = make([]Token, 0, len(src)/16)
	if bytes.IndexByte(src[:min(len(src), 4)], 0) >= 0 {
		s.fail(0, "the file is UTF-16 or not text")
	}
	s.start = programStart(src)
	for s.pos = s.start; s.err == nil; s.token() {
		if s.pos = s.skip(s.pos); s.pos >= len(src) {
			break
		}
	}
	if s.open >= 0 {
		s.fail(s.Tokens[s.open].Start, "%s is never closed", s.Text(s.open))
	}
	return s
}

type scanner struct {
	File
	start  int // where the program begins
	pos    int
	term   bool            // a term comes next, not an operator
	open   int             // the innermost open bracket
	doubt  int             // the slash to read the other way
	bodies Span            // the heredoc bodies that follow the current line
	subs   map[string]bool // the subroutines declared so far: whether each takes arguments
	head   subHead
	err    *Error
}

// programStart skips a BOM, and the shell preamble of a script that starts itself again with perl -x.
func programStart(src []byte) int {
	if bytes.HasPrefix(src, []byte("\xef\xbb\xbf")) {
		return 3
	}
	offset := 0
	for line := range bytes.Lines(src) {
		shebang := bytes.HasPrefix(line, []byte("#!"))
		if shebang && bytes.Contains(line, []byte("perl")) {
			if bytes.Contains(src[:offset], []byte(" -x")) {
				return offset
			}
			break
		}
		if offset == 0 && !shebang {
			break
		}
		offset += len(line)
	}
	return 0
}

func (s *scanner) fail(offset int, format string, args ...any) {
	if s.err == nil {
		s.err = &Error{Line: s.Line(offset), Message: fmt.Sprintf(format, args...)}
	}
}

// byteAt returns the byte at i, or 0 beyond the end.
func (s *scanner) byteAt(i int) byte {
	if i < len(s.Source) {
		return s.Source[i]
	}
	return 0
}

func (s *scanner) has(i int, prefix string) bool {
	return i+len(prefix) <= len(s.Source) && string(s.Source[i:i+len(prefix)]) == prefix
}

// while returns the end of the run of bytes from i that satisfy ok.
func (s *scanner) while(i int, ok func(byte) bool) int {
	for i < len(s.Source) && ok(s.Source[i]) {
		i++
	}
	return i
}

// nextLine returns the offset after the line that holds i.
func (s *scanner) nextLine(i int) int {
	if n := bytes.IndexByte(s.Source[i:], '\n'); n >= 0 {
		return i + n + 1
	}
	return len(s.Source)
}

// skip returns the offset of the first token at or after i.
func (s *scanner) skip(i int) int {
	for i < len(s.Source) {
		switch c := s.Source[i]; {
		case i == s.bodies.Start && s.bodies.End > i:
			i = s.bodies.End
		case isBlank(c):
			i++
		case c == '#':
			i = s.nextLine(i)
		case c == '=' && s.startsPOD(i):
			for i = s.nextLine(i); i < len(s.Source) && (!s.has(i, "=cut") || isLetter(s.byteAt(i+4))); {
				i = s.nextLine(i)
			}
			i = s.nextLine(i)
		case c == 4 || c == 26: // ^D and ^Z end the program
			return len(s.Source)
		default:
			return i
		}
	}
	return i
}

func (s *scanner) startsPOD(i int) bool {
	if i > s.start && s.Source[i-1] != '\n' || !isLetter(s.byteAt(i+1)) {
		return false
	}
	switch string(s.Source[i+1 : s.while(i+1, isLetter)]) {
	case "pod", "head", "over", "item", "back", "begin", "end", "for", "encoding", "cut":
		return true
	}
	return s.term // after a term, "=name" is an assignment
}

// emit adds the token that runs from the current position to end.
func (s *scanner) emit(kind Kind, end int, termNext bool) *Token {
	s.Tokens = append(s.Tokens, Token{Kind: kind, Start: s.pos, End: end, Mate: -1, Parent: s.open})
	s.pos, s.term = end, termNext
	return &s.Tokens[len(s.Tokens)-1]
}

func (s *scanner) last() int { return len(s.Tokens) - 1 }

func (s *scanner) token() {
	c, next := s.Source[s.pos], s.byteAt(s.pos+1)
	switch {
	case s.inSubHead():
	case startsName(c), c == ':' && next == ':' && startsName(s.byteAt(s.pos+2)):
		s.word()
	case isDigit(c), c == '.' && s.term && isDigit(next):
		s.number()
	case c == '\'' || c == '"' || c == '`':
		s.quote("", s.pos)
	case c == '(' || c == '[' || c == '{':
		s.openBracket(c)
	case c == ')' || c == ']' || c == '}':
		s.closeBracket(c)
	case c == '/' && s.slashOpensPattern():
		s.quote("m", s.pos)
	case c == '<' && (s.heredoc() || s.input()):
	case strings.IndexByte("$@%&*", c) >= 0 && s.variable():
	case c == '-' && s.isFileTest():
		s.emit(Operator, s.pos+2, true)
	default:
		s.operator()
	}
}

func (s *scanner) number() {
	i := s.pos
	for ; i < len(s.Source); i++ {
		c := s.Source[i]
		switch {
		case c == 'x' && (i != s.pos+1 || s.Source[s.pos] != '0'): // the repetition operator
		case inName(c), c == '.' && s.byteAt(i+1) != '.' && !startsName(s.byteAt(i+1)):
			continue
		}
		break
	}
	s.emit(Number, i, false)
}

func (s *scanner) isFileTest() bool {
	return (s.term || s.afterUnknownWord()) && strings.IndexByte("rwxoRWXOezsfdlpSbctugkTBAMC", s.byteAt(s.pos+1)) >= 0 &&
		!inName(s.byteAt(s.pos+2)) && !s.has(s.skip(s.pos+2), "=>")
}

// operators are those of several characters, the longest first.
var operators = [...]string{
	"<=>", "**=", "||=", "&&=", "//=", "<<=", ">>=", "...", "&.=", "|.=", "^.=",
	"->", "=>", "==", "!=", "<=", ">=", "=~", "!~", "++", "--", "**", "||", "&&", "//", "<<", ">>", "..", "~~",
	"+=", "-=", "*=", "/=", ".=", "%=", "&=", "|=", "^=",
}

func (s *scanner) operator() {
	if c := s.Source[s.pos]; c < ' ' || c == 0x7f {
		s.fail(s.pos, "unexpected character %q", c)
		return
	}
	for _, op := range &operators {
		if s.has(s.pos, op) {
			s.emit(Operator, s.pos+len(op), s.term || op != "++" && op != "--")
			return
		}
	}
	s.emit(Operator, s.pos+1, true)
}

func (s *scanner) openBracket(c byte) {
	var role Brace
	if c == '{' {
		role = s.braceRole()
	}
	s.emit(Open, s.pos+1, true).Brace = role
	s.open = s.last()
}

func (s *scanner) braceRole() Brace {
	if head := s.head; head.active && head.parent == s.open {
		s.head = subHead{}
		if head.name == "" {
			return Value
		}
		return Block
	}
	i := s.last()
	switch prev := s.At(i); {
	case prev.Kind == Variable, prev.Kind == Cast, s.Is(i, "->", "]"), prev.Kind == Close && prev.Brace == Subscript:
		return Subscript
	case s.Is(i, ")") && (s.Is(prev.Mate-1, "->") || s.At(prev.Mate-1).Brace == Subscript && s.Is(prev.Mate-1, "}")):
		return Subscript
	case s.Is(i, "do", "eval", "return", "bless", "[", "("):
		return Value
	case prev.Kind == Operator && !s.Is(i, ";") && !s.isLabel(i-1):
		return Value
	}
	return Block
}

func (s *scanner) isLabel(i int) bool {
	return s.At(i).Kind == Key && s.Is(i+1, ":") && s.StartsStatement(i)
}

func (s *scanner) closeBracket(c byte) {
	open := s.open
	if open < 0 || closerOf(s.Source[s.Tokens[open].Start]) != c {
		s.fail(s.pos, "%c closes nothing", c)
		return
	}
	role := s.Tokens[open].Brace
	s.open = s.Tokens[open].Parent
	t := s.emit(Close, s.pos+1, role == Block)
	t.Mate, t.Brace = open, role
	s.Tokens[open].Mate = s.last()
}

func closerOf(c byte) byte {
	if i := strings.IndexByte("([{<", c); i >= 0 {
		return ")]}>"[i]
	}
	return c
}
