package rewrite

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// source is a captured file and what is known about it.
type source struct {
	lang.Source
	language lang.Language // nil for a file that is only copied
	// guessed is set when the interpreter came from the file, so that another may stand in for it.
	guessed bool
	// launcher is the command on the #! line, if that picks an interpreter and is not one itself.
	launcher []string
	result   lang.Result
}

// detect works out a file's language and interpreter: from what the user said, else from its #!
// line, else from its extension. The interpreter stays empty if nothing names one.
func detect(root string, f File, language, interpreter string) (*source, error) {
	s := &source{Source: lang.Source{Name: f.Name, Path: path.Join(root, f.Name), Data: f.Data}}
	if language != "" {
		s.language = findLanguage(func(id lang.Identity) bool {
			return id.Name == language || slices.Contains(id.Aliases, language)
		})
		if s.language == nil {
			return nil, fmt.Errorf("there is no language %q; use one of %s", language, strings.Join(languageNames(), ", "))
		}
	}
	if command := strings.Fields(interpreter); len(command) > 0 {
		if exists(interpreter) { // a path with spaces in it
			command = []string{interpreter}
		}
		s.Interpreter, s.Flags = command[0], command[1:]
		s.adopt(languageRunBy(s.Interpreter))
	}
	if command := shebang(f.Data); len(command) > 0 {
		if python := launchedPython(command); python != "" {
			s.launcher, command = command, []string{python}
		}
		named := languageRunBy(command[0])
		s.adopt(named)
		if s.Interpreter == "" && named != nil && s.is(named) {
			s.Interpreter, s.Flags, s.guessed = command[0], command[1:], true
		}
	}
	extension := strings.ToLower(path.Ext(f.Name))
	s.adopt(findLanguage(func(id lang.Identity) bool { return slices.Contains(id.Extensions, extension) }))
	if s.Interpreter == "" && s.language != nil {
		// `language: bash` and x.zsh each name a dialect. Any shell may be meant by x.sh.
		for _, dialect := range []string{language, strings.TrimPrefix(extension, ".")} {
			id := s.language.Identity()
			if s.Interpreter == "" && dialect != id.Name && dialect != id.Default && slices.Contains(id.Interpreters, dialect) {
				s.Interpreter, s.guessed = dialect, true
			}
		}
	}
	return s, nil
}

func (s *source) adopt(l lang.Language) {
	if s.language == nil {
		s.language = l
	}
}

func (s *source) is(l lang.Language) bool {
	return s.language != nil && l != nil && s.language.Identity().Name == l.Identity().Name
}

// defaultInterpreter gives a source that names no interpreter main's, or else its language's.
func (s *source) defaultInterpreter(main *source) {
	switch {
	case s.language == nil || s.Interpreter != "":
	case s != main && s.is(main.language):
		s.Interpreter, s.guessed = main.Interpreter, main.guessed
	default:
		s.Interpreter, s.guessed = s.language.Identity().Default, true
	}
}

// fallBack replaces an interpreter that the file named but the host lacks, since a leg such as
// `python3 $SUBJECT` does not need it. It reports whether there was anything else to try.
func (s *source) fallBack() bool {
	next := s.language.Identity().Default
	if path.IsAbs(s.Interpreter) {
		next = path.Base(s.Interpreter)
	}
	if !s.guessed || s.Interpreter == next || path.IsAbs(s.Interpreter) && exists(s.Interpreter) {
		return false
	}
	s.Interpreter = next
	return true
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}

func findLanguage(accept func(lang.Identity) bool) lang.Language {
	for _, l := range languages() {
		if accept(l.Identity()) {
			return l
		}
	}
	return nil
}

func languageRunBy(interpreter string) lang.Language {
	name := strings.TrimRight(path.Base(interpreter), "0123456789.-")
	return findLanguage(func(id lang.Identity) bool { return slices.Contains(id.Interpreters, name) })
}

// shebang returns the command on a #! line, looking through env and its options.
func shebang(data []byte) []string {
	line, _, _ := bytes.Cut(bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")), []byte("\n"))
	line, ok := bytes.CutPrefix(line, []byte("#!"))
	if !ok {
		return nil
	}
	words := strings.Fields(string(line))
	if len(words) == 0 || path.Base(words[0]) != "env" {
		return words
	}
	for words = words[1:]; len(words) > 0; words = words[1:] {
		word := strings.TrimPrefix(strings.TrimPrefix(words[0], "--split-string="), "-S")
		switch {
		case len(words) > 1 && slices.Contains([]string{"-u", "-C", "-P", "--unset", "--chdir"}, word):
			words = words[1:]
		case word != "" && word[0] != '-' && !strings.Contains(word, "="):
			return append([]string{word}, words[1:]...)
		}
	}
	return nil
}

// launchedPython returns the Python that stands in, for parsing, for a command such as `uv run`,
// which runs a script in an environment of its own. For any other command it returns "".
func launchedPython(command []string) string {
	launchers := []string{"uv", "pipx", "poetry", "pdm", "pipenv", "hatch"}
	if !slices.Contains(launchers, path.Base(command[0])) || !slices.Contains(command, "run") {
		return ""
	}
	// A script may use the syntax of the version that it asks for.
	asked := regexp.MustCompile(` (?:--python[ =]|-p ?|python)(?:python)?(3\.\d+)`).FindStringSubmatch(strings.Join(command, " "))
	if asked == nil {
		return "python3"
	}
	return "python" + asked[1]
}
