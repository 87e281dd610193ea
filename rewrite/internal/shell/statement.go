package shell

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// command is one simple command, and the code that is to run before it.
type command struct {
	*finder
	in      scope
	before  []piece
	hoisted int
	grouped bool // it has become several commands
	// earlier holds the names that the command has assigned so far, where it assigns them.
	// Code that is moved before the command would not see their values.
	earlier []*syntax.Lit
}

// statement rewrites the bindings that a simple command makes, and reports whether it reads $?.
func (f *finder) statement(stmt *syntax.Stmt, in scope) (readsStatus bool) {
	switch stmt.Cmd.(type) {
	case *syntax.CallExpr, *syntax.DeclClause:
	default:
		return false
	}
	from, to := start(stmt.Cmd), end(stmt.Cmd)
	for _, r := range stmt.Redirs {
		from, to = min(from, start(r)), max(to, end(r.Word))
	}
	readsStatus = contains(stmt.Cmd, reads("?"))
	c, first := &command{finder: f, in: in}, len(f.changes)
	switch cmd := stmt.Cmd.(type) {
	case *syntax.DeclClause:
		c.declaration(cmd)
	case *syntax.CallExpr:
		if len(cmd.Args) == 0 {
			c.assignments(cmd.Assigns, to)
			readsStatus = false // its own status must stay that of its own substitutions
		} else {
			c.call(cmd, to)
		}
	}
	if c.before != nil && readsStatus {
		c.before = slices.Concat([]piece{code("legate_status=$? ")}, c.before, []piece{code(restoreStatus + "; ")})
	}
	if c.grouped || c.before != nil {
		f.changes = slices.Insert(f.changes, first, change{from, from, append([]piece{code("{ ")}, c.before...)})
		f.insert(to, code("; }"))
	}
	return readsStatus
}

// target returns the constant that an assignment binds, if it is one that can be rewritten.
func (c *command) target(a *syntax.Assign) (target int, kind lang.Kind, ok bool) {
	c.result.Names = append(c.result.Names, a.Name.Value)
	if target, ok = c.rt.Lookup(a.Name.Value); !ok || a.Naked {
		return 0, 0, false
	}
	if a.Array != nil || a.Index != nil {
		c.refuse(a.Name.Value, a, "is an array")
		return 0, 0, false
	}
	kind = lang.Binding
	if a.Append || a.Value != nil && contains(a.Value, reads(a.Name.Value)) {
		kind = lang.Rebinding
	}
	if a.Value != nil {
		if own, ok := c.rt.Match(static(c.src, a.Value)); ok && own == target {
			c.notLiteral[a.Value] = true
		}
	}
	return target, kind, c.site(target, kind, a, c.in)
}

// assignments handles A=1 B=2, a command with no name. Each constant is redirected before the next
// assignment can read it.
func (c *command) assignments(assignments []*syntax.Assign, to int) {
	pending := false // the status of a command substitution has been saved
	whole := false   // the command is not to be split, as that would change what $? expands to
	for i, a := range assignments {
		if a.Value != nil {
			c.defaults(a.Value)
		}
		c.earlier = append(c.earlier, a.Name)
		substitutes := contains(a, isSubstitution)
		target, kind, ok := c.target(a)
		if !ok {
			pending = pending && !substitutes
			continue
		}
		save := substitutes || !pending && anyContains(assignments[:i], isSubstitution)
		pending, c.grouped = pending || save, true
		rest := assignments[i+1:]
		whole = whole || anyContains(rest, reads("?")) || anyContains(rest, reads("PIPESTATUS"))
		if whole && (anyContains(rest, reads(a.Name.Value)) || anyContains(rest, isSubstitution)) {
			c.refuse(a.Name.Value, a, "may be used later in a command that also reads an exit status")
		}
		if whole || len(rest) == 0 {
			c.insert(to, code("; "), callShim(kind, target, a.Name.Value, save))
		} else {
			c.insert(end(a), code("; "), callShim(kind, target, a.Name.Value, save), code(";"))
		}
	}
	if pending {
		c.insert(to, code("; "+restoreStatus))
	}
}

func anyContains(assignments []*syntax.Assign, test func(syntax.Node) bool) bool {
	return slices.ContainsFunc(assignments, func(a *syntax.Assign) bool { return contains(a, test) })
}

// declaration handles export, local, readonly, declare and typeset where the parser knows them.
func (c *command) declaration(decl *syntax.DeclClause) {
	flags := ""
	if decl.Variant.Value == "nameref" {
		flags = "n"
	}
	for _, a := range decl.Args {
		if a.Name == nil {
			flags = c.declared(decl.Variant.Value, a.Value, flags)
		} else if a.Naked || !c.unfit(decl.Variant.Value, flags, a.Name.Value, a) {
			c.assignBefore(a)
		}
	}
}

// unfit refuses a declaration whose flags make the variable something other than a plain string.
func (c *command) unfit(builtin, flags, name string, at syntax.Node) bool {
	unfit := builtin != "export" && builtin != "env" && strings.ContainsAny(flags, "aAilnu")
	if unfit {
		c.refuse(name, at, "is declared as an array, a number, a reference or with a change of case")
	}
	return unfit
}

