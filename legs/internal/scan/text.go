package scan

import (
	"net/url"
	"strings"

	"github.com/legate-ci/legate/watch/files"
)

// separators end a path inside a longer argument.
const separators = " \t\r\n\"'`,;:=|&<>()[]{}@?#!\\"

// Splits reports whether a path would be cut in two unless it is an atom.
func Splits(path string) bool { return strings.ContainsAny(path, separators) }

// argument scans one argument, whole and in pieces.
func (s *Scanner) argument(arg string, dirs []string, how style) string {
	if how == plain {
		if swapped, ok := s.trySwap(Mention{arg, dirs, Operand}); ok {
			return swapped
		}
		s.variants(arg, dirs)
		if option, value, ok := strings.Cut(arg, "="); ok && !Splits(option) {
			// The value is a whole path, whatever it holds: --out=my file
			if swapped, ok := s.trySwap(Mention{value, dirs, Operand}); ok {
				return option + "=" + swapped
			}
			s.variants(value, dirs)
		}
		if !Splits(arg) {
			return arg
		}
		if strings.HasPrefix(arg, "http://") || strings.HasPrefix(arg, "https://") {
			how = code // the words of its query are the server's
		}
	}
	return s.text(arg, dirs, how)
}

// variants reports the other ways to read one word: as @file, as a short option
// with its value, as a glob and as a URL.
func (s *Scanner) variants(word string, dirs []string) {
	if name, ok := strings.CutPrefix(word, "@"); ok {
		s.report(name, dirs, Operand)
		s.report(name, dirs, ArgFile)
	}
	// A value joined to a short option, perhaps the last of a cluster: -vofile
	const longestCluster = 8
	for i := 1; word != "" && word[0] == '-' && i < min(len(word), longestCluster) && isLetter(word[i]); i++ {
		// Further in, a bare word is more likely the end of a long option: -metadata
		if value := word[i+1:]; i == 1 || strings.ContainsAny(value, "/.") {
			s.report(value, dirs, Operand)
		}
	}
	if strings.Contains(word, "/") && strings.ContainsAny(word, "*?[") {
		s.report(word, dirs, Pattern)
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
	escaped = escaped[:s.indexAny(escaped, 0, "?#\"'")]
	s.report(escaped, dirs, Operand)
	if unescaped, err := url.PathUnescape(escaped); err == nil && unescaped != escaped {
		s.report(unescaped, dirs, Operand)
	}
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// text scans an argument that may hold many words.
func (s *Scanner) text(text string, dirs []string, how style) string {
	if s.depth >= maxDepth {
		// In this style no token is dismissed as a mere word.
		return s.tokens(text, dirs, script)
	}
	s.depth++
	defer func() { s.depth-- }()
	if how == script {
		if swapped, ok := s.shell(text, dirs); ok {
			return swapped
		}
	}
	for _, quoted := range s.quotedIn(text) {
		s.argument(quoted, dirs, plain)
	}
	return s.tokens(text, dirs, how)
}

// quotedIn returns the outermost quoted strings of text.
func (s *Scanner) quotedIn(text string) (found []string) {
	for open := s.indexAny(text, 0, "\"'`"); open < len(text); open = s.indexAny(text, open+1, "\"'`") {
		if end := s.indexAny(text, open+1, text[open:open+1]); end < len(text) {
			found, open = append(found, text[open+1:end]), end
		}
	}
	return found
}

// tokens cuts text at every separator, and returns it with swaps made.
func (s *Scanner) tokens(text string, dirs []string, how style) string {
	var out strings.Builder
	previous, copied := "", 0
	for start := 0; start < len(text); start++ {
		end := s.indexAny(text, start, separators)
		token := text[start:end]
		if token == "" {
			continue
		}
		if start > 0 && text[start-1] == '@' {
			s.report(token, dirs, ArgFile)
		}
		spaced := (start == 0 || isSpace(text[start-1])) && (end == len(text) || isSpace(text[end]))
		prose := how == plain && spaced && !strings.HasPrefix(previous, "-") && !strings.Contains(token, ".")
		name := how == code && (start == 0 || !strings.ContainsAny(text[start-1:start], `"'`))
		if (prose || name) && !strings.Contains(token, "/") {
			s.report(token, dirs, Word)
		} else if swapped, ok := s.trySwap(Mention{token, dirs, Operand}); ok && swapped != token {
			out.WriteString(text[copied:start] + s.quoteInText(swapped, text[:start], spaced && how != code))
			copied = end
		}
		s.variants(token, dirs)
		previous, start = token, end
	}
	return out.String() + text[copied:]
}

// quoteInText quotes a path, if it needs that, for its place in text of unknown
// syntax. It sets Unfit if no spelling is sure to be read as that path.
func (s *Scanner) quoteInText(path, before string, spaced bool) string {
	switch {
	case !Splits(path) && !strings.ContainsAny(path, "$*"):
	case spaced: // a word of a command line
		return files.QuoteShell(path)
	case strings.ContainsAny(path, "\"'`\\$@#\n") || !strings.HasSuffix(before, `"`) && !strings.HasSuffix(before, "'"):
		s.Unfit = true
	}
	return path
}

// indexAny returns the index of the first of chars in text, at or after i and
// outside any atom. It returns len(text) if there is none.
func (s *Scanner) indexAny(text string, i int, chars string) int {
	for i < len(text) {
		step := 0
		for _, atom := range s.Atoms {
			if len(atom) > step && strings.HasPrefix(text[i:], atom) {
				step = len(atom)
			}
		}
		if step == 0 && strings.IndexByte(chars, text[i]) >= 0 {
			break
		}
		i += max(step, 1)
	}
	return i
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }
