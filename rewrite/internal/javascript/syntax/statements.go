package syntax

import "maps"

// statements reads the body of a file or a block, but not its closing brace.
func (p *parser) statements() {
	for p.tok.kind == stringToken && p.directive() {
	}
	for p.tok.kind != endToken && !p.is("}") {
		p.statement()
	}
}

// directive reads a statement that is only a string, such as "use strict".
func (p *parser) directive() bool {
	end := p.tok.End
	return p.try(func() bool {
		p.unrecorded(func() { p.expression(anywhere) })
		alone := p.previousEnd == end
		p.semicolon()
		return alone
	})
}

func (p *parser) block() {
	p.expect("{")
	p.statements()
	p.expect("}")
}

func (p *parser) statement() {
	p.descend()
	defer p.ascend()
	switch {
	case p.is("{"):
		p.block()
	case p.accept(";"):
	case p.control() || p.declaration():
	case p.tok.kind == nameToken && p.peek().text == ":":
		p.next()
		p.next()
		p.statement()
	default:
		p.expression(anywhere)
		p.semicolon()
	}
}

// control reads a statement that steers the program, if one starts here.
func (p *parser) control() bool {
	switch {
	case p.accept("if"):
		p.condition()
		p.statement()
		if p.accept("else") {
			p.statement()
		}
	case p.accept("while") || p.accept("with"):
		p.condition()
		p.statement()
	case p.accept("do"):
		p.statement()
		p.expect("while")
		p.condition()
		p.accept(";")
	case p.accept("for"):
		p.loopHead()
		p.statement()
	case p.accept("switch"):
		p.condition()
		p.cases()
	case p.accept("try"):
		p.block()
		if p.accept("catch") {
			if p.is("(") {
				p.parameters()
			}
			p.block()
		}
		if p.accept("finally") {
			p.block()
		}
	case p.accept("return") || p.accept("throw") || p.accept("break") || p.accept("continue") || p.accept("debugger"):
		if !p.tok.newline && startsExpression(p.tok) {
			p.expression(anywhere)
		}
		p.semicolon()
	default:
		return false
	}
	return true
}

func (p *parser) condition() {
	p.expect("(")
	p.expression(anywhere)
	p.expect(")")
}

func (p *parser) cases() {
	p.expect("{")
	for p.until("}") {
		switch {
		case p.accept("case"):
			p.expression(beforeColon)
			p.expect(":")
		case p.accept("default"):
			p.expect(":")
		default:
			p.statement()
		}
	}
}

func (p *parser) loopHead() {
	p.accept("await")
	p.expect("(")
	iterates := !p.is(";") && p.try(func() bool {
		p.variableKeyword()
		p.pattern(Looped)
		return p.accept("of") || p.accept("in")
	})
	if iterates {
		p.expression(anywhere)
		p.expect(")")
		return
	}
	if p.variableKeyword() {
		p.declarators(beforeIn)
	} else if !p.is(";") {
		p.expression(beforeIn)
	}
	p.expect(";")
	if !p.is(";") {
		p.expression(anywhere)
	}
	p.expect(";")
	if !p.is(")") {
		p.expression(anywhere)
	}
	p.expect(")")
}

// declaration reads a declaration, if one starts here.
func (p *parser) declaration() bool {
	p.decorators()
	switch {
	case p.typed && p.typeDeclaration():
	case p.variableKeyword():
		p.declarators(anywhere)
		p.semicolon()
	case p.atFunction():
		p.function()
	case p.is("class"):
		p.class()
	case p.is("import") && p.peek().text != "(" && p.peek().text != ".":
		p.importDeclaration()
	case p.accept("export"):
		p.exportDeclaration()
	default:
		return false
	}
	return true
}

// variableKeyword consumes const or its kin, some of which are also plain names.
func (p *parser) variableKeyword() bool {
	switch p.tok.text {
	case "const", "var":
	case "let":
		if after := p.peek(); !isIdentifier(after) && after.text != "[" && after.text != "{" {
			return false
		}
	case "using":
		if after := p.peek(); !isIdentifier(after) || after.newline || after.text == "of" || after.text == "as" {
			return false
		}
	case "await":
		return p.peek().text == "using" && p.try(func() bool { p.next(); return p.variableKeyword() })
	default:
		return false
	}
	p.next()
	return true
}

func (p *parser) declarators(where context) {
	for more := true; more; more = p.accept(",") {
		if p.isAny("{", "[") {
			p.destructuring(where)
			continue
		}
		name := p.identifier()
		if p.typed && !p.tok.newline {
			p.accept("!")
		}
		p.annotation()
		if p.accept("=") {
			p.valueOf(name, where)
		}
	}
}

// destructuring reads a declarator whose target is a pattern.
func (p *parser) destructuring(where context) {
	start, first := p.tok.Start, len(p.file.Assignments)
	outer, reads := p.reads, map[string]bool{}
	p.reads = reads
	p.pattern(Bound)
	if p.reads = outer; outer != nil {
		maps.Copy(outer, reads)
	}
	last := len(p.file.Assignments)
	p.annotation()
	p.expect("=")
	p.assignment(where)
	for i := first; i < last; i++ {
		// One that has a Value belongs to a function within a default.
		if a := &p.file.Assignments[i]; a.Form == Bound && a.Value == (Span{}) {
			a.Value, a.ReadByPattern = p.since(start), reads[a.Name]
		}
	}
}

func (p *parser) importDeclaration() {
	p.next()
	for p.tok.kind != stringToken && !p.failed {
		switch {
		case p.typed && p.accept("="): // import fs = require("fs")
			if !p.accept("require") {
				p.typeExpression()
			} else if p.accept("(") {
				p.specifier()
				p.expect(")")
			}
			p.semicolon()
			return
		case p.is("{"):
			p.skipBrackets()
		case p.accept("*") || p.accept(","):
		default:
			p.take(nameToken)
		}
	}
	p.file.Module = true
	p.specifier()
	p.semicolon()
}

func (p *parser) specifier() {
	if t := p.take(stringToken); !p.failed {
		p.file.Imports = append(p.file.Imports, unquote(t.text))
	}
	if p.isAny("with", "assert") && p.peek().text == "{" {
		p.next()
		p.skipBrackets()
	}
}

func (p *parser) exportDeclaration() {
	p.descend()
	defer p.ascend()
	if p.typed && p.accept("=") {
		p.exportedValue()
		return
	}
	p.file.Module = true
	if p.typed && p.is("type") && (p.peek().text == "{" || p.peek().text == "*") {
		p.next()
	}
	switch {
	case p.accept("default"):
		if !p.declaration() {
			p.exportedValue()
		}
	case p.is("{"):
		p.skipBrackets()
		if p.is("from") && p.peek().kind == stringToken {
			p.next()
			p.specifier()
		}
		p.semicolon()
	case p.accept("*"):
		if p.accept("as") {
			p.next()
		}
		p.expect("from")
		p.specifier()
		p.semicolon()
	case p.typed && p.accept("as"):
		p.expect("namespace")
		p.identifier()
		p.semicolon()
	case !p.declaration():
		p.unexpected()
	}
}

func (p *parser) exportedValue() {
	p.markExported()
	p.assignment(anywhere)
	p.semicolon()
}

// markExported notes an object literal that starts here, frozen or not: its
// properties are the module's constants.
func (p *parser) markExported() {
	p.try(func() bool {
		if p.accept("Object") && (!p.accept(".") || !p.accept("freeze") || !p.accept("(")) {
			return false
		}
		p.exported = p.tok.Start
		return false
	})
}
