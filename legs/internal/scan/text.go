package scan

import (
	"net/url"
	"strings"
)

// separators end a path inside a longer argument.
const separators = " \t\r\n\"'`,;:=|&<>()[]{}@?#!\\"

// Splits reports whether a path would be cut in two unless it is an atom.
func Splits(path string) bool { return strings.ContainsAny(path, separators) }

// argument scans one argument, whole and in pieces.
func (s *Scanner) argument(arg string, dirs []string, how style) string {
	if how == plain {
		if swapped, ok := s.offer(Mention{arg, dirs, Operand}); ok {
			return swapped
		}
		s.variants(arg, dirs)
		if option, value, ok := strings.Cut(arg, "="); ok && !Splits(option) {
			// The value is a whole path, whatever it holds: --out=my file
			if swapped, ok := s.offer(Mention{value, dirs, Operand}); ok {
				return option + "=" + swapped
			}
			s.variants(value, dirs)
		}
		if !Splits(arg) {
			return arg
		}
	}
	return s.text(arg, dirs, how)
}

// variants reports the other readings of one word.
func (s *Scanner) variants(word string, dirs []string) {
	if name, ok := strings.CutPrefix(word, "@"); ok {
		s.found(name, dirs, Operand)
		s.found(name, dirs, ArgFile)
	}
	// A value joined to a short option, perhaps the last of a cluster: -vofile
	const longestCluster = 8
	for i := 1; word != "" && word[0] == '-' && i < min(len(word), longestCluster) && isLetter(word[i]); i++ {
		s.found(word[i+1:], dirs, Operand)
	}
	if strings.Contains(word, "/") && strings.ContainsAny(word, "*?[") {
		s.found(word, dirs, Pattern)
	}
	// The path of a URL: after a host, or relative, as sqlite:///name has it.
	if _, rest, ok := strings.Cut(word, "file://"); ok && strings.Contains(rest, "/") {
		s.urlPath(rest[strings.Index(rest, "/"):], dirs)
	} else if _, rest, ok := strings.Cut(word, ":///"); ok {
		s.urlPath(rest, dirs)
		s.urlPath("/"+rest, dirs)
	} else if _, rest, ok := strings.Cut(word, "file:"); ok {
		s.urlPath(rest, dirs)
	}
}

func (s *Scanner) urlPath(escaped string, dirs []string) {
	if end := strings.IndexAny(escaped, "?#\"'"); end >= 0 {
		escaped = escaped[:end]
	}
	s.found(escaped, dirs, Operand)
	if unescaped, err := url.PathUnescape(escaped); err == nil && unescaped != escaped {
		s.found(unescaped, dirs, Operand)
	}
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// text scans an argument that may hold many words.
func (s *Scanner) text(text string, dirs []string, how style) string {
	if s.depth >= maxDepth {
		return s.tokens(text, dirs, script)
	}
	s.depth++
	defer func() { s.depth-- }()
	if how == script {
		if swapped, ok := s.shell(text, dirs); ok {
			return swapped
		}
	}
	for _, quoted := range quotedIn(text) {
		s.argument(quoted, dirs, plain)
	}
	return s.tokens(text, dirs, how)
}

// quotedIn returns the outermost quoted strings of text.
func quotedIn(text string) (found []string) {
	for {
		open := strings.IndexAny(text, "\"'`")
		if open < 0 {
			return found
		}
		inside, rest, closed := strings.Cut(text[open+1:], text[open:open+1])
		if text = text[open+1:]; closed {
			found, text = append(found, inside), rest
		}
	}
}

// tokens cuts text at every separator, and returns it with swaps made.
func (s *Scanner) tokens(text string, dirs []string, how style) string {
	var out strings.Builder
	previous, copied := "", 0
	for start := 0; start < len(text); start++ {
		end := s.tokenEnd(text, start)
		token := text[start:end]
		if token == "" {
			continue
		}
		if start > 0 && text[start-1] == '@' {
			s.found(token, dirs, ArgFile)
		}
		spaced := (start == 0 || isSpace(text[start-1])) && (end == len(text) || isSpace(text[end]))
		prose := how == code || how == plain && spaced && !strings.HasPrefix(previous, "-")
		if prose && !strings.ContainsAny(token, "/.") {
			s.found(token, dirs, Word)
		} else if swapped, ok := s.offer(Mention{token, dirs, Operand}); ok && !Splits(swapped) {
			// A path that needs quoting cannot go into text of unknown syntax.
			out.WriteString(text[copied:start] + swapped)
			copied = end
		}
		s.variants(token, dirs)
		previous, start = token, end
	}
	return out.String() + text[copied:]
}

func (s *Scanner) tokenEnd(text string, i int) int {
	for i < len(text) {
		step := 0
		for _, atom := range s.Atoms {
			if len(atom) > step && strings.HasPrefix(text[i:], atom) {
				step = len(atom)
			}
		}
		if step == 0 && strings.IndexByte(separators, text[i]) >= 0 {
			break
		}
		i += max(step, 1)
	}
	return i
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }
