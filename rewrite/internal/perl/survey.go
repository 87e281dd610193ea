package perl

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/legate-ci/legate/rewrite/internal/lang"
	"github.com/legate-ci/legate/rewrite/internal/perl/lexer"
)

// A surveyor reads a script from top to bottom, and keeps what it could work out of each name.
type surveyor struct {
	*lexer.File
	lang.Survey
	script    string
	known     map[string]value
	written   map[string]bool
	libraries []string // folders that modules may come from
	modules   []string // files relative to one of those
}

var (
	envPattern    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$ENV\{\s*['"]?(\w+)['"]?\s*\}`) })
	optionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^--?[A-Za-z][\w-]*$`) })
)

func (language) Survey(_ context.Context, script lang.Source, _ lang.Exec) (lang.Survey, error) {
	file, err := lexer.Scan(script.Data)
	if err != nil {
		return lang.Survey{}, fmt.Errorf("%s: %w", script.Name, err)
	}
	s := surveyor{File: file, script: script.Path, known: map[string]value{}, written: map[string]bool{}, libraries: []string{".", "lib"}}
	for i, t := range s.Tokens {
		switch t.Kind {
		case lexer.Variable:
			s.variable(i)
		case lexer.Word, lexer.Key:
			s.word(i)
		case lexer.String, lexer.Words:
			s.options(string(s.Body(i)))
		}
		if t.Interpolates {
			for _, match := range envPattern().FindAllSubmatch(s.Body(i), -1) {
				s.Env = append(s.Env, string(match[1]))
			}
		}
	}
	for i, c := range s.Constants {
		s.Constants[i].Written = s.written[c.Name]
	}
	for _, module := range s.modules {
		for _, folder := range s.libraries {
			s.Helpers = append(s.Helpers, path.Join(folder, module))
		}
	}
	return s.Survey, nil
}

func (s *surveyor) variable(i int) {
	if name, ok := s.envName(i); ok && !s.Is(i+4, "=") {
		s.Env = append(s.Env, name)
	}
	if !isScalarName(s.File, i) {
		return
	}
	next := i + 1
	if s.Is(i-1, "(") && s.Is(next, ")") && isDeclarer(s.File, i-2) {
		next++
	}
	if s.Is(next, "=", "||=", "//=") || s.Is(next, ",", "=>") && readonlyCall(s.File, declaredFrom(s.File, i)) >= 0 {
		end, _ := operandEnd(s.File, next+1)
		s.binding(i, bareName(s.Text(i)), run{next + 1, end})
	}
}

func (s *surveyor) binding(i int, name string, expression run) {
	v := s.evaluate(expression)
	if _, seen := s.known[name]; !seen || v.ok {
		s.known[name] = v
	}
	candidate := lang.Candidate{Name: name, Line: s.Line(s.At(i).Start)}
	if s.known[v.from].isPath() && v.from != name {
		candidate.DerivedFrom = v.from
	}
	switch outermost := s.At(i).Parent < 0 || name == strings.ToUpper(name); {
	case v.isPath(), v.ok && namesPath(name) && strings.ContainsAny(v.text, "./$"):
		candidate.Value = v.text
	case v.ok || !outermost || !namesPath(name) && candidate.DerivedFrom == "":
		return
	}
	s.Constants = append(s.Constants, candidate)
}

func namesPath(name string) bool {
	name = strings.ToLower(name)
	for _, ending := range []string{"path", "file", "dir", "folder", "directory", "db", "log", "cache", "state"} {
		if strings.HasSuffix(name, ending) {
			return true
		}
	}
	return false
}

func (s *surveyor) word(i int) {
	for _, c := range constantsAt(s.File, i) {
		s.binding(c.token, c.name, c.value)
	}
	switch word := bareName(s.Text(i)); word {
	case "use", "require", "do":
		s.load(i)
	case "GetOptions", "GetOptionsFromArray":
		s.longOptions(i)
	case "getopts", "getopt":
		if args := arguments(s.File, i); len(args) > 0 && s.At(args[0].first).Kind == lexer.String {
			for _, letter := range string(s.Body(args[0].first)) {
				s.options("-" + string(letter))
			}
		}
	case "open":
		s.opened(arguments(s.File, i))
	case "spew", "spew_raw", "spew_utf8", "append", "append_utf8", "openw", "touch", "remove", "mkpath":
		if receiver := i - 2; s.Is(i-1, "->") {
			if s.Is(receiver, ")") { // path($x)->spew
				receiver--
			}
			s.write(run{receiver, receiver + 1})
			break
		}
		fallthrough
	case "unlink", "rename", "move", "mkdir", "make_path", "rmdir", "rmtree", "remove_tree", "truncate", "write_file", "write_text", "append_file", "sysopen":
		for _, argument := range arguments(s.File, i) {
			s.write(argument)
		}
	case "copy", "cp", "store", "nstore", "symlink":
		if args := arguments(s.File, i); len(args) == 2 {
			s.write(args[1])
		}
	}
}

func (s *surveyor) write(argument run) {
	if argument.end != argument.first+1 {
		return
	}
	if s.At(argument.first).Kind == lexer.String {
		s.written[bareName(strings.TrimLeft(string(s.Body(argument.first)), "+<> "))] = true
	} else {
		s.written[bareName(s.Text(argument.first))] = true
	}
}

func (s *surveyor) opened(args []run) {
	if len(args) < 2 {
		return
	}
	if mode := strings.TrimSpace(string(s.Body(args[1].first))); strings.HasPrefix(mode, ">") || strings.HasPrefix(mode, "+") {
		s.write(args[len(args)-1])
	}
}

// load notes the file or folder that the use, require or do at token i names.
func (s *surveyor) load(i int) {
	module := func(name string) { s.modules = append(s.modules, strings.ReplaceAll(name, "::", "/")+".pm") }
	switch {
	case s.Is(i+1, "lib"):
		for _, argument := range arguments(s.File, i+1) {
			if folder, ok := s.evaluate(argument).fixed(); ok {
				s.libraries = append(s.libraries, folder)
			}
		}
	case s.Is(i+1, "parent", "base"):
		for j := i + 2; !endsExpression(s.File, j); j++ {
			for _, name := range strings.Fields(string(s.Body(j))) {
				module(name)
			}
		}
	case s.At(i+1).Kind == lexer.Word && !s.Is(i+2, "(", "->") || s.Is(i, "use"):
		module(s.Text(i + 1))
	default:
		if file, ok := s.evaluate(run{i + 1, listEnd(s.File, i+1)}).fixed(); ok && path.IsAbs(file) {
			s.Helpers = append(s.Helpers, file)
		} else if ok {
			s.modules = append(s.modules, file)
		}
	}
}

func (s *surveyor) options(text string) {
	for _, word := range strings.Fields(text) {
		if optionPattern().MatchString(word) {
			s.Options = append(s.Options, word)
		}
	}
}

// longOptions reads Getopt::Long specifications, such as "dry-run|n!".
func (s *surveyor) longOptions(call int) {
	for _, argument := range arguments(s.File, call) {
		specs := string(s.Body(argument.first))
		if s.At(argument.first).Kind == lexer.Key {
			specs = s.Text(argument.first)
		}
		for _, spec := range strings.Fields(specs) {
			if end := strings.IndexAny(spec, "=:!+"); end >= 0 {
				spec = spec[:end]
			}
			for name := range strings.SplitSeq(spec, "|") {
				s.options("--"[:min(len(name), 2)] + name)
			}
		}
	}
}
