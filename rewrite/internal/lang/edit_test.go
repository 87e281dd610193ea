package lang

import "testing"

func TestApply(t *testing.T) {
	out, err := Apply([]byte("abcd"), []Edit{{1, 3, "X"}, {3, 3, ")"}, {1, 1, "f("}, {1, 1, "g("}, {3, 3, ")"}})
	if string(out) != "af(g(X))d" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
	for _, edits := range [][]Edit{{{0, 2, ""}, {1, 1, ""}}, {{3, 5, ""}}, {{2, 1, ""}}, {{-1, 0, ""}}} {
		if out, err := Apply([]byte("abcd"), edits); err == nil {
			t.Errorf("%v gave %q", edits, out)
		}
	}
}
