package lexer

import (
	"strings"
	"testing"
)

// examples pairs sources with their tokens, each followed by a middle dot.
var examples = [][2]string{
	{`$a / 2 / $b`, `$a·/·2·/·$b·`},
	{`split /'/, $x`, `split·/'/·,·$x·`},
	{`shift // 1`, `shift·//·1·`},
	{`if (1) {} /'/`, `if·(·1·)·{·}·/'/·`},
	{`$h{s} / $h{ y }`, `$h·{·s·}·/·$h·{·y·}·`},
	{`y => -s $f, $o->s`, `y·=>·-s·$f·,·$o·->·s·`},
	{`$#a, $#{$r}, $', $", $$, $$r, ${^X}`, `$#a·,·$#·{·$r·}·,·$'·,·$"·,·$$·,·$·$r·,·${^X}·`},
	{"s{a} # c\n {b}ge; q #c\n(x)", "s{a} # c\n {b}ge·;·q #c\n(x)·"},
	{"f(<<A, <<~'B');\n(\nA\n  '\n  B\n1", "f·(·<<A·,·<<~'B'·)·;·1·"},
	{"s/a/<<A/e;\n'\nA\n1", "s/a/<<A/e·;·1·"},
	{"1 <<2; $x < $y; <$f>", "1·<<·2·;·$x·<·$y·;·<$f>·"},
	{"sub f ($;$) :a(') {}", "sub·f·($;$)·:·a(')·{·}·"},
	{"sub ($x, $) {}", "sub·(·$x·,·$·)·{·}·"},
	{"$a %$b; %$b; $r->@*", "$a·%·$b·;·%·$b·;·$r·->·@*·"},
	{"1;\n=head1 '\n=cut\n2\n__END__\n'", "1·;·2·"},
	{"format =\n'\n.\n1", "format =\n'\n.·1·"},
	{"\xef\xbb\xbf'-'x3 .1..2", "'-'·x·3·.·1·..·2·"},
	{"#!/bin/sh\nexec perl -x '\n#!perl\n1", "1·"},
}

func TestScan(t *testing.T) {
	for _, example := range examples {
		f, err := Scan([]byte(example[0]))
		if err != nil {
			t.Errorf("%q: %v", example[0], err)
			continue
		}
		var got strings.Builder
		for i := range f.Tokens {
			got.WriteString(f.Text(i) + "·")
		}
		if got.String() != example[1] {
			t.Errorf("got %q, want %q", got.String(), example[1])
		}
	}
}

// Tokens lie in order within the source, and brackets pair up.
func FuzzScan(f *testing.F) {
	for _, example := range examples {
		f.Add([]byte(example[0]))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		file, err := Scan(src)
		if err != nil {
			return
		}
		end := 0
		for i, token := range file.Tokens {
			if token.Start < end || token.End <= token.Start || token.End > len(src) || token.Body.End < token.Body.Start || token.Body.End > len(src) {
				t.Fatalf("token %d is misplaced: %+v", i, token)
			}
			if bracket := token.Kind == Open || token.Kind == Close; bracket && file.At(token.Mate).Mate != i {
				t.Fatalf("token %d has no mate: %+v", i, token)
			}
			end = token.End
		}
	})
}
