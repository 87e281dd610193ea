package syntax

import (
	"strings"

	"github.com/tdewolff/parse/v2/js"
)

// A context is what may follow an expression and must not be taken as its own.
type context int

const (
	anywhere    context = 0
	beforeIn    context = 1 // in the head of a for loop
	beforeColon context = 2 // between ? and :, where a colon may not start a return type
)

// An operand is the little that the parser remembers of an expression.
type operand struct {
	Span
	name     string // its last name, if it can be assigned to
	dotted   bool   // it is only names and dots
	function bool   // it is a function or a class, written out
	assigned Span   // the value at the end of the chain, if it is a = b = value
}

func isIdentifier(t token) bool {
	return t.kind == nameToken && (!js.IsReservedWord(js.Keywords[t.text]) || t.text == "await" || t.text == "yield")
}

func startsExpression(t token) bool {
	switch t.text {
	case "(", "[", "{", "`", "+", "-", "~", "!", "++", "--", "/", "/=", "<", "@":
		return true
	case "in", "instanceof":
		return false
	}
	return t.kind != punctuatorToken && t.kind != endToken
}

func isBinaryOperator(text string) bool {
	switch text {
	case "+", "-", "*", "/", "%", "**", "<<", ">>", ">>>", "&", "|", "^", "&&", "||", "??",
		"<", ">", "<=", ">=", "==", "!=", "===", "!==", "in", "instanceof":
		return true
	}
	return false
}

func (p *parser) identifier() operand {
	t := p.tok
	if !isIdentifier(t) {
		p.unexpected()
	}
	p.next()
	return operand{Span: t.Span, name: nameOf(t), dotted: true}
}

// nameOf is the name that an identifier, a #private name or a quoted key spells.
func nameOf(t token) string {
	if t.kind == stringToken {
		return unquote(t.text)
	}
	return unescape(strings.TrimPrefix(t.text, "#"))
}

func (p *parser) record(form Form, target operand, value Span) {
	if target.name != "" {
		p.file.Assignments = append(p.file.Assignments,
			Assignment{Form: form, Name: target.name, Target: target.Span, Value: value, Dotted: target.dotted})
	}
}

// valueOf reads the value that target is given.
func (p *parser) valueOf(target operand, where context) operand {
	start := p.tok.Start
	value := p.assignment(where)
	if value.assigned == (Span{}) {
		value.assigned = p.since(start)
	}
	if !value.function {
		p.record(Plain, target, value.assigned)
	}
	return operand{function: value.function, assigned: value.assigned}
}

func (p *parser) expression(where context) operand {
	result := p.assignment(where)
	for p.accept(",") {
		p.assignment(where)
		result = operand{}
	}
	return result
}

func (p *parser) assignment(where context) operand {
	p.descend()
	defer p.ascend()
	if p.arrow(where) {
		return operand{function: true}
	}
	if p.is("yield") {
		if after := p.peek(); !after.newline && (after.text == "*" || startsExpression(after)) {
			p.next()
			p.accept("*")
			p.assignment(where)
			return operand{}
		}
	}
	before := p.mark()
	left := p.conditional(where)
	left.Span = p.since(before.tok.Start)
	switch p.tok.text {
	case "=", "||=", "&&=", "??=":
		if left.name == "" && (before.tok.text == "{" || before.tok.text == "[") {
			p.rewind(before) // what looked like a literal was a pattern
			p.pattern(Unpacked)
		}
		chains := p.is("=") && left.name != ""
		p.next()
		if !p.failed && p.src[left.Start:left.End] == "module.exports" {
			p.markExported()
		}
		if value := p.valueOf(left, where); chains {
			return value
		}
	case "+=", "-=", "*=", "/=", "%=", "**=", "<<=", ">>=", ">>>=", "&=", "|=", "^=":
		p.next()
		p.assignment(where)
		p.record(Compound, left, p.since(left.Start))
	default:
		return left
	}
	return operand{}
}

func (p *parser) conditional(where context) operand {
	result := p.unary()
	for {
		switch {
		case p.typed && p.isAny("as", "satisfies") && !p.tok.newline:
			p.next()
			p.typeExpression()
			result.dotted = false
		case isBinaryOperator(p.tok.text) && (where&beforeIn == 0 || !p.is("in")):
			p.next()
			p.unary()
			result = operand{}
		case p.accept("?"):
			p.assignment(beforeColon)
			p.expect(":")
			p.assignment(where)
			return operand{}
		default:
			return result
		}
	}
}

