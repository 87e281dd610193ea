package perl

import "github.com/legate-ci/legate/rewrite/internal/perl/lexer"

// operandEnd returns the token after the right side of an assignment that starts with token i. It is not sure if a
// comma follows a call without parentheses: only the function's prototype says which of the two owns the comma.
func operandEnd(f *lexer.File, i int) (end int, sure bool) {
	var inList, inCall bool
	sure = true
	for questions := 0; ; i++ {
		switch t := f.At(i); {
		case endsExpression(f, i):
			return i, sure
		case t.Kind == lexer.Open:
			i = t.Mate
		case f.Is(i, "?"):
			questions++
		case f.Is(i, ":"):
			if questions--; questions < 0 {
				return i, sure
			}
			inList, inCall = false, false
		case f.Is(i, ",", "=>") && !inList:
			if !inCall {
				return i, sure
			}
			sure = false
		case t.Kind == lexer.Word && !f.Is(i+1, "("):
			class := lexer.Classify(f.Text(i))
			inList = inList || class == lexer.List && !f.Is(i, "not") && !f.Is(i+1, ",")
			inCall = inCall || class == lexer.Unknown && startsTerm(f, i+1)
		}
	}
}

// listEnd returns the token after the comma-separated list that starts with token i.
func listEnd(f *lexer.File, i int) int {
	for ; !endsExpression(f, i); i++ {
		i = max(i, f.At(i).Mate)
	}
	return i
}

func endsExpression(f *lexer.File, i int) bool {
	kind := f.At(i).Kind
	return kind == lexer.None || kind == lexer.Close || f.Is(i, ";") || kind == lexer.Word && lexer.Classify(f.Text(i)) == lexer.Loose
}

// startsTerm reports whether token i could begin the arguments of the word before it.
func startsTerm(f *lexer.File, i int) bool {
	switch f.At(i).Kind {
	case lexer.Operator:
		return f.Is(i, `\`, "-", "+", "!", "~")
	case lexer.Word:
		return !endsExpression(f, i) && lexer.Classify(f.Text(i)) != lexer.Infix
	}
	return !endsExpression(f, i)
}

// A run is the tokens from first up to end.
type run struct{ first, end int }

// items splits a run at its own commas, and drops what is empty.
func items(f *lexer.File, r run) (runs []run) {
	for i, first := r.first, r.first; i <= r.end; i++ {
		if i < r.end && !f.Is(i, ",", "=>") {
			i = max(i, f.At(i).Mate)
			continue
		}
		if i > first {
			runs = append(runs, run{first, i})
		}
		first = i + 1
	}
	return runs
}

// inside returns what the opening bracket i encloses.
func inside(f *lexer.File, i int) run { return run{i + 1, f.At(i).Mate} }

// arguments returns those of the function that token i names, with or without parentheses.
func arguments(f *lexer.File, i int) []run {
	if f.Is(i+1, "(") {
		return items(f, inside(f, i+1))
	}
	return items(f, run{i + 1, listEnd(f, i+1)})
}

// callee returns the token that names the function of which token i begins the first argument, if there is one.
func callee(f *lexer.File, i int) int {
	if f.Is(i-1, "(") {
		return i - 2
	}
	return i - 1
}

func isDeclarer(f *lexer.File, i int) bool { return f.Is(i, "my", "our", "local", "state", "field") }

// declaredFrom returns the token at which the declaration of token i starts, or i if it is not being declared.
func declaredFrom(f *lexer.File, i int) int {
	switch {
	case isDeclarer(f, i-1):
		return i - 1
	case isDeclarer(f, i-2) && f.At(i-1).Kind == lexer.Word: // my Class $x
		return i - 2
	}
	return i
}

// afterAttributes returns the token that follows the variable or list that ends with token last, and its attributes.
func afterAttributes(f *lexer.File, last int, declared bool) int {
	i := last + 1
	for declared && f.Is(i, ":") && f.At(i+1).Kind == lexer.Word {
		if i += 2; f.Is(i, "(") {
			i = f.At(i).Mate + 1
		}
	}
	return i
}

// isScalarName reports whether token i is a plain $name: no element, method name or operand of a cast.
func isScalarName(f *lexer.File, i int) bool {
	text := f.Text(i)
	if f.At(i).Kind != lexer.Variable || text[0] != '$' || len(text) < 2 || text[1] == '#' {
		return false
	}
	name := bareName(text)
	return name != "" && name != "_" && isNameByte(name[0]) && f.At(i-1).Kind != lexer.Cast && !f.Is(i-1, "->") && !f.Is(i+1, "[", "{", "->")
}
