package output

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

func word(random *rand.Rand, letters string, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = letters[random.IntN(len(letters))]
	}
	return string(b)
}

func naiveMask(text string, secrets []string) string {
	var out strings.Builder
	end := 0
	for i := range len(text) {
		reach := i
		for _, secret := range secrets {
			if strings.HasPrefix(text[i:], secret) {
				reach = max(reach, i+len(secret))
			}
		}
		if i >= end && reach > i {
			out.WriteString(Mask)
		} else if i >= end {
			out.WriteByte(text[i])
		}
		end = max(end, reach)
	}
	return out.String()
}

func TestMaskingAgreesWithANaiveVersionHoweverItIsRead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1500 {
		secrets := make([]string, 1+random.IntN(4))
		for i := range secrets {
			secrets[i] = word(random, "abA", 1+random.IntN(6))
		}
		text := word(random, "abA/", random.IntN(700))
		masker := NewMasker(secrets...)
		if got, want := masker.String(text), naiveMask(text, secrets); got != want {
			t.Fatalf("%q in %q:\n got %q\nwant %q", secrets, text, got, want)
		}
		joined := Join(NewNormaliser("/"+word(random, "ab/", 3), "<1>", "/a", "<2>"), masker)
		for _, wrap := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
			got, err := io.ReadAll(joined.Reader(wrap(strings.NewReader(text))))
			if err != nil || string(got) != joined.String(text) {
				t.Fatalf("%q in %q: the stream gave %q, %v", secrets, text, got, err)
			}
			for _, secret := range secrets {
				if strings.Contains(string(got), secret) {
					t.Fatalf("%q survives in %q", secret, got)
				}
			}
		}
	}
}

func TestSpellingsOfASecret(t *testing.T) {
	masker := NewMasker(`it's "é"/<a>&$b`, "first line\nsecond line\n}\n", "", " ")
	for _, spelling := range []string{
		`it's "é"/<a>&$b`,
		`it's \"é\"/<a>&$b`,
		`it's \"\u00e9\"/<a>&$b`,
		`it's \"\u00e9\"\/<a>&$b`,
		`it's \"é\"/\u003ca\u003e\u0026$b`,
		`it\'s "é"/<a>&$b`,
		`it'\''s "é"/<a>&$b`,
		`it'"'"'s "é"/<a>&$b`,
		`it's \"é\"/<a>&\$b`,
		`it\'s\ \"é\"/\<a\>\&\$b`,
		`it%27s+%22%C3%A9%22%2F%3Ca%3E%26%24b`,
		`it%27s%20%22%C3%A9%22/%3Ca%3E%26%24b`,
		`it's%20%22%C3%A9%22%2F%3Ca%3E%26%24b`,
		"first line\nsecond line\n}", `first line\nsecond line\n}`, "second line",
	} {
		if got := masker.String("{ " + spelling + " }"); got != "{ *** }" {
			t.Errorf("%s became %s", spelling, got)
		}
	}
}

func TestNormalising(t *testing.T) {
	paths := NewNormaliser("/app", "$ROOT", "/app/box1", "$BOX", "/é", "/live/é", "/h", "/home/hunter2")
	joined := Join(paths, NewMasker("1", "/app/key", "box1/tail", "hunter2"))
	for text, want := range map[string]string{
		"/app/x /apple /app":                            "$ROOT/x /apple $ROOT",
		`/var/log/app/x -o/app "a/b\n/app" file:///app`: `/var/log/app/x -o$ROOT "a/b\n$ROOT" file://$ROOT`,
		"/backup/app/box1":                              "/backup$BOX",
		"/app/box1/f":                                   "$BOX/f",
		"/app/key":                                      "***",
		"/app/box1/tail!":                               "$BOX***!",
		"/h/f":                                          "/home/***/f",
		`"/\u00e9" "\/app\/"`:                           `"/live/\u00e9" "$ROOT\/"`,
	} {
		if got := joined.String(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
		if got, _ := io.ReadAll(joined.Reader(iotest.OneByteReader(strings.NewReader(text)))); string(got) != want {
			t.Errorf("%s was read as %s, want %s", text, got, want)
		}
	}
}

func TestAFailedReadFreesNoHalfOfASecret(t *testing.T) {
	src := io.MultiReader(strings.NewReader("some text, then QRST"), iotest.ErrReader(io.ErrClosedPipe))
	if got, err := io.ReadAll(NewMasker("QRSTUV").Reader(src)); err == nil || strings.Contains(string(got), "Q") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestExcerptMasksBeforeItCuts(t *testing.T) {
	const secret = "QQQQQQQQ"
	for shift := range 12 {
		edge := strings.Repeat("é", excerptSize/2-6) + strings.Repeat("x", shift)
		text := edge + secret + strings.Repeat("é", chunkSize) + secret + edge
		got, err := Excerpt(strings.NewReader(text), NewMasker(secret))
		if err != nil || strings.Contains(got, "Q") || !utf8.ValidString(got) {
			t.Fatalf("shift %d: part of the secret or of a letter is left: %v", shift, err)
		}
		parts := strings.Split(got, "\n")
		left := len(text) - 2*(len(secret)-len(Mask)) - len(parts[0]) - len(parts[2])
		if parts[1] != fmt.Sprintf("[... %d bytes left out ...]", left) || len(parts[0]) < excerptSize-1 || len(parts[2]) < excerptSize-1 {
			t.Errorf("shift %d: %d bytes, %s, %d bytes", shift, len(parts[0]), parts[1], len(parts[2]))
		}
	}
	for _, size := range []int{0, 2, 2 * excerptSize} {
		text := strings.Repeat("x", size)
		if got, _ := Excerpt(strings.NewReader(text), nil); got != text {
			t.Errorf("%d bytes were cut", size)
		}
	}
}

func TestDigestIsOfTheReplacedText(t *testing.T) {
	for _, n := range []int{0, 1, chunkSize} {
		want := strings.Repeat("$BOX\n", n)
		size, sum, err := Digest(strings.NewReader(strings.Repeat("/tmp/box7\n", n)), NewNormaliser("/tmp/box7", "$BOX"))
		if err != nil || size != int64(len(want)) || sum != fmt.Sprintf("%x", sha256.Sum256([]byte(want))) {
			t.Errorf("%d lines: %d, %s, %v", n, size, sum, err)
		}
	}
}
