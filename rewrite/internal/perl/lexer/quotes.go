package lexer

import (
	"bytes"
	"strings"
)

// quote takes the quote-like operator op, whose first delimiter is at open. A bare quote has no op.
func (s *scanner) quote(op string, open int) {
	end := s.delimited(open)
	if s.err != nil {
		return
	}
	delimiter, second := s.Source[open], end-1
	if op == "s" || op == "tr" || op == "y" {
		if closerOf(delimiter) != delimiter {
			if second = end; isBlank(s.byteAt(end)) {
				second = s.skip(end)
			}
		}
		if end = s.delimited(second); s.err != nil {
			return
		}
	}
	body := Span{open + 1, end - 1}
	kind, interpolates := Pattern, delimiter != '\''
	switch {
	case op == "qw":
		kind, interpolates = Words, false
	case op == "qx", op == "" && delimiter == '`':
		kind = Input
	case op == "":
		kind = String
	case op == "q" || op == "qq":
		kind, interpolates = String, op == "qq"
	default:
		end = s.while(end, isLetter)
	}
	t := s.emit(kind, end, false)
	t.Body, t.Interpolates = body, interpolates
	t.Evaluates = op == "s" && bytes.IndexByte(s.Source[body.End+1:end], 'e') >= 0
	if t.Evaluates {
		s.nestedHeredocs(Span{second + 1, body.End})
	} else if n := bytes.Index(s.Source[body.Start:body.End], []byte("@{[")); interpolates && n >= 0 {
		s.nestedHeredocs(Span{body.Start + n, body.End})
	}
}

// delimited returns the offset after the delimiter that closes the one at open.
func (s *scanner) delimited(open int) int {
	opener := s.byteAt(open)
	closer, depth := closerOf(opener), 1
	for i := open + 1; i < len(s.Source); i++ {
		switch c := s.Source[i]; {
		case i == s.bodies.Start && s.bodies.End > i:
			i = s.bodies.End - 1
		case c == closer:
			if depth--; depth == 0 {
				return i + 1
			}
		case c == '\\':
			i++
		case c == opener:
			depth++
		}
	}
	s.fail(s.pos, "the string or pattern never ends")
	return len(s.Source)
}

func (s *scanner) slashOpensPattern() bool {
	prev := s.last()
	if s.term {
		fileTest := s.At(prev).Kind == Operator && isLetter(s.Source[s.At(prev).End-1])
		return !s.has(s.pos, "//") || !fileTest && !s.Is(prev, "shift", "pop", "undef", "getc", "pos", "readline", "readlink", "umask", "caller")
	}
	if !s.afterUnknownWord() && !s.afterHandle() {
		return false
	}
	// Perl itself goes by the spacing after a handle, and people do after a function.
	next := s.byteAt(s.pos + 1)
	likely := s.At(prev).End < s.pos && !isBlank(next) && next != '=' && next != '/'
	if s.afterHandle() {
		return likely
	}
	likely = likely && bytes.IndexByte(s.Source[s.pos+1:s.nextLine(s.pos)], '/') >= 0
	s.Doubts = append(s.Doubts, s.pos)
	return likely != (s.pos == s.doubt)
}

// afterHandle reports whether the last token may be the handle in "print $handle LIST".
func (s *scanner) afterHandle() bool {
	i := s.last()
	if s.At(i).Kind != Variable {
		return false
	}
	if s.Is(i-1, "(") {
		i--
	}
	return s.Is(i-1, "print", "printf", "say")
}

// input takes <HANDLE>, <<>> or a glob.
func (s *scanner) input() bool {
	end := s.while(s.pos+1, func(c byte) bool { return c != '>' && c != '\n' })
	switch {
	case s.term && s.has(s.pos, "<<>>"):
		end++
	case s.byteAt(end) != '>':
		return false
	case !s.term && (!s.afterUnknownWord() || bytes.ContainsAny(s.Source[s.pos:end], " =-()")):
		return false
	}
	s.emit(Input, end+1, false)
	return true
}

// marker is the <<TAG that announces a heredoc.
type marker struct {
	tag      []byte
	indented bool
	quote    byte
	end      int
}

func (s *scanner) marker(i int) (m marker, ok bool) {
	if !s.has(i, "<<") {
		return m, false
	}
	if i += 2; s.byteAt(i) == '~' {
		m.indented = true
		i++
	}
	if q := s.while(i, func(c byte) bool { return c == ' ' || c == '\t' }); strings.IndexByte("\"'`", s.byteAt(q)) >= 0 {
		m.quote = s.Source[q]
		end := s.while(q+1, func(c byte) bool { return c != m.quote && c != '\n' })
		m.tag, m.end = s.Source[q+1:end], end+1
		return m, s.byteAt(end) == m.quote
	}
	if s.byteAt(i) == '\\' {
		m.quote = '\''
		i++
	}
	m.end = s.while(i, inName)
	m.tag = s.Source[i:m.end]
	return m, m.end > i
}

// terminator returns the offset of the first line from i on that ends m's heredoc, or -1.
func (s *scanner) terminator(m marker, i int) int {
	for ; i < len(s.Source); i = s.nextLine(i) {
		line := bytes.TrimRight(s.Source[i:s.nextLine(i)], "\r\n")
		if m.indented {
			line = bytes.TrimLeft(line, " \t")
		}
		if bytes.Equal(line, m.tag) {
			return i
		}
	}
	return -1
}

// claimBody sets aside the lines of m's heredoc, which follow the current line and any heredocs already on it.
func (s *scanner) claimBody(m marker) (body Span, ok bool) {
	bodies := s.bodies
	if next := s.nextLine(s.pos); bodies.Start != next {
		bodies = Span{next, next}
	}
	end := s.terminator(m, bodies.End)
	if end < 0 {
		return body, false
	}
	s.bodies = Span{bodies.Start, s.nextLine(end)}
	return Span{bodies.End, end}, true
}

func (s *scanner) heredoc() bool {
	m, ok := s.marker(s.pos)
	if !ok || !s.term && !s.afterUnknownWord() && !s.afterHandle() && s.At(s.last()).Kind != Close {
		return false
	}
	if !s.term && m.quote == 0 && isDigit(m.tag[0]) {
		return false
	}
	body, ok := s.claimBody(m)
	if !ok {
		if s.term {
			s.fail(s.pos, "the heredoc %s never ends", m.tag)
		}
		return s.term
	}
	t := s.emit(Heredoc, m.end, false)
	t.Body, t.Interpolates = body, m.quote != '\''
	return true
}

// nestedHeredocs sets aside the heredocs that code on the last line of a quote announces: their bodies lie outside it.
func (s *scanner) nestedHeredocs(code Span) {
	lastLine := code.Start + 1 + bytes.LastIndexByte(s.Source[code.Start:code.End], '\n')
	for i := lastLine; i < code.End; i++ {
		if m, ok := s.marker(i); ok && m.end <= code.End && len(m.tag) > 0 && !isDigit(m.tag[0]) {
			s.claimBody(m)
		}
	}
}
