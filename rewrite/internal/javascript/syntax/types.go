package syntax

import "strings"

// TypeScript's own syntax. A type is read only to find where it ends.

// typeDeclaration reads a declaration that JavaScript lacks, if one starts here.
func (p *parser) typeDeclaration() bool {
	if !p.isAny("type", "interface", "enum", "const", "declare", "abstract", "namespace", "module", "global") {
		return false
	}
	after := p.peek()
	if p.is("const") && after.text == "enum" || p.is("enum") {
		p.enum()
		return true
	}
	if p.is("global") && after.text == "{" {
		p.next()
		p.unrecorded(p.block)
		return true
	}
	named := after.kind == nameToken && !isBinaryOperator(after.text) && after.text != "as" && after.text != "satisfies"
	if p.isAny("const", "global") || after.newline || !named && after.kind != stringToken {
		return false
	}
	switch p.take(nameToken).text {
	case "declare":
		p.unrecorded(p.statement)
	case "abstract":
		p.class()
	case "type":
		p.next()
		p.typeParameters()
		p.expect("=")
		p.typeExpression()
		p.semicolon()
	case "interface":
		p.next()
		p.typeParameters()
		if p.accept("extends") {
			p.types()
		}
		p.skipBrackets()
	default:
		for p.next(); p.accept("."); {
			p.take(nameToken)
		}
		if p.is("{") {
			module := p.file.Module // a namespace's exports are not the file's
			p.block()
			p.file.Module = module
		}
	}
	return true
}

func (p *parser) enum() {
	p.accept("const")
	p.expect("enum")
	p.identifier()
	p.expect("{")
	p.list("}", func() {
		key := p.key()
		if !p.accept("=") {
			return
		}
		start, first := p.tok.Start, len(p.file.Literals)
		p.assignment(anywhere)
		p.record(Enumerated, key, p.since(start))
		for i := first; i < len(p.file.Literals); i++ {
			switch l := &p.file.Literals[i]; l.Role {
			case Value:
				l.Role, l.Span = Member, Span{l.Start + 1, l.End - 1}
			case Head:
				l.Role = Member
			default:
			}
		}
	})
}

// annotation reads a colon and a type, if they are here.
func (p *parser) annotation() bool {
	if !p.typed || !p.accept(":") {
		return false
	}
	p.typeExpression()
	return true
}

func (p *parser) types() {
	for more := true; more; more = p.accept(",") {
		p.typeExpression()
	}
}

func (p *parser) typeExpression() {
	p.descend()
	defer p.ascend()
	p.union()
	if !p.tok.newline && p.accept("extends") {
		p.union()
		p.expect("?")
		p.typeExpression()
		p.expect(":")
		p.typeExpression()
	}
}

func (p *parser) union() {
	_ = p.accept("|") || p.accept("&")
	for more := true; more; more = p.accept("|") || p.accept("&") {
		p.typeOperand()
		for p.is("[") && !p.tok.newline {
			p.skipBrackets()
		}
	}
}

func (p *parser) typeOperand() {
	for p.isAny("keyof", "typeof", "readonly", "unique", "abstract", "new", "asserts", "-") && startsExpression(p.peek()) {
		p.next()
	}
	switch {
	case p.isAny("(", "<") && p.try(p.functionTypeHead):
		p.typeExpression()
	case p.isAny("(", "[", "{"):
		p.skipBrackets()
	case p.is("`"):
		p.template(p.typeExpression)
	case p.tok.kind == stringToken || p.tok.kind == numberToken:
		p.next()
	case p.is("infer") && isIdentifier(p.peek()):
		p.next()
		p.next()
		p.try(p.inferConstraint)
	default:
		p.typeName()
	}
}

func (p *parser) functionTypeHead() bool {
	p.typeParameters()
	p.parameters()
	return p.accept("=>")
}

// inferConstraint reads the C of "A extends infer B extends C ? X : Y".
func (p *parser) inferConstraint() bool {
	if !p.accept("extends") {
		return false
	}
	p.descend()
	defer p.ascend()
	p.union()
	return true
}

func (p *parser) typeName() {
	if p.take(nameToken).text == "import" {
		p.skipBrackets()
	}
	for p.accept(".") {
		p.take(nameToken)
	}
	switch {
	case p.tok.newline:
	case p.isAny("<", "<<"):
		p.typeArguments()
	case p.accept("is"):
		p.typeExpression()
	}
}

func (p *parser) typeArguments() {
	p.angle("<")
	p.types()
	p.angle(">")
}

// instantiation reads the <T> of f<T>(x), and tells it from a < b > c by what
// follows, as the compiler does.
func (p *parser) instantiation() bool {
	p.angle("<")
	p.types()
	return p.accept(">") && !p.isAny("+", "-", "<", ">") &&
		(p.isAny("(", "`") || p.tok.newline || !startsExpression(p.tok))
}

func (p *parser) typeParameters() {
	if !p.typed || !p.accept("<") {
		return
	}
	for p.tok.kind == nameToken {
		for p.isAny("const", "in", "out") && isIdentifier(p.peek()) {
			p.next()
		}
		p.next()
		if p.accept("extends") {
			p.typeExpression()
		}
		if p.accept("=") {
			p.typeExpression()
		}
		if !p.accept(",") {
			break
		}
	}
	p.angle(">")
}

// angle consumes one angle bracket, which the lexer may have joined to more.
func (p *parser) angle(bracket string) {
	if !strings.HasPrefix(p.tok.text, bracket) {
		p.unexpected()
	}
	p.resume(p.tok.Start + 1)
}

// skipBrackets passes over brackets that hold no code that runs.
func (p *parser) skipBrackets() {
	p.descend()
	defer p.ascend()
	if !p.isAny("(", "[", "{") {
		p.unexpected()
		return
	}
	i := strings.Index("([{", p.tok.text)
	for p.next(); p.until(")]}"[i : i+1]); {
		switch {
		case p.isAny("(", "[", "{"):
			p.skipBrackets()
		case p.is("`"):
			p.template(p.typeExpression)
		case p.isAny(")", "]", "}") || p.tok.kind == badToken:
			p.unexpected()
		default:
			p.next()
		}
	}
}
