package lexer

import (
	"bytes"
	"strings"
)

// nameEnd returns the end of the name at i, with its package.
func (s *scanner) nameEnd(i int) int {
	for start := i; ; {
		i = s.while(i, inName)
		switch {
		case s.has(i, "::"):
			i += 2
		case i > start && s.byteAt(i) == '\'' && startsName(s.byteAt(i+1)): // the old package separator
			i++
		default:
			return i
		}
	}
}

func (s *scanner) word() {
	prev := s.last()
	end := s.while(s.pos, inName)
	word := string(s.Source[s.pos:end])
	named := s.Is(prev, "->", "package")
	if !s.term && !named && strings.TrimRight(word, "0123456789") == "x" && !s.has(s.skip(end), "=>") {
		s.repetition()
		return
	}
	if named || !isQuoteWord(word) && (Classify(word) == Unknown || s.has(end, "::")) {
		end = s.nameEnd(s.pos)
		word = strings.TrimPrefix(string(s.Source[s.pos:end]), "CORE::")
	}
	after := s.while(end, isBlank)
	if !isQuoteWord(word) {
		after = s.skip(end)
	}
	switch class := Classify(word); {
	case named, s.has(after, "=>"), s.byteAt(after) == '}' && s.Is(prev, "{") && s.At(prev).Brace == Subscript:
		s.emit(Key, end, false)
	case isQuoteWord(word):
		if isBlank(s.byteAt(end)) {
			end = s.skip(end)
		}
		s.quote(word, end)
	case word == "__END__" || word == "__DATA__":
		s.pos, s.Data = len(s.Source), Span{end, len(s.Source)}
	case word == "format" && s.StartsStatement(prev+1) && s.format(end):
	case word == "sub":
		s.emit(Word, end, true)
		s.head = subHead{active: true, parent: s.open}
	case class == Unknown && s.byteAt(after) == ':' && s.StartsStatement(prev+1):
		s.emit(Key, end, false)
	case class == Unknown:
		s.emit(Word, end, s.subs[word])
	default:
		s.emit(Word, end, class != Nullary)
	}
}

func (s *scanner) repetition() {
	if s.has(s.pos, "x=") && !s.has(s.pos, "x==") {
		s.emit(Operator, s.pos+2, true)
		return
	}
	s.emit(Word, s.pos+1, true)
}

// afterUnknownWord reports whether the last token is a word whose declaration is not in sight.
func (s *scanner) afterUnknownWord() bool {
	if s.term || s.At(s.last()).Kind != Word {
		return false
	}
	word := s.Text(s.last())
	_, declared := s.subs[word]
	return !declared && Classify(word) == Unknown
}

// format takes a format declaration whose keyword ends at i, if that is what follows.
func (s *scanner) format(i int) bool {
	i = s.while(s.nameEnd(s.while(i, isBlank)), isBlank)
	if s.byteAt(i) != '=' {
		return false
	}
	rest := bytes.TrimSpace(s.Source[i+1 : s.nextLine(i)])
	if len(rest) > 0 && rest[0] != '#' {
		return false
	}
	for i = s.nextLine(i); i < len(s.Source); i = s.nextLine(i) {
		if string(bytes.TrimRight(s.Source[i:s.nextLine(i)], " \t\r\n")) == "." {
			s.emit(Inert, i+1, true)
			return true
		}
	}
	s.fail(s.pos, "the format never ends")
	return true
}

// subHead is the part of a subroutine between the keyword and the body.
type subHead struct {
	active     bool
	parent     int
	name       string
	attributes bool
}

// inSubHead takes a subroutine's name, prototype or attribute, none of which is lexed as code.
func (s *scanner) inSubHead() bool {
	if !s.head.active || s.head.parent != s.open {
		return false
	}
	switch c := s.Source[s.pos]; {
	case s.Is(s.last(), "sub") && (startsName(c) || s.has(s.pos, "::")):
		s.emit(Key, s.nameEnd(s.pos), false)
		s.head.name = s.Text(s.last())
		s.subs[s.head.name] = true
	case c == ':':
		s.head.attributes = true
		s.emit(Inert, s.pos+1, false)
	case s.head.attributes && startsName(c):
		end := s.while(s.pos, inName)
		if s.byteAt(end) == '(' {
			end = s.delimited(end)
		}
		s.emit(Inert, end, false)
	case c == '(':
		end := s.while(s.pos+1, func(c byte) bool { return isBlank(c) || strings.IndexByte(`$@%&*;\[]+_`, c) >= 0 })
		if s.byteAt(end) != ')' {
			return false // a signature
		}
		s.subs[s.head.name] = s.while(s.pos+1, isBlank) < end
		s.emit(Inert, end+1, false)
	default:
		s.head.active = c == '{'
		return false
	}
	return true
}

// variable takes a variable or a cast, unless the sigil is an operator here.
func (s *scanner) variable() bool {
	sigil, i := s.Source[s.pos], s.pos+1
	if sigil == '$' && s.byteAt(i) == '#' {
		i++
	}
	c := s.byteAt(i)
	named := startsName(c) || s.has(i, "::")
	if sigil != '$' && sigil != '@' && !s.term && (!s.afterUnknownWord() || !named && c != '$' && c != '{') {
		return false
	}
	switch {
	case s.Is(s.last(), "->") && c == '*': // ->@*
		s.emit(Variable, i+1, false)
	case s.Is(s.last(), "->") && (c == '[' || c == '{') && sigil != '$':
		s.emit(Cast, i, true)
	case named:
		s.emit(Variable, s.nameEnd(i), false)
	case c == '{':
		s.braced(i)
	case c == '$' && (sigil != '$' && sigil != '*' || s.startsOperand(i+1)):
		s.emit(Cast, i, true)
	case i == s.pos+2: // $# alone
		s.emit(Variable, i, false)
	case sigil == '&':
		return false
	case isDigit(c):
		s.emit(Variable, s.while(i, isDigit), false)
	case c == '^' && (isLetter(s.byteAt(i+1)) || s.byteAt(i+1) == '_'):
		s.emit(Variable, i+2, false)
	case s.head.active && s.head.parent != s.open && strings.IndexByte(",)=", s.byteAt(s.skip(i))) >= 0 && s.Is(s.last(), "(", ","):
		s.emit(Variable, i, false) // a nameless parameter
	case isBlank(c) && startsName(s.byteAt(s.skip(i))):
		s.emit(Variable, s.nameEnd(s.skip(i)), false)
	case c <= ' ':
		s.emit(Cast, i, true)
	default:
		s.emit(Variable, i+1, false)
	}
	return true
}

func (s *scanner) startsOperand(i int) bool {
	c := s.byteAt(i)
	return startsName(c) || c == '$' || c == '{' || s.has(i, "::")
}

// braced takes ${name} as one variable, and the sigil of any other ${...} as a cast.
func (s *scanner) braced(brace int) {
	start := s.while(brace+1, isBlank)
	end := s.nameEnd(start)
	switch c := s.byteAt(start); {
	case c == '^':
		end = s.nameEnd(start + 1)
	case end == start && c != '}' && s.byteAt(start+1) == '}':
		end++
	}
	if closer := s.while(end, isBlank); end > start && s.byteAt(closer) == '}' {
		s.emit(Variable, closer+1, false)
		return
	}
	s.emit(Cast, brace, true)
}
