package javascript

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/legate-ci/legate/rewrite/internal/javascript/syntax"
	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// A wrap is text to put around a span. No opening starts with a bracket where a
// statement can, since that would join it to a line with no semicolon.
type wrap struct {
	syntax.Span
	opening, closing string
}

// edits renders the sites for one sandbox.
func (f *file) edits(sites []site, rt *lang.Runtime) []lang.Edit {
	var wraps []wrap
	var edits, declarators []lang.Edit
	for _, s := range sites {
		call := fmt.Sprintf(`%s("%c%d", `, rt.Marker, s.Kind, s.Target)
		switch a, l := s.assignment, s.literal; {
		case a != nil && a.Form == syntax.Bound:
			// {X: temporary} = value, X = call(temporary)
			temporary := fmt.Sprintf("%s_%d", rt.Marker, a.Target.Start)
			name := string(f.text(a.Target))
			edits = append(edits, lang.Edit{Start: a.Target.Start, End: a.Target.End, Text: f.key(a) + temporary})
			declarators = append(declarators, insert(a.Value.End, ", "+name+" = "+call+temporary+")"))
		case a != nil:
			wraps = append(wraps, f.wrapAssignment(a, call, rt.Marker))
		case l.Role == syntax.Member:
			edits = append(edits, lang.Edit{Start: l.Start, End: l.End, Text: escape(rt.Redirect(s.Target, l.Text, "/", ""))})
		case l.Role == syntax.Head:
			wraps = append(wraps, wrap{l.Span, "${" + call + "`", "`)}"})
		case l.Role == syntax.Key:
			wraps = append(wraps, wrap{l.Span, "[" + call, ")]"})
		default:
			wraps = append(wraps, wrap{l.Span, call, ")"})
		}
	}

	// Insertions at one offset keep this order: outer openings first, inner closings first.
	slices.SortStableFunc(wraps, func(a, b wrap) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	for _, w := range slices.Backward(wraps) {
		edits = append(edits, insert(w.End, w.closing))
	}
	edits = append(edits, declarators...)
	for _, end := range f.Unterminated {
		if slices.ContainsFunc(edits, func(e lang.Edit) bool { return e.Start == end }) {
			edits = append(edits, insert(end, ";"))
		}
	}
	for _, w := range wraps {
		if w.Start > 0 && 'a' <= f.Data[w.Start-1] && f.Data[w.Start-1] <= 'z' { // return"/path"
			w.opening = " " + w.opening
		}
		edits = append(edits, insert(w.Start, w.opening))
	}
	return append(edits, insert(f.End, f.shimFunction(rt)))
}

func insert(offset int, text string) lang.Edit {
	return lang.Edit{Start: offset, End: offset, Text: text}
}

func (f *file) wrapAssignment(a *syntax.Assignment, call, marker string) wrap {
	switch a.Form {
	case syntax.Compound:
		return wrap{a.Value, string(f.text(a.Target)) + " = " + call, ")"}
	case syntax.Unpacked:
		// A setter stands in for the target, and the arrow keeps its `this`.
		value := marker + "_value"
		return wrap{a.Target, f.key(a) + "{to: " + value + " => ", " = " + call + value + "), set from(v) { this.to(v) }}.from"}
	default:
		return wrap{a.Value, call, ")"}
	}
}

// key spells out the key of a shorthand property, whose target is to change.
func (f *file) key(a *syntax.Assignment) string {
	if !a.Shorthand {
		return ""
	}
	return string(f.text(a.Target)) + ": "
}

// shimFunction declares the function that sites call. Declarations are hoisted,
// so it can follow the last token, where it disturbs neither the #! line nor a
// directive. It takes globals from globalThis, as the file may have its own.
func (f *file) shimFunction(rt *lang.Runtime) string {
	imports, signature, global := "", "(site, value)", "globalThis"
	if f.typed {
		signature, global = "<T>(site: string, value: T): T", "(globalThis as any)"
	}
	require := `(process.getBuiltinModule?.("module").createRequire("/") ?? require)`
	if f.module() && !f.typed { // TypeScript may yet become CommonJS, where imports are not hoisted
		imports = `import { createRequire as ` + rt.Marker + `_require } from "module"; `
		require = rt.Marker + `_require("/")`
	}
	return fmt.Sprintf(`; %sfunction %s%s { const { process, console } = %s; try { return %s("%s")(site, value) }`+
		` catch (error) { console.error("legate: " + error); process.reallyExit(%d); throw error } }`,
		imports, rt.Marker, signature, global, require, escape(path.Join(rt.Home, shimFile)), lang.ExitLost)
}

// escape spells text in ASCII, fit to stand between any kind of quotes.
func escape(text string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if r := rune(unit); r < ' ' || r > '~' || strings.ContainsRune("\\\"'`$", r) {
			fmt.Fprintf(&b, `\u%04x`, unit)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
