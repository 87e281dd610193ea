package javascript

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

func testRuntime() *lang.Runtime {
	return &lang.Runtime{
		Dir: "/box", Mirror: "/box/fs", Home: "/box/legate", Marker: "legate_0a",
		Targets: []lang.Target{{Name: "STATE", Live: []string{"/live/state"}, Dest: "/box/fs/live/state"}},
	}
}

// Random programs print the same from the copy as from the original, but for the one path.
func TestOnlyThePathChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 2026))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var value func(depth int) string
	value = func(depth int) string {
		if depth == 0 {
			return pick(`live`, `"@LIVE@/state"`, "`@LIVE@/state${''}`", `(n++, live)`)
		}
		return strings.ReplaceAll(pick(
			"n++ / 2 >= 0 ? % : ';'", "((a, b) => a)(%,\n/[/,;)]/)", "`${%}`", "[%, '\\''] // ;\n[0]", "null ??\n(%)",
			"{ STATE: % }\n.STATE", "(() => { if (n) /}/.test(''); return % })()", "/* , */ %", "live ? % : () => {}",
		), "%", value(depth-1))
	}
	const programs = 400
	text := "const live = process.env.LIVE + '/state'\n"
	for range programs {
		statement := strings.ReplaceAll(pick(
			"const STATE = %", "let a = 1, STATE = %, b = n++", "var STATE; STATE ||= %", "let STATE, other\nSTATE = other = %",
			"let STATE = ''\nSTATE += %", "const { STATE = % } = {}", "let [STATE] = [%]", "let STATE; [STATE] = [%]",
			"const STATE = class { static STATE = % }.STATE", "const STATE = ((STATE = %) => STATE)()",
		), "%", value(random.IntN(4)))
		end := pick(";", "\n", "\r\n", " // STATE = 1\n", "\n++n\n", " /*\n*/ ")
		text += fmt.Sprintf("{ let n = 0; %s%sconsole.log(STATE, n) }\n", statement, end)
	}
	w := newWorld(t)
	source := w.source("job.js", text)
	w.install(source)
	original, _ := w.run([]string{"node", source.Path})
	if strings.Count(original, w.live+"/state ") != programs {
		t.Fatalf("the original printed:\n%s", original)
	}
	got, _ := w.run([]string{"node", w.rt.Copy("job.js")})
	if want := strings.ReplaceAll(original, w.live+"/state", w.rt.Targets[0].Dest); got != want {
		t.Errorf("the copy printed:\n%s\nwant:\n%s", got, want)
	}
}

// Whatever the source, the scan ends, and its edits fit together and keep every line.
func FuzzRewrite(f *testing.F) {
	for _, name := range []string{"conformance", "typescript"} {
		cases, err := txtar.ParseFile("testdata/" + name + ".txtar")
		if err != nil {
			f.Fatal(err)
		}
		for _, c := range cases.Files {
			f.Add(strings.ReplaceAll(string(c.Data), "@LIVE@", "/live"), name == "typescript")
		}
	}
	f.Fuzz(func(t *testing.T, text string, typed bool) {
		source := lang.Source{Name: "a.js", Path: "/a.js", Data: []byte(text)}
		if typed {
			source.Name = "a.ts"
		}
		edited(t, source.Data, read(source).plan(testRuntime()), testRuntime())
		if _, err := New().Survey(t.Context(), source, nil); err != nil {
			t.Fatal(err)
		}
	})
}
