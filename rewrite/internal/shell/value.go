package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func escape(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// value spells a word as a manifest would. The parts that cannot be worked out are unknown.
func (s *surveyor) value(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return s.parts(word.Parts, false)
}

func (s *surveyor) parts(parts []syntax.WordPart, quoted bool) string {
	var value strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text := string(s.script.Data[start(part):min(end(part), len(s.script.Data))])
			if !quoted {
				text = strings.ReplaceAll(text, `\ `, " ")
			}
			value.WriteString(strings.ReplaceAll(escape(text), `\`, unknown))
		case *syntax.SglQuoted:
			value.WriteString(escape(prefixOf(s.script.Data, start(part), end(part), false).text))
		case *syntax.DblQuoted:
			value.WriteString(s.parts(part.Parts, true))
		case *syntax.ParamExp:
			value.WriteString(s.expansion(part))
		case *syntax.CmdSubst:
			value.WriteString(s.output(part.Stmts))
		default:
			value.WriteString(unknown)
		}
	}
	return value.String()
}

func (s *surveyor) expansion(exp *syntax.ParamExp) string {
	if exp.Param == nil || exp.Length || exp.Excl || exp.Slice != nil || exp.Repl != nil {
		return unknown
	}
	name := exp.Param.Value
	value, assigned := s.values[name]
	switch {
	case !assigned && name == "HOME":
		value = "~"
	case !assigned && s.inherited(name):
		value = "${" + name + "}"
	case !assigned:
		value = unknown
	}
	if exp.Exp == nil {
		return value
	}
	word := s.value(exp.Exp.Word)
	switch exp.Exp.Op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if value == "${"+name+"}" {
			return "${" + name + ":-" + word + "}"
		}
		if value == "" || value == unknown && !assigned { // such as ${1:-word}
			return word
		}
		return value
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return value
	case syntax.RemSmallSuffix:
		if word == "/*" {
			return parent(value)
		}
		if word == "/" {
			return strings.TrimSuffix(value, "/")
		}
	}
	return unknown
}

// output knows the usual ways for a script to find its own folder.
func (s *surveyor) output(stmts []*syntax.Stmt) string {
	var calls [][]*syntax.Word
	for _, stmt := range stmts {
		syntax.Walk(stmt, func(n syntax.Node) bool {
			call, ok := n.(*syntax.CallExpr)
			if ok && len(call.Args) > 0 {
				calls = append(calls, slices.DeleteFunc(slices.Clone(call.Args), func(w *syntax.Word) bool {
					return w != call.Args[0] && strings.HasPrefix(w.Lit(), "-")
				}))
			}
			return !ok
		})
	}
	if len(calls) == 0 || len(calls[0]) != 2 {
		return unknown
	}
	name, operand := calls[0][0].Lit(), s.value(calls[0][1])
	switch {
	case len(calls) == 1 && name == "dirname":
		return parent(operand)
	case len(calls) == 1 && (name == "readlink" || name == "realpath" || name == "echo"),
		len(calls) == 2 && name == "cd" && calls[1][0].Lit() == "pwd":
		return operand
	}
	return unknown
}

func parent(value string) string {
	if last := path.Base(value); !strings.Contains(value, "/") || last == ".." || strings.ContainsAny(last, "}"+unknown) {
		return value + "/.."
	}
	return value[:max(strings.LastIndexByte(strings.TrimRight(value, "/"), '/'), 1)]
}
