package syntax

// Functions, classes, object literals and patterns: what has named parts.

func (p *parser) atFunction() bool {
	if p.is("async") {
		after := p.peek()
		return after.text == "function" && !after.newline
	}
	return p.is("function")
}

func (p *parser) function() {
	p.accept("async")
	p.expect("function")
	p.accept("*")
	if p.tok.kind == nameToken {
		p.next()
	}
	p.method()
}

// method reads a function from its parameters on.
func (p *parser) method() {
	p.signature()
	if p.typed && !p.is("{") { // an overload, or abstract
		p.semicolon()
		return
	}
	p.block()
}

func (p *parser) signature() {
	p.typeParameters()
	p.parameters()
	p.annotation()
}

// arrow reads an arrow function, if one starts here.
func (p *parser) arrow(where context) bool {
	start := p.tok.Start
	possible := p.isAny("(", "async") || p.typed && p.is("<") || p.tok.kind == nameToken && p.peek().text == "=>"
	if !possible || p.notArrow[start] {
		return false
	}
	found := p.try(func() bool {
		if p.is("async") {
			if after := p.peek(); after.text != "=>" && !after.newline {
				p.next()
			}
		}
		annotated := false
		if p.tok.kind == nameToken {
			p.identifier()
		} else {
			p.typeParameters()
			p.parameters()
			annotated = p.annotation()
		}
		if !p.accept("=>") {
			return false
		}
		if p.is("{") {
			p.block()
		} else {
			p.assignment(where)
		}
		// In a ? (b) : c => d, the only colon belongs to the conditional.
		return !annotated || where&beforeColon == 0 || p.is(":")
	})
	if !found {
		p.notArrow[start] = true
	}
	return found
}

// parameter is the form of a name that its caller gives a value. Only its
// default is an assignment.
const parameter Form = -1

func (p *parser) parameters() {
	p.expect("(")
	p.list(")", func() {
		p.decorators()
		for p.typed && p.isAny("public", "protected", "private", "readonly", "override") && p.peek().kind == nameToken {
			p.next()
		}
		p.accept("...")
		var target operand
		if !p.typed || !p.accept("this") {
			target = p.pattern(parameter)
		}
		if p.typed {
			p.accept("?")
		}
		p.annotation()
		if p.accept("=") {
			p.valueOf(target, anywhere)
		}
	})
}

// pattern reads a target or a nest of them, and records each in the given form.
// It returns the target, if there is only one.
func (p *parser) pattern(form Form) (target operand) {
	p.descend()
	defer p.ascend()
	assigns := form == Unpacked || form == Looped // then a target may be any member
	switch {
	case p.isAny("[", "{") && (!assigns || !p.atLiteralMember()):
		if p.accept("[") {
			p.list("]", func() { p.patternElement(form) })
		} else if p.accept("{") {
			p.list("}", func() { p.patternProperty(form) })
		}
		return operand{}
	case assigns:
		target = p.chain()
	default:
		target = p.identifier()
	}
	if form != parameter {
		p.record(form, target, Span{})
	}
	return target
}

// atLiteralMember is whether the bracket here opens a literal whose member is
// the target, as in [{}.x] = list.
func (p *parser) atLiteralMember() (member bool) {
	p.try(func() bool {
		p.primary()
		member = p.isAny(".", "[")
		return false
	})
	return member
}

func (p *parser) patternElement(form Form) {
	p.accept("...")
	target := p.pattern(form)
	if !p.accept("=") {
		return
	}
	if form == parameter {
		p.valueOf(target, anywhere)
	} else { // the target is on record already, whichever value it gets
		p.assignment(anywhere)
	}
}

func (p *parser) patternProperty(form Form) {
	keyed := !p.is("...") && (p.tok.kind != nameToken || p.peek().text == ":")
	if keyed {
		p.objectKey()
		p.expect(":")
	}
	shorthand, first := !keyed && !p.is("..."), len(p.file.Assignments)
	p.patternElement(form)
	if shorthand && form != parameter && first < len(p.file.Assignments) {
		p.file.Assignments[first].Shorthand = true
	}
}

// key reads the name of a property or a class member.
func (p *parser) key() operand {
	t := p.tok
	switch {
	case p.accept("["):
		p.assignment(anywhere)
		p.annotation() // an index signature
		p.expect("]")
		return operand{}
	case t.kind == stringToken || t.kind == numberToken:
		p.next()
	default:
		p.take(nameToken)
	}
	return operand{Span: t.Span, name: nameOf(t)}
}

func (p *parser) objectKey() operand {
	if p.tok.kind == stringToken {
		p.literal(p.tok.Span, Key, unquote(p.tok.text))
	}
	return p.key()
}

// modifiers consumes the words before a key. Each of them may also be the key.
func (p *parser) modifiers() (declared bool) {
	for p.isAny("static", "async", "get", "set", "accessor", "declare", "abstract", "override", "readonly", "public", "protected", "private") {
		after := p.peek()
		if after.kind == punctuatorToken && after.text != "[" && after.text != "*" {
			break
		}
		declared = declared || p.is("declare")
		p.next()
	}
	p.accept("*")
	return declared
}

func (p *parser) property(exported bool) {
	if p.is("...") {
		p.element()
		return
	}
	p.modifiers()
	key := p.objectKey()
	switch {
	case p.isAny("(", "<"):
		p.method()
	case exported && p.accept(":"):
		p.valueOf(key, anywhere)
	case p.accept(":") || p.accept("="): // with =, it turns out to be a pattern
		p.assignment(anywhere)
	}
}

func (p *parser) class() {
	p.expect("class")
	if isIdentifier(p.tok) && !p.is("implements") {
		p.next()
	}
	p.typeParameters()
	if p.accept("extends") {
		p.accept("new")
		p.chain()
		if p.typed && p.is("<") {
			p.typeArguments()
		}
	}
	if p.typed && p.accept("implements") {
		p.types()
	}
	p.expect("{")
	for p.until("}") {
		p.member()
	}
}

func (p *parser) member() {
	if p.accept(";") {
		return
	}
	if p.is("static") && p.peek().text == "{" {
		p.next()
		p.block()
		return
	}
	p.decorators()
	declared := p.modifiers()
	key := p.key()
	if p.typed && !p.accept("?") {
		p.accept("!")
	}
	if p.isAny("(", "<") {
		p.method()
		return
	}
	p.annotation()
	switch {
	case !p.accept("="):
	case declared:
		p.unrecorded(p.element)
	default:
		p.valueOf(key, anywhere)
	}
	p.semicolon()
}

// decorators stop short of a [, which opens the key of the member they adorn.
func (p *parser) decorators() {
	for p.accept("@") {
		p.primary()
		for p.accept(".") {
			p.take(nameToken)
		}
		if p.typed && p.is("<") {
			p.typeArguments()
		}
		if p.accept("(") {
			p.list(")", p.element)
		}
	}
}
