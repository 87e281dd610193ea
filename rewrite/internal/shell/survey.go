package shell

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// surveyor follows a script from top to bottom. A variable's first known value is taken as its default.
type surveyor struct {
	lang.Survey
	script lang.Source
	// values holds each variable assigned so far, spelled as a manifest would, or unknown.
	values  map[string]string
	aliases map[string][]string // variable: those whose path it may hold
	loops   map[string][]string // variable: the words that a loop gives it
	written []string
	// A function runs later than it is read, so what it reads is inherited only if nothing sets it.
	functionEnd    int
	readInFunction []string
}

// unknown is, or is part of, a value that cannot be worked out.
const unknown = "\x00"

func (shell) Survey(_ context.Context, script lang.Source, _ lang.Exec) (lang.Survey, error) {
	file, _, err := parse(script.Data, script.Interpreter)
	if err != nil {
		line, message := describe(err)
		return lang.Survey{}, fmt.Errorf("line %d: %s", line, message)
	}
	own := escape(script.Path)
	s := &surveyor{script: script, values: map[string]string{"0": own, "BASH_SOURCE": own}, aliases: map[string][]string{}, loops: map[string][]string{}}
	syntax.Walk(file, s.visit)
	s.Env = append(s.Env, slices.DeleteFunc(s.readInFunction, func(name string) bool { return !s.inherited(name) })...)
	for i := 0; i < len(s.written); i++ {
		for _, name := range s.aliases[s.written[i]] {
			if !slices.Contains(s.written, name) {
				s.written = append(s.written, name)
			}
		}
	}
	for i, c := range s.Constants {
		s.Constants[i].Written = slices.Contains(s.written, c.Name)
	}
	return s.Survey, nil
}

func (s *surveyor) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Assign:
		if n.Name != nil && n.Value != nil && !n.Naked {
			syntax.Walk(n.Value, s.visit)
			s.bind(n.Name.Value, n, s.value(n.Value), n.Value)
			return false
		}
		if n.Name != nil && !n.Naked {
			s.bind(n.Name.Value, n, unknown, nil)
		}
	case *syntax.FuncDecl:
		s.functionEnd = max(s.functionEnd, end(n))
	case *syntax.WordIter:
		s.values[n.Name.Value], s.loops[n.Name.Value] = unknown, nil
		for _, item := range n.Items {
			s.loops[n.Name.Value] = append(s.loops[n.Name.Value], s.value(item))
		}
	case *syntax.ParamExp:
		if n.Param != nil && n.Exp == nil && start(n) < s.functionEnd {
			s.readInFunction = append(s.readInFunction, n.Param.Value)
		} else if n.Param != nil && s.inherited(n.Param.Value) {
			s.Env = append(s.Env, n.Param.Value)
		}
		if assigns(n) && n.Exp.Word != nil {
			syntax.Walk(n.Exp.Word, s.visit)
			s.bind(n.Param.Value, n, s.expansion(n), n.Exp.Word)
			return false
		}
	case *syntax.Redirect:
		if strings.Contains(n.Op.String(), ">") {
			s.written = append(s.written, variableOf(n.Word))
		}
	case *syntax.CaseItem:
		s.options(n.Patterns...)
	case *syntax.BinaryTest:
		if word, ok := n.Y.(*syntax.Word); ok {
			s.options(word)
		}
	case *syntax.CallExpr:
		if len(n.Args) > 0 {
			return s.command(n)
		}
	}
	return true
}

// inherited reports whether a variable that is read here would come from the environment.
func (s *surveyor) inherited(name string) bool {
	_, assigned := s.values[name]
	shellsOwn := strings.HasPrefix(name, "BASH") || strings.HasPrefix(name, "OPT") ||
		slices.Contains(strings.Fields("_ IFS PWD OLDPWD RANDOM LINENO SECONDS PPID UID EUID FUNCNAME PIPESTATUS REPLY"), name)
	return !assigned && !shellsOwn && syntax.ValidName(name) && name == strings.ToUpper(name)
}

func (s *surveyor) bind(name string, at syntax.Node, value string, word *syntax.Word) {
	if old, ok := s.values[name]; !ok || strings.Contains(old, unknown) {
		s.values[name] = value
	}
	if word == nil {
		return
	}
	// Writing a constant does not make the folder that it was built from a written one.
	if base := variableOf(word); name != strings.ToUpper(name) || s.values[base] == value {
		s.aliases[name] = append(s.aliases[name], base)
	}
	last := strings.ToLower(name[strings.LastIndexByte(name, '_')+1:])
	named := slices.ContainsFunc(strings.Fields("file dir directory folder path"), func(suffix string) bool {
		return strings.HasSuffix(last, suffix)
	})
	first, _, _ := strings.Cut(value, "/")
	remote := strings.Contains(strings.ReplaceAll(first, ":-", ""), ":") // a URL, or host:path
	shaped := strings.ContainsAny(value, "/~") && !remote && !strings.ContainsAny(value, "\n#")
	if !named && !shaped || name == "PATH" || strings.HasPrefix(value, "/dev/") {
		return
	}
	c := lang.Candidate{Name: name, Line: int(at.Pos().Line())}
	if !strings.Contains(value, unknown) {
		c.Value = value
	}
	for _, base := range s.Constants {
		if base.Name != name && c.DerivedFrom == "" && contains(word, reads(base.Name)) {
			c.DerivedFrom = base.Name
		}
	}
	s.Constants = append(s.Constants, c)
}

