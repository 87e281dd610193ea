package perl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/legate-ci/legate/rewrite/internal/lang"
	"github.com/legate-ci/legate/rewrite/internal/perl/lexer"
)

// variable looks at what is done to the variable at token i.
func (f *finder) variable(i int) {
	name := bareName(f.Text(i))
	if f.Text(i)[0] == '*' && f.Is(i+1, "=") {
		if _, ok := f.rt.Lookup(name); ok && !f.isOtherReference(i+2) {
			f.refuse(f.At(i).Start, name, fmt.Sprintf("*%s makes $%[1]s an alias; assign to $%[1]s instead", name))
		}
	}
	if !isScalarName(f.File, i) {
		return
	}
	first := declaredFrom(f.File, i)
	next := afterAttributes(f.File, i, first < i)
	var rewrite func(target int)
	switch {
	case f.Is(first-1, "for", "foreach") && f.Is(next, "(") && f.Is(f.At(next).Mate+1, "{"):
		rewrite = func(target int) { f.loop(i, target, inside(f.File, next)) }
	case f.Is(f.At(i).Parent-1, "my") && f.Is(f.At(i).Parent-2, "for", "foreach"):
		rewrite = func(int) {
			f.refuse(f.At(i).Start, name, "it is one of a loop's several variables; loop over another name, and assign it in the body")
		}
	case f.Is(next, "="):
		rewrite = func(target int) { f.assignment(i, target, run{first, next}) }
	case f.updates(next):
		rewrite = func(target int) { f.update(i, target, run{first, next}) }
	case f.Is(next, ",", "=>") && readonlyCall(f.File, first) >= 0:
		rewrite = func(target int) { f.readonly(i, target, readonlyCall(f.File, first), next+1) }
	case f.Is(first-1, "(", ",", ":", "?") && f.assignedList(i) >= 0:
		rewrite = func(target int) { f.listAssignment(i, target, f.assignedList(i)) }
	default:
		return
	}
	if target, ok := f.bind(name); ok {
		rewrite(target)
	}
}

