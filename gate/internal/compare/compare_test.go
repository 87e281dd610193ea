package compare

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
)

func scrubber(keys string, patterns ...string) *Scrubber {
	rules := manifest.Scrub{Keys: strings.Fields(keys)}
	for _, pattern := range patterns {
		rules.Patterns = append(rules.Patterns, regexp.MustCompile(pattern))
	}
	return NewScrubber(rules)
}

func printing(text string) Side { return Side{Stdout: strings.NewReader(text)} }

func mustCompare(t *testing.T, a, b Side, opts Options) (keys, diff string) {
	t.Helper()
	result, err := Streams(a, b, opts)
	if err != nil || result.Keys == nil || (len(result.Keys) == 0) != (len(result.Failures()) == 0) {
		t.Fatalf("%+v, %v", result, err)
	}
	for _, d := range result.Differences {
		diff += d.Diff
	}
	return strings.Join(result.Keys, " "), diff
}

func TestKeys(t *testing.T) {
	for _, c := range []struct {
		name, a, b string
		scrub      *Scrubber
		want       string
	}{
		{"layout", `{"a":1,"b":[1.0,"é"]}`, "{\n \"b\": [1, \"\\u00e9\"],\r\n \"a\": 1\n}\n", nil, ""},
		{"paths", `{"z":1,"meta":{"host":"a"},"items":[0,{"id":1}]}`, `{"z":2,"meta":{"host":"b"},"items":[0,{"id":2},3]}`, nil, "items[1].id items[2] meta.host z"},
		{"null is not absent", `{"a":null}`, `{}`, nil, "a"},
		{"empty containers", `{"a":{}}`, `{"a":[]}`, nil, "a"},
		{"root types", `{}`, `[]`, nil, "stdout"},
		{"array order", `[1,2]`, `[2,1]`, nil, "[0] [1]"},
		{"repeated key", `{"a":1,"a":3}`, `{"a":2,"a":3}`, nil, "a"},
		{"big number", `{"n":9007199254740993}`, `{"n":9007199254740992}`, nil, "n"},
		{"empty key", `{"":1}`, `{"":2}`, nil, `""`},
		{"banner", "[dry] run\n{\n\"t\":1}\ndone\n", "[dry] run\n  {\"t\":2} \ndone\n", nil, "t"},
		{"banner differs", "one\n{\"t\":1}\n", "two\n{\"t\":2}\n", nil, "stdout t"},
		{"banner moves", "x\n{}\n", "{}\nx\n", nil, "stdout"},
		{"lines", "{\"t\":1}\n{\"t\":1,\"u\":1}\n", "{\"t\":2}\n{\"u\":2,\"t\":2}\n", nil, "t u"},
		{"extra line", "{}\n", "{}\n{}\n", nil, "stdout"},
		{"trailing text", `{"a":1} x`, `{"a":1} y`, nil, "stdout"},
		{"text newline", "a\n", "a", nil, "stdout"},
		{"binary", "\x00a", "\x00b", nil, "stdout"},
		{"scrubbed at depth", `{"l":[{"t":1}],"t":{"x":1},"at":1}`, `{"l":[{"t":2}],"at":2}`, scrubber("t"), "at"},
		{"scrubbed by path", `{"l":[{"id":1}],"id":1}`, `{"l":[{"id":2}],"id":2}`, scrubber("l.id"), "id"},
		{"scrubbed by index", `{"l":[1,1]}`, `{"l":[2,2]}`, scrubber("l[0]"), "l[1]"},
		{"pattern in string", `{"a":"3ms","b":"ok 3ms"}`, `{"a":"41ms","b":"bad 4ms"}`, scrubber("", `\d+ms`), "b"},
		{"pattern on number", `{"pid": 1, "n": 1}`, `{"pid": 22, "n": 2}`, scrubber("", `"pid": \d+`), "n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, pair := range [][2]string{{c.a, c.b}, {c.b, c.a}} {
				if got, diff := mustCompare(t, printing(pair[0]), printing(pair[1]), Options{Scrub: c.scrub}); got != c.want {
					t.Errorf("got %q, want %q\n%s", got, c.want, diff)
				}
			}
		})
	}
}

