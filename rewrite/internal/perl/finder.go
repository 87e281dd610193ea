package perl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/legate-ci/legate/rewrite/internal/lang"
	"github.com/legate-ci/legate/rewrite/internal/perl/lexer"
)

// shimPackage stands for the shim's package, which is named after the sandbox's marker.
const shimPackage = "LEGATE"

// A finder gathers the sites of one file. Its methods speak of tokens by their index.
type finder struct {
	*lexer.File
	lang.Result
	rt         *lang.Runtime
	insertions []insertion
	// bound holds, for each string that is the whole right side of a binding, that binding's target.
	bound map[int]int
}

// An insertion is one half of a wrapper. Of those at one offset, the lowest rank goes first.
type insertion struct {
	offset, rank int
	text         string
}

func findSites(file *lexer.File, rt *lang.Runtime) *finder {
	f := &finder{File: file, rt: rt, bound: map[int]int{}}
	for i, t := range f.Tokens {
		switch t.Kind {
		case lexer.Variable:
			f.variable(i)
		case lexer.Word:
			f.declaration(i)
		case lexer.String, lexer.Words:
			f.literal(i)
		}
		f.hiddenCode(i)
	}
	slices.SortStableFunc(f.insertions, func(a, b insertion) int { return cmp.Or(a.offset-b.offset, a.rank-b.rank) })
	return f
}

// bind notes that the file binds name, and returns the target of that name if there is one.
func (f *finder) bind(name string) (target int, ok bool) {
	f.Names = append(f.Names, name)
	return f.rt.Lookup(name)
}

// site records a site at token i, and returns the start of a call of the shim's function for it.
func (f *finder) site(i int, function string, kind lang.Kind, target int) string {
	f.Sites = append(f.Sites, lang.Site{Target: target, Line: f.Line(f.At(i).Start), Kind: kind})
	return fmt.Sprintf("%s::%s('%c%d', ", shimPackage, function, kind, target)
}

// wrap puts text around the tokens from first up to end. A wrapper must be added before those inside it.
func (f *finder) wrap(first, end int, before, after string) {
	start := f.At(first).Start
	if first > 0 && f.At(first-1).End == start && !f.Is(first-1, "(", "[", "{", "=", "=>", ",") {
		before = " " + before
	}
	rank := len(f.insertions) + 1
	f.insertions = append(f.insertions, insertion{start, rank, before}, insertion{f.At(end - 1).End, -rank, after})
}

// redirect passes the tokens from first up to end, the value that token i binds, through the shim's function.
func (f *finder) redirect(i, target, first, end int, function string, arguments ...int) {
	if end <= first {
		return
	}
	if end == first+1 && f.At(first).Kind == lexer.String {
		f.bound[first] = target
	}
	call := f.site(i, function, f.bindingKind(target, first, end), target)
	for _, argument := range arguments {
		call += fmt.Sprintf("%d, ", argument)
	}
	if function == "one" {
		f.wrap(first, end, call+"scalar(", "))")
	} else {
		f.wrap(first, end, call, ")")
	}
}

func (f *finder) bindingKind(target, first, end int) lang.Kind {
	name := f.rt.Targets[target].Name
	for i := first; i < end; i++ {
		t := f.At(i)
		if (t.Kind == lexer.Variable || t.Kind == lexer.Word) && bareName(f.Text(i)) == name || t.Interpolates && mentions(f.Body(i), name) != nil {
			return lang.Rebinding
		}
	}
	return lang.Binding
}

func (f *finder) refuse(offset int, name, message string) {
	f.Problems = append(f.Problems, lang.Problem{Reason: lang.Unrewritable, Line: f.Line(offset), Name: name, Message: message})
}

// bareName strips a variable or subroutine of its sigil, braces and package.
func bareName(text string) string {
	text = strings.Trim(text, "$*{} \t\r\n")
	return text[strings.LastIndexAny(text, ":'")+1:]
}

// hiddenCode refuses an assignment in code that token i carries as text.
func (f *finder) hiddenCode(i int) {
	t := f.At(i)
	code, where := t.Body, "inside a string or pattern"
	switch body := string(f.Body(i)); {
	case f.Is(i, "SelfLoader", "AutoLoader") && f.Is(i-1, "use", "require"):
		code, where = f.Data, "in code that is loaded from after the end of the program"
	case body == "":
		return
	case t.Evaluates, f.Is(i-1, "eval"), f.Is(i-1, "(") && f.Is(i-2, "eval"):
		// In a string that interpolates, only \$X is still a variable when the code runs.
	case t.Interpolates && strings.Contains(body, "@{["):
		code.Start += strings.Index(body, "@{[")
		code.End = max(code.Start, t.Body.Start+strings.LastIndex(body, "]}"))
	default:
		return
	}
	escaped := t.Interpolates && !t.Evaluates && code == t.Body
	text := f.Source[code.Start:code.End]
	for _, target := range f.rt.Targets {
		for _, at := range mentions(text, target.Name) {
			if escaped && (at.Start == 0 || text[at.Start-1] != '\\') || !startsAssignment(string(text[at.End:])) {
				continue
			}
			f.refuse(code.Start+at.Start, target.Name, "$"+target.Name+" is assigned "+where+"; move the assignment into ordinary code")
		}
	}
}

// mentions returns the places in text that spell the scalar name, as $name, ${name or $Package::name.
func mentions(text []byte, name string) (places []lexer.Span) {
	for i, c := range text {
		if c != '$' {
			continue
		}
		end := i + 1
		if end < len(text) && text[end] == '{' {
			end++
		}
		for end < len(text) && (isNameByte(text[end]) || text[end] == ':') {
			end++
		}
		if bareName(strings.TrimRight(string(text[i:end]), ":")) == name {
			places = append(places, lexer.Span{Start: i, End: end})
		}
	}
	return places
}

func startsAssignment(text string) bool {
	rest, ok := strings.CutPrefix(strings.TrimLeft(text, " \t\r\n)}|&/."), "=")
	return ok && !strings.ContainsAny(rest[:min(1, len(rest))], "=~>")
}

func isNameByte(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
