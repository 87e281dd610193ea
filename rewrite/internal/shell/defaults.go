package shell

import (
	"mvdan.cc/sh/v3/syntax"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// defaulting is an expansion ${X:=word}. It binds X even if X is set: the value that X came with
// may be the live path just as well.
type defaulting struct {
	*syntax.ParamExp
	quoted bool
}

// defaultingsIn lists those in a word that are always expanded. The walk refuses any others.
func defaultingsIn(parts []syntax.WordPart, quoted bool) []defaulting {
	var found []defaulting
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.DblQuoted:
			found = append(found, defaultingsIn(part.Parts, true)...)
		case *syntax.ParamExp:
			if assigns(part) && part.Index == nil && !part.Excl {
				found = append(found, defaulting{part, quoted})
			}
		}
	}
	return found
}

// defaults moves each defaulting of a constant before the command, which then only reads the variable.
func (c *command) defaults(word *syntax.Word) {
	for _, d := range defaultingsIn(word.Parts, false) {
		name := d.Param.Value
		c.result.Names = append(c.result.Names, name)
		target, ok := c.rt.Lookup(name)
		if !ok {
			c.earlier = append(c.earlier, d.Param)
			continue
		}
		if c.site(target, lang.Rebinding, d, c.in) {
			c.checkOrder(target, d.ParamExp)
			in, quote := c.in, ""
			if in.quoted = d.quoted; d.quoted {
				quote = `"`
			}
			c.before = append(c.before, code("legate_default=%s", quote), c.lift(defaultOf(d), start(d), end(d), in),
				code("%s || :; ", quote), callShim(lang.Rebinding, target, name, false), code("; "))
			c.replace(start(d), end(d), verbatim("${"+name+"}"))
		}
		c.done[d.ParamExp] = true
	}
}

// defaultsInPlace handles a word of `: ${A:=1} ${B:=2}`, which can be split after any word.
func (c *command) defaultsInPlace(word *syntax.Word) {
	found := defaultingsIn(word.Parts, false)
	if len(found) != 1 {
		c.defaults(word)
		return
	}
	d, name := found[0], found[0].Param.Value
	c.result.Names = append(c.result.Names, name)
	target, ok := c.rt.Lookup(name)
	if !ok {
		c.earlier = append(c.earlier, d.Param)
		return
	}
	if c.site(target, lang.Rebinding, d, c.in) {
		in := c.in
		if in.quoted = d.quoted; defaultOf(d) != nil {
			c.walk(defaultOf(d), in)
		}
		c.insert(end(word), code("; "), callShim(lang.Rebinding, target, name, false), code("; :"))
		c.grouped = true
	}
	c.done[d.ParamExp] = true
}

func defaultOf(d defaulting) syntax.Node {
	if d.Exp.Word == nil {
		return nil
	}
	return d.Exp.Word
}
