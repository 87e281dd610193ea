// Package shimtest runs one language's rewritten scripts in a scratch sandbox, for that language's tests. Call [New].
package shimtest

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// A Bench is a live folder and a sandbox in which the constant STATE stands for the live file "state".
type Bench struct {
	*lang.Runtime
	Live     string
	t        *testing.T
	language lang.Language
	exec     lang.Exec
}

// New builds a sandbox whose path is hard to quote. It skips the test if the interpreter is missing, except in CI.
func New(t *testing.T, language lang.Language, exec lang.Exec) *Bench {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	b := &Bench{Live: filepath.Join(top, "live"), t: t, language: language, exec: exec}
	if _, _, _, err := exec(t.Context(), []string{b.interpreter(), "-v"}, nil); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal(err)
		}
		t.Skipf("needs %s", b.interpreter())
	}
	dir, state := filepath.Join(top, `s b'"$x @y #{z} \é`), filepath.Join(b.Live, "state")
	b.Runtime = &lang.Runtime{
		Dir: dir, Mirror: dir + "/fs", Home: dir + "/legate", Evidence: dir + "/legate/evidence", Marker: "legate_0f", Root: top + "/bin",
		Targets: []lang.Target{{Name: "STATE", Live: []string{state}, Dest: dir + "/fs" + state}},
	}
	b.write(b.Evidence, nil)
	b.write(b.Live+"/other", nil)
	b.write(b.Mirror+b.Live+"/other", nil)
	for name, data := range language.Support(b.Runtime) {
		b.write(filepath.Join(b.Home, name), data)
	}
	return b
}

func (b *Bench) interpreter() string { return b.language.Identity().Default }

func (b *Bench) write(path string, data []byte) {
	b.t.Helper()
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		b.t.Fatal(err)
	}
}

// Source returns a script in which @LIVE@ is the live folder.
func (b *Bench) Source(text string) lang.Source {
	name := "script" + b.language.Identity().Extensions[0]
	data := []byte(strings.ReplaceAll(text, "@LIVE@", b.Live))
	return lang.Source{Name: name, Path: filepath.Join(b.Root, name), Data: data, Interpreter: b.interpreter()}
}

// Rewrite returns what the language finds in each script. It is asked about another sandbox than the one that runs them.
func (b *Bench) Rewrite(texts ...string) []lang.Result {
	b.t.Helper()
	other := *b.Runtime
	other.Marker, other.Home = "legate_1e", "/elsewhere"
	job := lang.Job{Runtime: &other, Exec: b.exec}
	for _, text := range texts {
		job.Sources = append(job.Sources, b.Source(text))
	}
	results, err := b.language.Rewrite(b.t.Context(), job)
	if err != nil {
		b.t.Fatal(err)
	}
	return results
}

// Original writes a script as it is, and returns its path.
func (b *Bench) Original(text string) string {
	source := b.Source(text)
	b.write(source.Path, source.Data)
	return source.Path
}

// Install writes a script's rewritten copy, and returns its path.
func (b *Bench) Install(text string) string {
	b.t.Helper()
	source, result := b.Source(text), b.Rewrite(text)[0]
	if len(result.Problems) > 0 || result.Edits == nil {
		b.t.Fatalf("not rewritten: %+v\n%s", result.Problems, text)
	}
	edited, err := lang.Apply(source.Data, result.Edits(b.Runtime))
	if err != nil || bytes.Count(edited, []byte{'\n'}) != bytes.Count(source.Data, []byte{'\n'}) {
		b.t.Fatalf("lines moved (%v):\n%s", err, edited)
	}
	b.write(b.Copy(source.Name), edited)
	return b.Copy(source.Name)
}

// An Outcome is how a script ended.
type Outcome struct {
	Stdout, Stderr string
	Exit           int
}

// Run starts the interpreter with the live folder as its working directory, $HOME and $LIVE.
func (b *Bench) Run(args ...string) Outcome {
	b.t.Helper()
	const launch = `cd "$1" && export LIVE="$1" HOME="$1" LEGATE_LOADED="$2" LC_ALL=C && shift 2 && exec "$@"`
	argv := append([]string{"sh", "-c", launch, "sh", b.Live, b.Home + "/loaded", b.interpreter()}, args...)
	stdout, stderr, exit, err := b.exec(b.t.Context(), argv, nil)
	if err != nil {
		b.t.Fatal(err)
	}
	return Outcome{string(stdout), string(stderr), exit}
}

// Import runs an import leg, and reports whether the loader vouched for the load.
func (b *Bench) Import(text, code string) (outcome Outcome, loaded bool) {
	b.t.Helper()
	b.Install(text)
	outcome = b.Run(append(b.language.Loader(b.Runtime, b.Source(text))[1:], code)...)
	return outcome, b.Take(b.Home+"/loaded") != ""
}

// Take removes a file and returns what it held: nothing if it was absent.
func (b *Bench) Take(path string) string {
	data, _ := os.ReadFile(path)
	_ = os.RemoveAll(path)
	return string(data)
}
