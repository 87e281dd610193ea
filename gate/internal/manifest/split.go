package manifest

import (
	"strings"

	"github.com/legate-ci/legate/watch/files"
)

// split cuts a command into words by the shell's quoting rules. The words are
// still templates: quotes decide where a word ends, not whether its variables
// are expanded. What only a shell could carry out is a fault.
func split(command string) ([]string, *fault) {
	s := splitter{rest: strings.TrimLeft(command, " \t\n")}
	for s.rest != "" {
		if fault := s.step(); fault != nil {
			return nil, fault
		}
	}
	if s.quote != 0 {
		return nil, faultf("close it, or write the command as a list", "the command has an unclosed %c quote", s.quote)
	}
	s.endWord()
	return s.words, nil
}

type splitter struct {
	rest   string
	words  []string
	word   []byte
	inWord bool // a pair of quotes makes a word of nothing
	quote  byte // the open quote, if any
	braces int  // depth in an unquoted ${...}, where a space ends no word
	ended  bool // an unquoted line break has ended the command
}

func (s *splitter) step() *fault {
	c := s.rest[0]
	bare := s.quote == 0 && s.braces == 0
	if bare && !s.inWord {
		switch name := identifierLen(s.rest); {
		case c == '#':
			comment, _, _ := strings.Cut(s.rest, "\n")
			s.rest = s.rest[len(comment):]
			return nil
		case s.ended && !isSpace(c):
			return needsShell("a second line")
		case s.words == nil && name > 0 && strings.HasPrefix(s.rest[name:], "="):
			fault := faultf("move it to `env`, or use `shell`", "no shell runs this command, so %s would not set a variable", quote(s.rest[:name+1]))
			fault.wantsShell = true
			return fault
		}
	}
	switch {
	case c == '$':
		return s.dollar()
	case c == '\\' && s.quote != '\'':
		s.backslash()
	case s.quote != 0 && c == s.quote:
		s.quote, s.rest = 0, s.rest[1:]
	case s.quote == 0 && (c == '\'' || c == '"'):
		s.quote, s.inWord, s.rest = c, true, s.rest[1:]
	case bare && isSpace(c):
		s.endWord()
		s.ended = s.ended || c == '\n' && s.words != nil
		s.rest = s.rest[1:]
	case bare && strings.IndexByte(operators, c) >= 0:
		return needsShell(quote(strings.TrimSuffix(s.rest, strings.TrimLeft(s.rest, operators))))
	default:
		if s.braces > 0 && c == '{' {
			s.braces++
		} else if s.braces > 0 && c == '}' {
			s.braces--
		}
		s.emit(s.rest[:1], 1)
	}
	return nil
}

const operators = "|&;<>()`"

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' }

func needsShell(what string) *fault {
	fault := faultf("use `shell` for this leg, or quote it if it is an argument", "no shell runs this command, but it has %s", what)
	fault.wantsShell = true
	return fault
}

// dollar copies a variable so that it means the same once the quotes around
// it are gone: "$A"b must not become $Ab.
func (s *splitter) dollar() *fault {
	after := s.rest[1:]
	name := after[:identifierLen(after)]
	atQuote := strings.IndexAny(after[len(name):min(len(name)+1, len(after))], `'"\`) == 0
	switch {
	case strings.HasPrefix(after, "$"):
		s.emit("$$", 2)
	case s.quote == 0 && (strings.HasPrefix(after, "(") || strings.HasPrefix(after, "'")):
		return needsShell(quote(s.rest[:2]))
	case s.quote == 0 && strings.HasPrefix(after, "{"):
		s.braces++
		s.emit("${", 2)
	case atQuote && name == "":
		s.emit("$$", 1)
	case atQuote:
		s.emit("${"+name+"}", 1+len(name))
	default:
		s.emit("$", 1)
	}
	return nil
}

func (s *splitter) backslash() {
	switch {
	case len(s.rest) == 1, s.quote == '"' && !strings.Contains("$`\"\\\n", s.rest[1:2]):
		s.emit(`\`, 1)
	case s.rest[1] == '\n':
		s.rest = s.rest[2:]
	case s.rest[1] == '$':
		s.rest = s.rest[1:]
	default:
		s.emit(s.rest[1:2], 2)
	}
}

// emit adds text to the word, in place of the next n bytes.
func (s *splitter) emit(text string, n int) {
	s.word, s.inWord, s.rest = append(s.word, text...), true, s.rest[n:]
}

func (s *splitter) endWord() {
	if s.inWord {
		s.words = append(s.words, string(s.word))
	}
	s.word, s.inWord = s.word[:0], false
}

// join writes argv as a command line, for a leg's default name.
func join(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		if word == "" || strings.ContainsAny(word, " \t\n'\"\\"+operators) {
			word = files.QuoteShell(word)
		}
		words[i] = word
	}
	return strings.Join(words, " ")
}
