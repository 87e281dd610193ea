package syntax

import (
	"fmt"
	"slices"
	"strings"
)

const (
	maxDepth = 2000
	// Real code is read about twice over; guesses within guesses could take for ever.
	tokensPerByte = 32
)

// A parser descends the grammar. After a failure it sees only the end of the
// source, so every loop ends and no rule has an error to pass on.
type parser struct {
	lexer
	position
	typed  bool
	file   File
	failed bool

	furthest  Error // of all failures, the one that is likeliest to be the real fault
	fuel      int
	depth     int
	exhausted bool
	notArrow  map[int]bool    // offsets at which an arrow function was tried in vain
	reads     map[string]bool // the names that the pattern being declared reads
	exported  int             // the offset of the object literal that is the module's export
}

type position struct {
	tok         token
	previousEnd int
}

// A mark is a point that the parser can return to.
type mark struct {
	position
	file File
}

func newParser(src []byte, typed bool) *parser {
	p := &parser{lexer: newLexer(src), typed: typed, fuel: tokensPerByte * (len(src) + 64), notArrow: map[int]bool{}, exported: -1}
	p.resume(0)
	return p
}

// resume takes all before offset as read.
func (p *parser) resume(offset int) {
	if p.failed {
		return
	}
	p.previousEnd = offset
	p.tok = p.token(offset)
	p.fuel--
	if p.tok.kind == badToken {
		p.fuel -= offset / 16 // the library counts lines from the top for each error
	}
	if p.fuel < 0 || p.exhausted {
		p.giveUp()
	}
}

func (p *parser) next()               { p.resume(p.tok.End) }
func (p *parser) peek() token         { return p.token(p.tok.End) }
func (p *parser) is(text string) bool { return p.tok.text == text }

func (p *parser) isAny(texts ...string) bool { return slices.Contains(texts, p.tok.text) }

// until is the condition of a loop that reads up to closer, and consumes it.
func (p *parser) until(closer string) bool {
	if p.tok.kind == endToken {
		p.unexpected()
	}
	return !p.failed && !p.accept(closer)
}

// list reads items between commas, up to and including closer.
func (p *parser) list(closer string, item func()) {
	for p.until(closer) {
		if closer != "]" || !p.is(",") { // arrays may have holes
			item()
		}
		if !p.is(closer) {
			p.expect(",")
		}
	}
}

func (p *parser) accept(text string) bool {
	if !p.is(text) {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected()
	}
}

// take consumes a token of the given kind.
func (p *parser) take(k kind) token {
	t := p.tok
	if t.kind != k {
		p.unexpected()
	}
	p.next()
	return t
}

// since is the span from start to the end of the last token read.
func (p *parser) since(start int) Span { return Span{start, p.previousEnd} }

// semicolon ends a statement, where the source does or where an engine would.
func (p *parser) semicolon() {
	switch {
	case p.accept(";") || p.is("}") || p.tok.kind == endToken:
	case !p.tok.newline:
		p.unexpected()
	case p.tok.kind == punctuatorToken && strings.Contains("([`+-*/<", p.tok.text[:1]):
		p.file.Unterminated = append(p.file.Unterminated, p.previousEnd)
	}
}

func (p *parser) mark() mark { return mark{p.position, p.file} }

func (p *parser) rewind(m mark) {
	if !p.exhausted {
		p.position, p.file, p.failed = m.position, m.file, false
	}
}

// try reads by rule, and leaves no trace if rule fails or returns false.
func (p *parser) try(rule func() bool) bool {
	if p.failed {
		return false
	}
	m := p.mark()
	if rule() && !p.failed {
		return true
	}
	p.rewind(m)
	return false
}

// unrecorded reads by rule, and forgets what it found: that code never runs.
func (p *parser) unrecorded(rule func()) {
	file := p.file
	rule()
	p.file = file
}

// descend bounds recursion; its caller defers ascend.
func (p *parser) descend() {
	if p.depth++; p.depth > maxDepth {
		p.giveUp()
	}
}

func (p *parser) ascend() { p.depth-- }

func (p *parser) giveUp() {
	if !p.exhausted {
		p.exhausted, p.furthest = true, Error{p.tok.Start, "the code is nested too deeply"}
	}
	p.fail("")
}

func (p *parser) unexpected() {
	switch {
	case p.failed:
	case p.tok.kind == endToken:
		p.fail("unexpected end of file")
	case p.tok.kind == badToken:
		p.fail("unclosed string or comment, or a stray character")
	case p.tok.kind == stringToken:
		p.fail("unexpected string")
	default:
		p.fail(fmt.Sprintf("unexpected %.40q", p.tok.text))
	}
}

func (p *parser) fail(message string) {
	if !p.failed && !p.exhausted && p.tok.Start >= p.furthest.Offset {
		p.furthest = Error{p.tok.Start, message}
	}
	p.failed = true
	p.tok = token{Span: Span{len(p.src), len(p.src)}}
}
