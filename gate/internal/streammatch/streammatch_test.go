package streammatch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"
)

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func randomPattern(random *rand.Rand, depth int) string {
	var pattern string
	for range 1 + random.IntN(4) {
		if depth > 0 && random.IntN(4) == 0 {
			inner := randomPattern(random, depth-1)
			if random.IntN(2) == 0 {
				inner += "|" + randomPattern(random, depth-1)
			}
			pattern += pick(random, "(", "(?:", "(?i:", "(?s:", "(?m:") + inner + ")"
		} else {
			pattern += pick(random, "a", "b", "ab", "ba ", "k", "é", "日", "1", " ", `\n`, `\x{fffd}`,
				".", `\s`, `\d`, `\w`, `[^a]`, `\pL`, "^", "$", `\b`, `\B`, `\A`, `\z`, "(?m:^)", "(?m:$)")
		}
		pattern += pick(random, "", "", "", "", "", "", "*", "+", "?", "{2}", "{0,2}", "+?")
	}
	return pattern
}

func randomText(random *rand.Rand) []byte {
	var text []byte
	for range random.IntN(1 << random.IntN(8)) {
		text = append(text, pick(random, "a", "a", "b", "b", "A", "\u212a", "é", "É", "日", "🙂", "1", " ", "\n", "-", "\xff", "\xe6\x97", "\x97", "\ufffd")...)
	}
	return text
}

func TestAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	answers := map[bool]int{}
	for range 4000 {
		pattern := regexp.MustCompile(randomPattern(random, 2))
		for range 6 {
			text := randomText(random)
			want := pattern.Match(text)
			answers[want]++
			chunk, cache := random.IntN(1<<random.IntN(9)), []int{0, cacheSize, cacheSize}[random.IntN(3)]
			if got, err := match(pattern, bytes.NewReader(text), chunk, cache); got != want || err != nil {
				t.Fatalf("%#q on %q, in chunks of %d with a cache of %d: got %v, %v", pattern, text, chunk, cache, got, err)
			}
		}
	}
	if min(answers[true], answers[false]) < 5000 {
		t.Errorf("the cases lean to one answer: %v", answers)
	}
}

func TestAReadErrorIsNoAnswer(t *testing.T) {
	broken := errors.New("broken")
	found, err := Match(regexp.MustCompile(`a$`), io.MultiReader(strings.NewReader("a"), iotest.ErrReader(broken)))
	if found || !errors.Is(err, broken) {
		t.Errorf("got %v, %v", found, err)
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	const limit = 64 << 10
	random := rand.New(rand.NewPCG(3, 4))
	text := make([]byte, 20_000)
	for i := range text {
		text[i] = "ab"[random.IntN(2)]
	}
	_, program, err := compile(regexp.MustCompile(`a[ab]{20}c`)) // it has a million states
	if err != nil {
		t.Fatal(err)
	}
	d := newDFA(program, limit)
	if d.run(text, 0, len(text)); d.state == matched || 4*cap(d.table) > 2*limit {
		t.Errorf("state %d, with a table of %d bytes", d.state, 4*cap(d.table))
	}
}

func BenchmarkMatch(b *testing.B) {
	var text []byte
	for i := 0; len(text) < 16<<20; i++ {
		text = fmt.Appendf(text, "INFO item %d was copied in %d ms\n", i, i%977)
	}
	for _, pattern := range []string{`ERROR \d+`, `item \d+ failed`, `item \d+ was copied in \d{4}`} {
		b.Run(pattern, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if found, err := Match(regexp.MustCompile(pattern), bytes.NewReader(text)); found || err != nil {
					b.Fatal(found, err)
				}
			}
		})
	}
}
