package compare

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/legate-ci/legate/gate/internal/output"
)

// patch applies a diff, and checks its line numbers on the way.
func patch(t *testing.T, old []string, diff string) (patched []string) {
	next := 0
	for _, line := range slices.Collect(strings.Lines(diff))[2:] {
		switch line[0] {
		case '@':
			var from, to int
			ranges := strings.Fields(line)
			_, _ = fmt.Sscanf(ranges[1], "-%d", &from)
			_, _ = fmt.Sscanf(ranges[2], "+%d", &to)
			patched, next = append(patched, old[next:from-1]...), from-1
			if len(patched) != to-1 {
				t.Fatalf("wrong start in %s", line)
			}
		case '+':
			patched = append(patched, line[1:])
		default:
			if old[next] != line[1:] {
				t.Fatalf("line %d is not %q", next+1, line)
			}
			if next++; line[0] == ' ' {
				patched = append(patched, line[1:])
			}
		}
	}
	return append(patched, old[next:]...)
}

func TestDiffsApply(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 200 {
		var a, b []string
		size := 60
		if round == 0 {
			size = 30000 // beyond one window
		}
		for i := range size {
			line := fmt.Sprintf("line %d\n", i)
			if random.IntN(size/6) > 0 {
				a = append(a, line)
			}
			if random.IntN(size/6) > 0 {
				b = append(b, line)
			}
		}
		diff := TextDiff("a", "b", []byte(strings.Join(a, "")), []byte(strings.Join(b, "")), nil)
		if !slices.Equal(patch(t, a, diff), b) {
			t.Fatalf("does not apply:\n%s", diff)
		}
	}
}

func TestFirstMismatchAgreesWithANaiveVersion(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	text := strings.Repeat("0123456\n", 3*chunkSize/8)
	for _, at := range append(random.Perm(len(text))[:40], 0, 511, 512, 513, 2560, len(text)-1) {
		for _, other := range []string{text[:at], text[:at] + "!" + text[at+1:]} {
			m, err := FirstMismatch(iotest.HalfReader(strings.NewReader(text)), iotest.DataErrReader(strings.NewReader(other)))
			if err != nil || m == nil || m.offset != int64(at) {
				t.Fatalf("at %d: %v, %v", at, m != nil, err)
			}
			if want := fmt.Sprintf("@@ -%d,", max(at/8+1-contextLines, 1)); !strings.Contains(m.Diff("a", "b"), want) {
				t.Fatalf("at %d: no %s in\n%s", at, want, m.Diff("a", "b"))
			}
		}
		if m, err := FirstMismatch(strings.NewReader(text[:at]), iotest.DataErrReader(strings.NewReader(text[:at]))); m != nil || err != nil {
			t.Fatalf("%d equal bytes differ: %v", at, err)
		}
	}
	if _, err := FirstMismatch(strings.NewReader(""), iotest.ErrReader(io.ErrUnexpectedEOF)); err == nil {
		t.Error("a failed read counted as the end")
	}
}

func TestDiffsShowWhatIsHardToSee(t *testing.T) {
	wide := strings.Repeat("é", 5000)
	for _, c := range [][3]string{
		{"a\n", "a", "-a\n+a\n\\ No newline at end of file\n"},
		{"a\n", "a \t\r\n", "+a·\\t\\r\n"},
		{wide + "1" + wide, wide + "2" + wide, "é2é"},
		{strings.Repeat("a\n", 500), strings.Repeat("b\n", 500), "+b\n[... 940 lines of the diff left out ...]"},
		{"ab\x00", "ac\x00", "binary content differs, first at byte 2"},
	} {
		m, _ := FirstMismatch(strings.NewReader(c[0]), strings.NewReader(c[1]))
		if diff := m.Diff("a", "b"); !strings.Contains(diff, c[2]) || len(diff) > 1000 {
			t.Errorf("no %q in\n%s", c[2], diff)
		}
	}
	masker := output.NewMasker("QQQQ", "ZZZZ")
	for pair, want := range map[[2]string]string{
		{"a", "a"}:           "",
		{"QQQQ", "ZZZZ"}:     "--- a\n+++ b\n" + onlySecrets,
		{"", "key = QQQQ\n"}: "--- a\n+++ b\n@@ -0,0 +1 @@\n+key = ***\n",
	} {
		if got := TextDiff("a", "b", []byte(pair[0]), []byte(pair[1]), masker); got != want {
			t.Errorf("%q gave\n%s", pair, got)
		}
	}
}