// command notes what a command assigns, sources, writes and takes as options. It reports whether
// the walk should go on into it.
func (s *surveyor) command(call *syntax.CallExpr) bool {
	name, args := path.Base(call.Args[0].Lit()), call.Args[1:]
	operands := slices.DeleteFunc(slices.Clone(args), func(w *syntax.Word) bool { return strings.HasPrefix(s.text(w), "-") })
	has := func(flag string) bool {
		return slices.ContainsFunc(args, func(w *syntax.Word) bool { return strings.HasPrefix(s.text(w), flag) })
	}
	switch name {
	case "export", "readonly", "local": // the POSIX dialect has them as plain commands
		for _, word := range operands {
			syntax.Walk(word, s.visit)
			if variable, value, ok := strings.Cut(s.value(word), "="); ok && syntax.ValidName(variable) {
				s.bind(variable, word, value, word)
			}
		}
		return false
	case "read":
		for _, word := range operands {
			s.values[word.Lit()] = unknown
		}
	case ".", "source":
		if len(operands) > 0 {
			s.sources(operands[0])
		}
	case "getopts":
		for _, letter := range strings.ReplaceAll(s.text(append(args, call.Args[0])[0]), ":", "") {
			s.Options = append(s.Options, "-"+string(letter))
		}
	case "[", "test":
		for i := 1; i < len(args); i++ {
			if strings.HasSuffix(args[i-1].Lit(), "=") {
				s.options(args[i])
			}
		}
	case "cp", "ln", "install", "rsync":
		s.writes(operands[max(len(operands)-1, 0):])
	case "mv", "rm", "rmdir", "mkdir", "touch", "tee", "truncate", "chmod", "chown", "chgrp", "sqlite3", "gzip":
		s.writes(operands)
	case "sed", "find", "tar", "curl", "wget", "sort":
		if has("-i") && name == "sed" || has("-delete") || has("-c") && name == "tar" || has("-o") || has("-O") {
			s.writes(operands)
		}
	}
	return true
}

// sources notes the files that a sourced word may name.
func (s *surveyor) sources(word *syntax.Word) {
	helpers := []string{s.value(word)}
	if helpers[0] == unknown {
		helpers = s.loops[variableOf(word)]
	}
	for _, helper := range helpers {
		for strings.HasPrefix(helper, "${") && strings.HasSuffix(helper, "}") && strings.Contains(helper, ":-") {
			_, helper, _ = strings.Cut(helper[:len(helper)-1], ":-") // the default of ${CONF:-...}
		}
		s.Helpers = append(s.Helpers, strings.ReplaceAll(helper, "$$", "$"))
		// Where the folder is unknown, the file may well lie beside the script. A glob would claim too much.
		if !strings.ContainsAny(path.Base(helper), "*?[") {
			s.Helpers = append(s.Helpers, path.Base(helper))
		}
	}
}

func (s *surveyor) writes(words []*syntax.Word) {
	for _, word := range words {
		s.written = append(s.written, variableOf(word))
	}
}

func (s *surveyor) options(words ...*syntax.Word) {
	for _, word := range words {
		text, _, _ := strings.Cut(s.text(word), "=")
		if name := strings.TrimLeft(text, "-"); name != text && syntax.ValidName(strings.ReplaceAll(name, "-", "_")) {
			s.Options = append(s.Options, text)
		}
	}
}

func (s *surveyor) text(word *syntax.Word) string {
	return prefixOf(s.script.Data, start(word), end(word), false).text
}

// variableOf names the variable whose path a word is, or lies under.
func variableOf(word *syntax.Word) string {
	var parts []syntax.WordPart
	for _, part := range word.Parts {
		if quoted, ok := part.(*syntax.DblQuoted); ok {
			parts = append(parts, quoted.Parts...)
		} else {
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return ""
	}
	exp, ok := parts[0].(*syntax.ParamExp)
	if !ok || exp.Param == nil {
		return ""
	}
	if len(parts) > 1 {
		if next, ok := parts[1].(*syntax.Lit); !ok || !strings.HasPrefix(next.Value, "/") {
			return ""
		}
	}
	if exp.Exp != nil && exp.Exp.Word != nil && !syntax.ValidName(exp.Param.Value) { // ${1:-$X}
		return variableOf(exp.Exp.Word)
	}
	return exp.Param.Value
}