func (p *parser) unary() operand {
	start := p.tok.Start
	for p.prefix() {
	}
	bare := start == p.tok.Start
	result := p.chain()
	if !p.tok.newline && (p.accept("++") || p.accept("--")) || !bare {
		return operand{}
	}
	return result
}

// prefix consumes one operator that stands before its operand.
func (p *parser) prefix() bool {
	switch p.tok.text {
	case "!", "~", "+", "-", "++", "--", "typeof", "void", "delete":
	case "new":
		if p.peek().text == "." {
			return false
		}
	case "await":
		if !startsExpression(p.peek()) {
			return false
		}
	case "<":
		if p.typed {
			p.typeArguments()
		}
		return p.typed
	default:
		return false
	}
	p.next()
	return true
}

// chain reads an operand with the members, calls and templates that follow it.
func (p *parser) chain() operand {
	start := p.tok.Start
	result := p.primary()
	for {
		switch {
		case p.accept(".") || p.accept("?."):
			if !p.isAny("(", "[", "<") {
				result = operand{name: nameOf(p.take(nameToken)), dotted: result.dotted}
			}
		case p.accept("["):
			result = p.index()
		case p.accept("("):
			if result.dotted && (result.name == "require" || result.name == "import") && p.tok.kind == stringToken {
				if after := p.peek().text; after == ")" || after == "," {
					p.file.Imports = append(p.file.Imports, unquote(p.tok.text))
				}
			}
			p.list(")", p.element)
			result = operand{}
		case p.is("`"):
			p.template(func() { p.expression(anywhere) })
			result = operand{}
		case p.typed && !p.tok.newline && p.accept("!"):
		case p.typed && p.is("<") && p.try(p.instantiation):
		default:
			result.Span = p.since(start)
			return result
		}
	}
}

// index reads the rest of [key]. A quoted key is a name like any other.
func (p *parser) index() (result operand) {
	if p.tok.kind == stringToken && p.peek().text == "]" {
		result.name = nameOf(p.tok)
	}
	p.expression(anywhere)
	p.expect("]")
	return result
}

func (p *parser) element() {
	p.accept("...")
	p.assignment(anywhere)
}

func (p *parser) primary() operand {
	p.descend()
	defer p.ascend()
	switch t := p.tok; {
	case t.kind == numberToken:
		p.next()
	case t.kind == stringToken:
		p.literal(t.Span, Value, unquote(t.text))
		p.next()
	case p.is("`"):
		p.templateLiteral()
	case p.isAny("/", "/="):
		end, ok := p.regexpEnd(t)
		if !ok {
			p.fail("unclosed regular expression")
		}
		p.resume(end)
	case p.accept("("):
		inner := p.expression(anywhere)
		p.expect(")")
		inner.dotted = false
		return inner
	case p.accept("["):
		p.list("]", p.element)
	case p.accept("{"):
		exported := t.Start == p.exported
		p.list("}", func() { p.property(exported) })
	case p.atFunction():
		p.function()
		return operand{function: true}
	case p.isAny("class", "@"):
		p.decorators()
		p.class()
		return operand{function: true}
	case p.isAny("this", "super", "import", "new", "null", "true", "false"):
		p.next()
		return operand{name: t.text, dotted: true}
	default:
		if p.reads != nil {
			p.reads[nameOf(t)] = true
		}
		return p.identifier()
	}
	return operand{}
}

func (p *parser) literal(at Span, role Role, text string) {
	p.file.Literals = append(p.file.Literals, Literal{at, role, text})
}

func (p *parser) templateLiteral() {
	head := Span{p.tok.End, p.templateText(p.tok.End)}
	if text := unescape(p.src[head.Start:head.End]); strings.HasPrefix(p.src[head.End:], "`") {
		p.literal(Span{head.Start - 1, head.End + 1}, Value, text)
	} else {
		p.literal(head, Head, text)
	}
	p.template(func() { p.expression(anywhere) })
}

// template reads a template, and each of its substitutions by rule.
func (p *parser) template(rule func()) {
	for !p.failed {
		stop := p.templateText(p.tok.End)
		if stop == len(p.src) {
			p.fail("unclosed template")
			return
		}
		if p.src[stop] == '`' {
			p.resume(stop + 1)
			return
		}
		p.resume(stop + len("${"))
		rule()
		if !p.is("}") {
			p.unexpected()
		}
	}
}