// isOtherReference reports whether token i starts a reference to code, an array or a hash: one that leaves a glob's scalar alone.
func (f *finder) isOtherReference(i int) bool {
	return f.Is(i, "sub", "[", "{") || f.Is(i, `\`) && strings.IndexAny(f.Text(i+1), "&@%") == 0
}

// updates reports whether the operator at token i changes its left side in a way that may yield a path.
func (f *finder) updates(i int) bool {
	if !f.Is(i, "=~") {
		return f.Is(i, "||=", "//=", "&&=", ".=")
	}
	t := f.At(i + 1)
	return t.Kind == lexer.Pattern && strings.IndexByte("sty", f.Source[t.Start]) >= 0 &&
		!slices.Contains(f.Source[t.Body.End+1:t.End], 'r')
}

// assignment rewrites "left = value".
func (f *finder) assignment(i, target int, left run) {
	end, sure := operandEnd(f.File, left.end+1)
	whole := f.Is(left.first-1, "(") && f.At(left.first-1).Mate == end
	switch {
	case whole && f.updates(end+1): // (my $x = $0) =~ s/pl$/state/ holds the path only afterwards
		f.wrap(left.first-1, end+1, f.site(i, "slot", f.bindingKind(target, left.end+1, end), target), ")")
	case !sure && f.Is(left.first, "state", "field"):
		f.refuseOpenCall(i)
	case !sure:
		f.wrap(left.first, left.end, f.site(i, "slot", f.bindingKind(target, left.end+1, end), target), ")")
	default:
		if whole = whole && f.Is(left.first-2, "while") || f.Is(left.first-1, "while") && endsExpression(f.File, end); whole && f.iterates(run{left.end + 1, end}) {
			f.wrap(left.first, end, "defined(", ")") // Perl adds this test only while it can see the iterator
		}
		f.redirect(i, target, left.end+1, end, "one")
	}
}

func (f *finder) iterates(value run) bool {
	return f.Is(value.first, "readdir", "readline", "glob", "each") || value.end == value.first+1 && f.Text(value.first)[0] == '<'
}

func (f *finder) refuseOpenCall(i int) {
	f.refuse(f.At(i).Start, bareName(f.Text(i)), "the end of the assigned value depends on a function's prototype; put parentheses around its arguments")
}

// update rewrites "left .= value" and the like.
func (f *finder) update(i, target int, left run) {
	switch {
	case f.Is(left.first, "state", "field"):
		f.refuse(f.At(i).Start, bareName(f.Text(i)), "a state variable or field is declared and updated at once; declare it with =")
	case f.Is(left.end, "||=", "//="):
		end, _ := operandEnd(f.File, left.end+1)
		if end == left.end+2 {
			f.bound[left.end+1] = target
		}
		f.wrap(left.first, left.end, f.site(i, "fallback", f.bindingKind(target, left.end+1, end), target), ")")
	default:
		f.wrap(left.first, left.end, f.site(i, "slot", lang.Rebinding, target), ")")
	}
}

func (f *finder) loop(i, target int, list run) {
	if list.end > list.first {
		f.wrap(list.first, list.end, "@{"+f.site(i, "every", f.bindingKind(target, list.first, list.end), target), ")}")
	}
}

// assignedList returns the opening parenthesis of the list around token i that is being assigned to, or -1.
func (f *finder) assignedList(i int) int {
	if !f.Is(i+1, ",", ")", ":") {
		return -1
	}
	for open := f.At(i).Parent; f.Is(open, "("); open = f.At(open).Parent {
		before := f.At(open - 1)
		called := before.Kind == lexer.Key && !f.Is(open-2, "sub") || before.Kind == lexer.Variable || f.Is(open-1, "->") ||
			before.Kind == lexer.Close && before.Brace == lexer.Subscript ||
			before.Kind == lexer.Word && slices.Contains([]lexer.Class{lexer.Unknown, lexer.Unary, lexer.List}, lexer.Classify(f.Text(open-1))) && !f.Is(open-1, "return", "not")
		if called {
			break
		}
		if f.Is(afterAttributes(f.File, f.At(open).Mate, isDeclarer(f.File, open-1)), "=") {
			return open
		}
	}
	return -1
}

// listAssignment rewrites "(..., $x, ...) = values", whose list opens at token open.
func (f *finder) listAssignment(i, target, open int) {
	elements := items(f.File, inside(f.File, open))
	position := slices.Index(elements, run{declaredFrom(f.File, i), i + 1})
	scalars := slices.IndexFunc(elements, func(r run) bool { return !f.takesOne(r) })
	if position < 0 || scalars >= 0 && scalars < position {
		f.refuse(f.At(i).Start, bareName(f.Text(i)), "its place in the assigned list cannot be counted; assign it in a statement of its own")
		return
	}
	first := 1 + afterAttributes(f.File, f.At(open).Mate, isDeclarer(f.File, open-1))
	end, sure := operandEnd(f.File, first)
	if !sure {
		f.refuseOpenCall(i)
		return
	}
	f.redirect(i, target, first, end, "nth", position)
	innermost := !slices.ContainsFunc(elements[position+1:], func(r run) bool {
		_, ok := f.rt.Lookup(bareName(f.Text(r.end - 1)))
		return ok && isScalarName(f.File, r.end-1)
	})
	if scalars < 0 && innermost {
		f.limitSplit(run{first, end}, len(elements)+1)
	}
}

// takesOne reports whether an element of an assigned list takes exactly one value.
func (f *finder) takesOne(r run) bool {
	if isDeclarer(f.File, r.first) {
		r.first++
	}
	for i := r.first; i < r.end; i++ {
		if f.Is(i, "?") || f.Is(i-1, "->") && strings.ContainsAny(f.Text(i)[:1], "@%") {
			return false
		}
		i = max(i, f.At(i).Mate)
	}
	return f.Is(r.first, "undef") || strings.HasPrefix(f.Text(r.first), "$")
}

// limitSplit spells out the limit that Perl gives a split which is assigned straight to a list: it keeps empty fields.
func (f *finder) limitSplit(value run, limit int) {
	if !f.Is(value.first, "split") || f.Is(value.first+1, "(") && f.At(value.first+1).Mate != value.end-1 {
		return
	}
	args := arguments(f.File, value.first)
	if len(args) == 0 || len(args) > 2 {
		return
	}
	last := args[len(args)-1]
	if end, sure := operandEnd(f.File, last.first); !sure || end != last.end || f.At(last.first).Kind == lexer.Word && !f.Is(last.first+1, "(") && last.end > last.first+1 {
		return // a function in the last argument might take the limit for its own
	}
	text := fmt.Sprintf(", %d", limit)
	if len(args) == 1 {
		text = ", $_" + text
	}
	f.wrap(last.first, last.end, "", text)
}

// readonlyCall returns the token that names Readonly or const, if token first begins its arguments, or -1.
func readonlyCall(f *lexer.File, first int) int {
	if f.Is(first-1, `\`) {
		first--
	}
	call := callee(f, first)
	if f.Is(call, "Readonly", "Readonly::Readonly", "Readonly::Scalar", "Readonly::Scalar1", "const", "Const::Fast::const") {
		return call
	}
	return -1
}

func (f *finder) readonly(i, target, call, first int) {
	end := listEnd(f.File, first)
	if f.Is(end-1, ",") {
		end--
	}
	if strings.Contains(f.Text(call), "Scalar") {
		f.redirect(i, target, first, end, "one")
	} else {
		f.redirect(i, target, first, end, "only")
	}
}
