package javascript

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// A world is a scratch live folder, a root for scripts, and a sandbox with an awkward name.
type world struct {
	*testing.T
	rt   *lang.Runtime
	live string
}

func newWorld(t *testing.T) world {
	t.Helper()
	if _, err := exec.LookPath("node"); err != nil {
		lacks(t, "node")
	}
	base, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	dir, live := base+"/sand box 'é\" `${x}` #%41", base+"/live"
	w := world{t, &lang.Runtime{
		Dir: dir, Mirror: dir + "/fs", Home: dir + "/legate", Evidence: dir + "/legate/evidence",
		Marker: "legate_0a", Root: base + "/project/bin",
		Targets: []lang.Target{{Name: "STATE", Live: []string{live + "/state"}, Dest: dir + "/fs" + live + "/state"}},
	}, live}
	w.write(live+"/other", "")
	w.write(w.rt.Mirror+live+"/other", "")
	return w
}

func lacks(t *testing.T, tool string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("needs %s", tool)
	}
	t.Skipf("needs %s", tool)
}

func (w world) write(name, text string) {
	w.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
		w.Fatal(err)
	}
}

// contents is the text of a file, or "absent".
func contents(name string) string {
	data, err := os.ReadFile(name)
	if err != nil {
		return "absent"
	}
	return string(data)
}

func (w world) source(name, text string) lang.Source {
	text = strings.ReplaceAll(text, "@LIVE@", w.live)
	return lang.Source{Name: name, Path: w.rt.Root + "/" + name, Data: []byte(text), Interpreter: "node"}
}

func execute(ctx context.Context, argv []string, stdin []byte, env ...string) (stdout, stderr []byte, exit int, err error) {
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = bytes.NewReader(stdin), &out, &errs, append(os.Environ(), env...)
	if err = cmd.Run(); cmd.ProcessState != nil {
		err = nil
	}
	return out.Bytes(), errs.Bytes(), cmd.ProcessState.ExitCode(), err
}

func parser(ctx context.Context, argv []string, stdin []byte) (stdout, stderr []byte, exit int, err error) {
	return execute(ctx, argv, stdin)
}

func (w world) rewrite(sources ...lang.Source) []lang.Result {
	w.Helper()
	results, err := New().Rewrite(w.Context(), lang.Job{Sources: sources, Runtime: w.rt, Exec: parser})
	if err != nil {
		w.Fatal(err)
	}
	return results
}

// install writes the originals, their copies and the support files.
func (w world) install(sources ...lang.Source) {
	w.Helper()
	for i, result := range w.rewrite(sources...) {
		source := sources[i]
		if len(result.Problems) > 0 {
			w.Fatalf("%s: %+v", source.Name, result.Problems)
		}
		w.rt.Files = append(w.rt.Files, source.Name)
		w.write(source.Path, string(source.Data))
		w.write(w.rt.Copy(source.Name), edited(w.T, source.Data, result, w.rt))
	}
	for name, data := range New().Support(w.rt) {
		w.write(w.rt.Home+"/"+name, string(data))
	}
}

func edited(t *testing.T, original []byte, result lang.Result, rt *lang.Runtime) string {
	t.Helper()
	if result.Edits == nil {
		return string(original)
	}
	data, err := lang.Apply(original, result.Edits(rt))
	if err != nil || bytes.Count(data, []byte("\n")) != bytes.Count(original, []byte("\n")) {
		t.Fatalf("the edits overlap or move lines (%v):\n%s", err, data)
	}
	return string(data)
}

// run returns all that a command prints, and its exit status.
func (w world) run(argv []string, env ...string) (string, int) {
	w.Helper()
	stdout, stderr, exit, err := execute(w.Context(), argv, nil, append(env, "LIVE="+w.live)...)
	if err != nil {
		w.Fatal(err)
	}
	return string(stdout) + string(stderr), exit
}

// wantRedirected runs a script, which must write the destination and not the live path.
func (w world) wantRedirected(script string, env ...string) {
	w.Helper()
	output, exit := w.run([]string{"node", script}, env...)
	if live, dest := contents(w.live+"/state"), contents(w.rt.Targets[0].Dest); exit != 0 || live != "absent" || dest != "new" {
		w.Fatalf("exit %d, live path %q, destination %q\n%s\n%s", exit, live, dest, output, contents(script))
	}
}
