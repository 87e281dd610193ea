package shimtest

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// Cases checks the forms, refusals and broken files of an archive, as package lang describes them.
// Each form runs as the original too, and with CRLF line ends, a BOM and no final newline.
func (b *Bench) Cases(archive string) {
	cases, err := txtar.ParseFile(archive)
	if err != nil {
		b.t.Fatal(err)
	}
	for _, file := range cases.Files {
		text := string(file.Data)
		b.t.Run(file.Name, func(t *testing.T) {
			b := *b
			b.t = t
			switch filepath.Dir(file.Name) {
			case "forms":
				b.Form(text)
				b.copyWrites("\ufeff" + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\r\n"))
			case "refused":
				b.refused(text, lang.Unrewritable)
			default:
				b.refused(text, lang.SyntaxError)
			}
		})
	}
}

// Form checks that a script writes the live file, and that its copy writes the destination and is otherwise alike.
func (b *Bench) Form(text string) {
	b.t.Helper()
	original := b.Run(b.Original(text))
	if got := b.Take(b.Live + "/state"); got != "new" || original.Exit != 0 {
		b.t.Fatalf("the original wrote %q: %+v\n%s", got, original, text)
	}
	if copied := b.copyWrites(text); copied != original {
		b.t.Errorf("the original gave %+v, the copy %+v\n%s", original, copied, text)
	}
}

func (b *Bench) copyWrites(text string) Outcome {
	b.t.Helper()
	path := b.Install(text)
	outcome := b.Run(path)
	if dest, live := b.Take(b.Targets[0].Dest), b.Take(b.Live+"/state"); dest != "new" || live != "" || outcome.Exit != 0 {
		b.t.Errorf("the copy wrote %q to the destination and %q to the live file: %+v\n%s", dest, live, outcome, b.Take(path))
	}
	return outcome
}

func (b *Bench) refused(text string, reason lang.Reason) {
	before, _, _ := strings.Cut(text, "HERE")
	problems := b.Rewrite(text)[0].Problems
	if line := 1 + strings.Count(before, "\n"); len(problems) == 0 || problems[0].Reason != reason || problems[0].Line != line {
		b.t.Errorf("got %+v, want %s on line %d", problems, reason, line)
	}
}

// Shim checks the shim against the reference, with a script that assigns each argument to STATE and prints it on a line.
func (b *Bench) Shim(echo string) {
	random := rand.New(rand.NewPCG(5, 9))
	starts := []string{b.Live, b.Live + "/state", b.Targets[0].Dest, b.Mirror + b.Live, b.Dir, "~", "~x", ".", "state", "/"}
	steps := []string{"/state", "/state", "/..", "/.", "/", "x", "/é\xff", "/a b", `/\0$&`}
	values, want, records, seen := []string{""}, "\n", "b0\x00\x00\x00", map[string]bool{}
	for range 300 {
		value := starts[random.IntN(len(starts))]
		for range random.IntN(4) {
			value += steps[random.IntN(len(steps))]
		}
		values = append(values, value)
		want += b.Redirect(0, value, b.Live, b.Live) + "\n"
		if !seen[value] && filepath.IsAbs(value) {
			records += "b0\x00\x00" + value + "\x00"
		} else if !seen[value] {
			records += "b0\x00" + b.Live + "\x00" + value + "\x00"
		}
		seen[value] = true
	}
	path := b.Install(echo)
	if got := b.Run(append([]string{path}, values...)...); got != (Outcome{Stdout: want}) {
		b.t.Errorf("got %+v\nwant %s", got, want)
	}
	if got := b.Take(b.Evidence); got != records {
		b.t.Errorf("got the evidence %q\nwant %q", got, records)
	}
}

// FailsClosed checks that a script which catches every error and then prints gets no further without its evidence or its shim.
func (b *Bench) FailsClosed(catcher string) {
	path := b.Install(catcher)
	if got := b.Run(path); got.Exit != 0 || got.Stdout == "" {
		b.t.Fatalf("with both: %+v", got)
	}
	b.Take(b.Evidence)
	if err := os.Mkdir(b.Evidence, 0o700); err != nil {
		b.t.Fatal(err)
	}
	if got := b.Run(path); got.Exit != lang.ExitLost || got.Stdout != "" || !strings.HasPrefix(got.Stderr, "legate:") {
		b.t.Errorf("without evidence: %+v", got)
	}
	b.Take(b.Home)
	if got := b.Run(path); got.Exit == 0 || got.Stdout != "" {
		b.t.Errorf("without the shim: %+v", got)
	}
}