// declared handles one word among a declaration's arguments, and returns the flags seen so far.
func (c *command) declared(builtin string, word *syntax.Word, flags string) string {
	p := prefixOf(c.src, start(word), end(word), false)
	if strings.HasPrefix(p.text, "-") {
		return flags + p.text
	}
	name, _, isAssignment := strings.Cut(p.text, "=")
	if appended, ok := strings.CutSuffix(name, "+"); ok && isAssignment {
		c.refuse(appended, word, "is appended to in a declaration")
	}
	if !isAssignment || !syntax.ValidName(name) {
		c.defaults(word)
		return flags
	}
	c.result.Names = append(c.result.Names, name)
	target, ok := c.rt.Lookup(name)
	value, kind := p.cuts[len(name)], lang.Binding
	if contains(word, reads(name)) {
		kind = lang.Rebinding
	}
	if !ok {
		c.defaults(word)
		if value.quote == "" {
			c.literal(word, value.offset, c.in)
		}
	} else if !c.unfit(builtin, flags, name, word) && c.site(target, kind, word, c.in) {
		c.defaults(word)
		variable := c.hoist(kind, target, word, verbatim(value.quote), c.lift(word, value.offset, end(word), c.in))
		c.replace(start(word), end(word), verbatim(name), code(`="$%s"`, variable))
	}
	return flags
}

// assignBefore handles an assignment whose variable cannot be changed after the command.
func (c *command) assignBefore(a *syntax.Assign) {
	if a.Value != nil {
		c.defaults(a.Value)
	}
	if a.Append {
		c.refuse(a.Name.Value, a, "is appended to in a declaration or before a command")
		return
	}
	target, kind, ok := c.target(a)
	if !ok {
		return
	}
	from, value := end(a.Name)+1, code("")
	if a.Value != nil {
		value = c.lift(a.Value, from, end(a), c.in)
	}
	c.replace(from, end(a), code(`"$%s"`, c.hoist(kind, target, a, value)))
}

// hoist has a value worked out and redirected before the command, and returns the variable that holds it.
func (c *command) hoist(kind lang.Kind, target int, at syntax.Node, value ...piece) string {
	c.checkOrder(target, at)
	variable := fmt.Sprintf("legate_%d", c.hoisted)
	c.hoisted++
	c.before = append(append(c.before, code("%s=", variable)), value...)
	if contains(at, isSubstitution) {
		c.before = append(c.before, code(" || :")) // the command would have hidden its failure from set -e
	}
	c.before = append(c.before, code("; "), func(rt *lang.Runtime) string {
		return callShim(kind, target, code("%s", variable)(rt), false)(rt)
	}, code("; "))
	return variable
}

func (c *command) checkOrder(target int, moved syntax.Node) {
	if slices.ContainsFunc(c.earlier, func(name *syntax.Lit) bool {
		return start(name) < start(moved) && contains(moved, reads(name.Value))
	}) {
		c.refuse(c.rt.Targets[target].Name, moved, "depends on an earlier assignment in the same command")
	}
}

// call handles a command that has a name.
func (c *command) call(call *syntax.CallExpr, to int) {
	for _, a := range call.Assigns {
		c.assignBefore(a)
		c.earlier = append(c.earlier, a.Name)
	}
	c.earlier = nil // a command's words do not see its prefix
	args := call.Args
	for len(args) > 1 && slices.Contains([]string{"command", "builtin", "exec"}, args[0].Lit()) {
		args = args[1:]
	}
	name, flags := static(c.src, args[0]), ""
	c.defaults(args[0])
	if name == "read" {
		c.read(args[1:], to)
	}
	for i, word := range args[1:] {
		text, previous := prefixOf(c.src, start(word), end(word), false).text, static(c.src, args[i])
		switch name {
		case "export", "local", "readonly", "declare", "typeset":
			flags = c.declared(name, word, flags)
			continue
		case "env", "/usr/bin/env":
			if strings.HasPrefix(text, "-") || strings.Contains(text, "=") || previous == "-u" {
				flags = c.declared("env", word, flags)
				continue
			}
			name = "" // the command that env runs
		case "getopts", "mapfile", "readarray":
			c.refuse(static(c.src, word), word, "is read from input by "+name)
		case "eval":
			for _, statement := range strings.FieldsFunc(string(c.src[start(word):end(word)]), isSeparator) {
				if variable, _, ok := strings.Cut(statement, "="); ok {
					c.refuse(variable, word, "is assigned by eval")
				}
			}
		case "printf":
			if i == 1 && previous == "-v" {
				c.redirectAfter(text, word, to)
			}
		case ":", "true":
			c.defaultsInPlace(word)
			continue
		}
		c.defaults(word)
	}
}

// read handles the arguments of read. Shells differ on which options take a value, so any word may be
// a name: one that was not bound after all only passes through the shim again.
func (c *command) read(args []*syntax.Word, to int) {
	array, afterOption := false, false
	for _, word := range args {
		p := prefixOf(c.src, start(word), end(word), false)
		option, isOption := strings.CutPrefix(p.text, "-")
		if i := strings.IndexAny(option, "aAdip"); isOption && i >= 0 && strings.ContainsAny(option[i:i+1], "aA") {
			array = true
			c.refuse(option[i+1:], word, "is read into an array")
		}
		name, _, prompts := strings.Cut(p.text, "?") // ksh and zsh take NAME?PROMPT
		switch {
		case !p.whole && !prompts: // $options may hold -a
			array = array || !afterOption && (p.text == "" || p.text == "-")
		case array:
			c.refuse(name, word, "may be read into an array")
		default:
			c.redirectAfter(name, word, to)
		}
		afterOption = isOption && p.whole && strings.ContainsAny(p.text[len(p.text)-1:], "dinNptu")
	}
}

// redirectAfter handles a variable that a built-in sets by name. It counts as a rebinding, since a
// command that fails leaves the old value, which must not vouch for itself.
func (c *command) redirectAfter(name string, at syntax.Node, to int) {
	if target, ok := c.rt.Lookup(name); ok && c.site(target, lang.Rebinding, at, c.in) {
		c.insert(to, code("; "), callShim(lang.Rebinding, target, name, true), code("; "+restoreStatus))
		c.grouped = true
	}
}

func isSeparator(r rune) bool { return strings.ContainsRune(" \t\n;&|(\"'", r) }