func TestScrubbingText(t *testing.T) {
	s := scrubber("at", `^pid \d+$`, `z*`)
	for text, want := range map[string]string{
		"at: 2026-01-01 10:00:00\r\nn: 1\n": "at: #\r\nn: 1\n",
		"at: Fri, 25 Dec 09:00, n: 1":       "at: #, n: 1",
		"x at=1 n=2 --at=3 at= n=4":         "x at=# n=2 --at=# at= n=4",
		`at="a b" n=2`:                      "at=# n=2",
		`log {"at": 1.5, "n": 2}`:           `log {"at": "#", "n": 2}`,
		`{'at': 'x, y', 'n': 2}`:            `{'at': "#", 'n': 2}`,
		"format: 1 seen-at=2 at_x=3 at 4":   "format: 1 seen-at=2 at_x=3 at 4",
		"a\npid 7\nb pid 7\n":               "a\n#\nb pid 7\n",
		"at=1\n{ \"at\" : [1],\n\"n\":2}\n": "at=#\n{ \"at\" : \"#\",\n\"n\":2}\n",
	} {
		if got := strings.ReplaceAll(s.String(text), Scrubbed, "#"); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestEndingsAndPaths(t *testing.T) {
	live := Side{Name: "original", Stderr: strings.NewReader("to /live/x\n")}
	copied := Side{Name: "copy", Stderr: strings.NewReader("to /box/x\n"), Exit: 2}
	keys, diff := mustCompare(t, live, copied, Options{})
	const want = "--- original\n+++ copy\n-exit 0\n+exit 2\n--- original\n+++ copy\n@@ -1 +1 @@\n-to /live/x\n+to /box/x\n"
	if keys != "exit stderr" || diff != want {
		t.Errorf("%s\n%s", keys, diff)
	}
	copied.Exit, copied.Normaliser = 0, output.NewNormaliser("/box", "/live")
	if keys, _ := mustCompare(t, live, copied, Options{}); keys != "" {
		t.Errorf("normalised: %s", keys)
	}
	copied.TimedOut = true
	if keys, _ := mustCompare(t, live, copied, Options{}); keys != "exit" {
		t.Errorf("timed out: %s", keys)
	}
}

func TestSecretsNeitherShowNorHide(t *testing.T) {
	opts := Options{scrubber("", `\d+`), output.NewMasker("QQ1QQ", "ZZZZ", `{"k":"WW","l":"WW"}`)}
	for _, pair := range [][2]string{
		{"QQ1QQ", "ZZZZ"}, {"QQ1QQ a", "QQ1QQ b"}, {`{"QQ1QQ":"a"}`, `{}`}, {`{"k":"WW","l":"WW"}`, `{"k":"a"}`},
	} {
		if keys, diff := mustCompare(t, printing(pair[0]), printing(pair[1]), opts); keys == "" || strings.ContainsAny(keys+diff, "QZW") {
			t.Errorf("%q: keys %q\n%s", pair, keys, diff)
		}
	}
}

func TestContentOverTheLimit(t *testing.T) {
	const lines = DocumentLimit/4096 + 1
	filler := strings.Repeat(strings.Repeat("x", 4095)+"\n", lines)
	a, b := printing(filler+"{\"t\":1,\"n\":1}\nend\n"), printing(filler+"{\"n\":2,\"t\":2}\nEND\n")
	keys, diff := mustCompare(t, a, b, Options{Scrub: scrubber("t")})
	if keys != "n stdout" || !strings.Contains(diff, fmt.Sprintf("@@ -%d +%[1]d @@\n-end\n+END\n", lines+2)) {
		t.Errorf("%s\n%s", keys, diff)
	}
	scrubbed, err := io.ReadAll(scrubber("t").Reader(output.Open(a.Stdout)))
	if err != nil || string(scrubbed) != filler+"{\"t\":\"<scrubbed>\",\"n\":1}\nend\n" {
		t.Errorf("scrubbed by line: %d bytes, %v", len(scrubbed), err)
	}

	long := strings.Repeat("x", DocumentLimit)
	a, b = printing(long+"a"), printing(long+"b")
	if keys, diff := mustCompare(t, a, b, Options{}); keys != "stdout" || !strings.Contains(diff, "xb\n") || len(diff) > 1000 {
		t.Errorf("%s\n%.1000s", keys, diff)
	}
	if _, err := Streams(a, b, Options{Scrub: scrubber("t")}); !errors.Is(err, errLongLine) {
		t.Errorf("a line too long to scrub: %v", err)
	}
}

func TestPropose(t *testing.T) {
	for _, c := range []struct{ a, b, third, keys string }{
		{"same\n", "same\n", "same\n", ""},
		{`{"id":"a","n":1,"l":[{"r":1}]}`, `{"id":"b","n":1,"l":[{"r":2}]}`, `{"id":"c","n":1,"l":[{"r":3}]}`, "id l.r"},
		{`{"at":"2026-01-01T10:00:00Z","duration":0}`, `{"at":"2026-01-01T10:00:00Z","duration":0}`, `{"at":"2026-01-01T10:00:01Z","duration":1}`, "at duration"},
		{"10:00:00 pid 4711 took 3ms\n", "10:00:00 pid 4712 took 3ms\n", "10:00:01 pid 9 took 12ms\n", ""},
		{"10:00:00 [41] to a-2026-01-01-100000.tgz\n", "10:00:00 [42] to a-2026-01-01-100000.tgz\n", "10:01:00 [7] to a-2026-01-01-100100.tgz\n", ""},
		{"in 0s, or 9.5367431640625e-07\n", "in 0s, or 1.1920928955078125e-06\n", "in 1s, or 0.000102996826171875\n", ""},
		{"in /t/tmp.Ab3dEf9, job=xk2\n", "in /t/tmp.Zz81kq0, job=xp7\n", "in /t/tmp.0000aaa, job=b\n", ""},
	} {
		p, err := Propose(printing(c.a), printing(c.b), nil)
		if err != nil || !p.Agrees || strings.Join(p.Keys, " ") != c.keys {
			t.Errorf("%q: %+v, %v", c.a, p, err)
		}
		if keys, diff := mustCompare(t, printing(c.a), printing(c.third), Options{Scrub: scrubber(c.keys, p.Patterns...)}); keys != "" {
			t.Errorf("%+v does not cover a third run:\n%s", p, diff)
		}
	}
	if p, _ := Propose(printing("a\n"), printing("a\nb\n"), nil); p.Agrees {
		t.Errorf("an extra line was explained by %+v", p)
	}
}
