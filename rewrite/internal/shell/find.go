package shell

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// finder walks one file and collects its changes.
type finder struct {
	src     []byte
	rt      *lang.Runtime
	result  lang.Result
	changes []change
	// done holds nodes that the statement around them has dealt with.
	done map[syntax.Node]bool
	// notLiteral holds words whose own text is not to be redirected.
	notLiteral map[*syntax.Word]bool
}

// scope is what surrounds a node.
type scope struct {
	quoted     bool // in double quotes
	heredoc    bool // in a here-document's text
	backquotes int
	keepStatus bool // the command reads $?
}

func find(file *syntax.File, src []byte, rt *lang.Runtime) lang.Result {
	if len(rt.Targets) == 0 {
		return lang.Result{}
	}
	f := &finder{src: src, rt: rt, done: map[syntax.Node]bool{}, notLiteral: map[*syntax.Word]bool{}}
	f.walk(file, scope{})
	changes := f.changes
	f.result.Edits = func(rt *lang.Runtime) []lang.Edit { return render(changes, 0, rt) }
	return f.result
}

func (f *finder) walk(node syntax.Node, in scope) {
	if f.done[node] {
		return
	}
	switch n := node.(type) {
	case *syntax.Stmt:
		in = scope{backquotes: in.backquotes}
		in.keepStatus = f.statement(n, in)
	case *syntax.CmdSubst:
		if n.Backquotes {
			in.backquotes++
		}
	case *syntax.DblQuoted:
		in.quoted = true
	case *syntax.Word:
		if !in.heredoc && !f.notLiteral[n] {
			f.literal(n, start(n), in)
		}
	case *syntax.Redirect:
		if n.Op == syntax.Hdoc || n.Op == syntax.DashHdoc {
			if in.heredoc = true; n.Hdoc != nil {
				f.walk(n.Hdoc, in)
			}
			return
		}
	case *syntax.BinaryTest:
		if pattern, ok := n.Y.(*syntax.Word); ok && n.Op == syntax.TsReMatch {
			f.notLiteral[pattern] = true
		}
	case *syntax.ParamExp:
		if assigns(n) {
			f.refuse(n.Param.Value, n, "is given a default in the middle of something else")
		}
	case *syntax.ForClause:
		f.loop(n, in)
	case *syntax.BinaryArithm:
		if variable, ok := n.X.(*syntax.Word); ok && n.Op == syntax.Assgn {
			f.refuse(variable.Lit(), n, "is assigned a number")
		}
	}
	syntax.Walk(node, func(child syntax.Node) bool {
		if child != nil && child != node {
			f.walk(child, in)
		}
		return child == node
	})
}

// loop redirects the variable of a for or a select as each round starts.
func (f *finder) loop(loop *syntax.ForClause, in scope) {
	iter, ok := loop.Loop.(*syntax.WordIter)
	if !ok {
		return
	}
	name, kind := iter.Name.Value, lang.Binding
	if contains(iter, reads(name)) {
		kind = lang.Rebinding
	}
	body := int(loop.DoPos.Offset()) + len("do")
	if loop.Braces {
		body = int(loop.DoPos.Offset()) + len("{")
	}
	if target, ok := f.rt.Lookup(name); ok && f.site(target, kind, iter, in) {
		f.insert(body, code(" "), callShim(kind, target, name, true), code("; "+restoreStatus+"; "))
	}
}

// literal replaces a live path that starts at from, and leaves the rest of the word alone.
func (f *finder) literal(word *syntax.Word, from int, in scope) {
	p := prefixOf(f.src, from, end(word), in.quoted)
	known := p.text
	if !p.whole {
		known = known[:strings.LastIndexByte(known, '/')+1]
	}
	target, ok := f.rt.Match(known)
	if !ok || !f.site(target, lang.Literal, word, in) {
		return
	}
	for i := len(known) - 1; i > 0 && !strings.Contains(known[i:], "/.."); i-- {
		if known[i] == '/' {
			if same, ok := f.rt.Match(known[:i]); ok && same == target {
				known = known[:i]
			}
		}
	}
	status := ""
	if in.keepStatus {
		status = "; exit $legate_status"
	}
	at := p.cuts[len(known)-1]
	f.replace(from, at.offset,
		code("$("), callShim(lang.Literal, target, "", in.keepStatus), code("%s)", status),
		func(rt *lang.Runtime) string { return quote(rt.Redirect(target, known, "/", ""), in.keepStatus) }, verbatim(at.quote))
}

// site notes a site, unless the node is where the parser's offsets cannot be trusted.
func (f *finder) site(target int, kind lang.Kind, at syntax.Node, in scope) bool {
	if in.backquotes > 1 {
		f.problem(f.rt.Targets[target].Name, at, "is assigned, or its path is written, inside nested backquotes; use $(...) there")
		return false
	}
	f.result.Sites = append(f.result.Sites, lang.Site{Target: target, Line: f.line(at), Kind: kind})
	return true
}

// refuse reports a binding that cannot be rewritten, if name is a target.
func (f *finder) refuse(name string, at syntax.Node, what string) {
	if _, ok := f.rt.Lookup(name); ok {
		f.problem(name, at, fmt.Sprintf("%s; give it its path in a plain `%s=...`, or rewrite the constant that it comes from", what, name))
	}
}

func (f *finder) problem(name string, at syntax.Node, message string) {
	f.result.Problems = append(f.result.Problems,
		lang.Problem{Reason: lang.Unrewritable, Line: f.line(at), Name: name, Message: name + " " + message})
}

func (f *finder) line(n syntax.Node) int { return 1 + bytes.Count(f.src[:start(n)], []byte("\n")) }

func (f *finder) insert(at int, text ...piece) { f.replace(at, at, text...) }

func (f *finder) replace(from, to int, text ...piece) {
	f.changes = append(f.changes, change{from, to, text})
}

// lift takes src[from:to], which holds node, out of the walk, and returns it rewritten for use elsewhere.
func (f *finder) lift(node syntax.Node, from, to int, in scope) piece {
	if node != nil {
		f.walk(node, in)
		f.done[node] = true
	}
	var inner []change
	f.changes = slices.DeleteFunc(f.changes, func(c change) bool {
		inside := from <= c.from && c.to <= to
		if inside {
			inner = append(inner, c)
		}
		return inside
	})
	return moved(f.src, from, to, inner)
}
