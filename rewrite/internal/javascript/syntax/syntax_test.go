package syntax

import (
	"slices"
	"strings"
	"testing"
)

// In each case « and » enclose the values that X is given.
var valueCases = map[bool][]string{
	false: {
		"X = «a\n(b)\n[c]\n`d`\n+ e»\nf()",
		"X = «a»\n++b",
		"X = «a ? b : c», Y = d",
		"y = a ? X = «b» : X = «c»",
		"X = Y = «1»; Y = X = «2»",
		"for (var X = «a»; X < b; X = «(c in d)»);",
		"if (a) /X = 1/.test(b); a++ / 2; X = «1 / 2»; ({}) / 2; X = «3 / 4»",
		"function f() {} /X = 1/; `${X = «`}`»} X = 2`",
		"X = () => 1; X = function () {}; X = class {}; X = «function () {}()»",
		"class A { static X = «1»\n static async *X() {}\n get\n Y() {}\n 'X' = «2»; static { this.X = «3» } }",
		"a = { X: 1, get X() {}, set: 2 }; module.exports = { X: «3», b: { X: 4 } }",
		"export default { X: «1» }; import { X as Y } from 'X = 1' with { type: 'json' }",
		"X == 1; X => 1; X >= 1; x-->0; \\u0058 = «0644»",
		"await using X = «await a»; let\nX = «yield b»",
	},
	true: {
		"const X: Map<A, B<C>>= «f<A, B>(c)», Y = a < b, Z = c > d",
		"const X = «a as B<C, D>», Y = 1",
		"const X = «<T>a!»\ntype X = 'a'\ndeclare const X = 'b'\ninterface I { X: 1 }",
		"let f: <X = 1>(a: X) => X extends [infer U extends string] ? `${U}` : never; X = «1»",
		"X = «a ? (b) : c => d»; X = «a ? (b): c => d : e»",
		"namespace N { export const X = «1» } declare module 'm' { const X = 2 }",
		"class A<X = 1> extends B<X> { @d() private X!: T; readonly X?: T = «1»; constructor(public X: T = «2») {} }",
		"function f(a): asserts a is T\nfunction f(this: T, X = «1»): { a: 1 } { return a }",
	},
}

func TestWhereValuesEnd(t *testing.T) {
	for typed, cases := range valueCases {
		for _, want := range cases {
			src := strings.NewReplacer("«", "", "»", "").Replace(want)
			file, err := Scan([]byte(src), typed)
			if err != nil {
				t.Errorf("%s: %v", src, err)
				continue
			}
			got := src
			for _, a := range slices.Backward(file.Assignments) {
				if a.Name == "X" {
					got = got[:a.Value.Start] + "«" + got[a.Value.Start:a.Value.End] + "»" + got[a.Value.End:]
				}
			}
			if got != want {
				t.Errorf("\n got %s\nwant %s", got, want)
			}
		}
	}
}

func TestLiterals(t *testing.T) {
	const src = `"directive"; import a from "imported"; let b: "type" = tag` + "`tagged`" + `
		f('\x2f\u00e9\u{1F600}\ud83d\ude00\57\n\q\` + "\r\n', `head${'inner'}tail`, { 'key': 1 })"
	file, err := Scan([]byte(src), true)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, l := range file.Literals {
		got = append(got, l.Text)
	}
	if want := []string{"/é😀😀/\nq", "head", "inner", "key"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestErrors(t *testing.T) {
	for _, src := range []string{
		"a b", "f(", "}", "'a", "`a", "`${a", "/* a", "x = /a", "x = <b>c</b>", "let x: T",
		strings.Repeat("(", 1e5), strings.Repeat("export ", 1e5), strings.Repeat("[a = (b = ", 300) + strings.Repeat(")] = c", 300),
	} {
		if _, err := Scan([]byte(src), false); err == nil {
			t.Errorf("%.40q was accepted", src)
		}
	}
}

func FuzzScan(f *testing.F) {
	for typed, cases := range valueCases {
		for _, c := range cases {
			f.Add(strings.NewReplacer("«", "", "»", "").Replace(c), typed)
		}
	}
	f.Fuzz(func(t *testing.T, src string, typed bool) {
		file, err := Scan([]byte(src), typed)
		if err != nil {
			return
		}
		var spans []Span
		for _, a := range file.Assignments {
			spans = append(spans, a.Target, a.Value)
		}
		for _, l := range file.Literals {
			spans = append(spans, l.Span)
		}
		for _, s := range spans {
			if s.Start < 0 || s.End < s.Start || s.End > file.End || file.End > len(src) {
				t.Fatalf("%+v lies outside the code, which ends at %d", s, file.End)
			}
		}
	})
}
