package perl

import (
	"strings"

	"github.com/legate-ci/legate/rewrite/internal/perl/lexer"
)

// A constant is a name without a sigil, and the tokens that give its value.
type constant struct {
	token int
	name  string
	value run
	// paired says that more names may follow in the list that holds the value.
	paired bool
	// obstacle says why the value cannot be wrapped, if it cannot.
	obstacle string
}

// declaration rewrites the constants that the word at token i declares.
func (f *finder) declaration(i int) {
	for _, c := range constantsAt(f.File, i) {
		switch target, ok := f.bind(c.name); {
		case !ok:
		case c.obstacle != "":
			f.refuse(f.At(c.token).Start, c.name, c.obstacle+"; write: use constant "+c.name+" => VALUE")
		case c.paired:
			f.redirect(c.token, target, c.value.first, c.value.end, "nth", 0)
		default:
			f.redirect(c.token, target, c.value.first, c.value.end, "only")
		}
	}
}

// constantsAt returns the constants of the "use constant" or "sub NAME ()" that starts at token i.
func constantsAt(f *lexer.File, i int) []constant {
	switch {
	case f.Is(i, "sub") && f.At(i+1).Kind == lexer.Key && strings.Join(strings.Fields(f.Text(i+2)), "") == "()" && f.Is(i+3, "{"):
		return constantSub(f, i+1)
	case !f.Is(i, "use") || !f.Is(i+1, "constant"):
		return nil
	}
	if i += 2; f.At(i).Kind == lexer.Number {
		i++
	}
	for f.Is(i, "(", "+") {
		i++
	}
	switch name, ok := keyAt(f, i); {
	case f.Is(i, "{"):
		return constantHash(f, inside(f, i))
	case f.At(i).Kind == lexer.Words:
		if words := strings.Fields(string(f.Body(i))); len(words) > 0 {
			return []constant{{token: i, name: words[0], obstacle: "the constant's name is inside qw"}}
		}
	case ok:
		return []constant{{token: i, name: name, value: run{i + 2, listEnd(f, i+2)}}}
	}
	return nil
}

func constantHash(f *lexer.File, pairs run) (constants []constant) {
	for i := pairs.first; i < pairs.end; {
		first := i
		name, named := keyAt(f, i)
		if named {
			first += 2
		}
		end, sure := operandEnd(f, first)
		if named {
			constants = append(constants, constant{token: i, name: name, value: run{first, end}, paired: true})
		}
		if i = end + 1; !sure { // the pairs after a call without parentheses may be pairs still
			for _, item := range items(f, run{first, end}) {
				if name, ok := keyAt(f, item.first); ok && item.first > first {
					constants = append(constants, constant{token: item.first, name: name, obstacle: "it follows a call without parentheses"})
				}
			}
		}
	}
	return constants
}

// keyAt returns the name at token i, if it is a word or a plain string that a comma follows.
func keyAt(f *lexer.File, i int) (name string, ok bool) {
	if !f.Is(i+1, ",", "=>") {
		return "", false
	}
	if f.At(i).Kind == lexer.String {
		return bareName(string(f.Body(i))), !strings.ContainsAny(string(f.Body(i)), "$@/ ")
	}
	return bareName(f.Text(i)), f.At(i).Kind == lexer.Key
}

// constantSub returns the constant that a subroutine is, if it is no more than one expression.
func constantSub(f *lexer.File, name int) []constant {
	body := inside(f, name+2)
	if f.Is(body.first, "return") {
		body.first++
	}
	c := constant{token: name, name: bareName(f.Text(name)), value: run{body.first, listEnd(f, body.first)}}
	if rest := body.end - c.value.end; rest > 1 || rest == 1 && !f.Is(c.value.end, ";") {
		return nil
	}
	return []constant{c}
}
