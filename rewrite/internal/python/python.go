// Package python rewrites Python 3.8 and later, with the ast module of the subject's own interpreter.
// [New] returns the language.
//
// The programs beside this file do the work: scan.py and survey.py read source, shim.py redirects
// values, hook.py steers imports, and load.py is the import leg. Go appends to each a call that
// carries its arguments as literals. None imports anything that the working directory or the
// subject's folder could supply.
package python

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

var (
	//go:embed scan.py
	scanProgram string
	//go:embed survey.py
	surveyProgram string
	//go:embed shim.py
	shimProgram string
	//go:embed hook.py
	hookProgram string
	//go:embed load.py
	loadProgram string
)

// New returns the Python language.
func New() lang.Language { return python{} }

type python struct{}

func (python) Identity() lang.Identity {
	return lang.Identity{
		Name: "python", Extensions: []string{".py", ".pyw"},
		Interpreters: []string{"python", "pypy", "platform-python"}, Default: "python3",
	}
}

// scanned is scan.py's answer for one file.
type scanned struct {
	Sites    []lang.Site
	Problems []lang.Problem
	Names    []string
	// Insertions are in order, with a NUL wherever the expression that finds the shim belongs.
	Insertions []struct {
		Offset int
		Text   string
	}
}

func (python) Rewrite(ctx context.Context, job lang.Job) ([]lang.Result, error) {
	var sources []string
	for _, s := range job.Sources {
		sources = append(sources, tuple(quote(s.Name), quote(string(s.Data))))
	}
	var targets []string
	for _, t := range job.Runtime.Targets {
		targets = append(targets, tuple(quote(t.Name), list(t.Live)))
	}
	program := call(scanProgram, "main", tuple(sources...), tuple(targets...), quote(findShim(job.Runtime)))
	var answers []scanned
	if err := ask(ctx, job.Exec, job.Sources[0].Interpreter, program, &answers); err != nil {
		return nil, err
	}
	if len(answers) != len(job.Sources) {
		return nil, fmt.Errorf("%s answered for %d of %d files", job.Sources[0].Interpreter, len(answers), len(job.Sources))
	}
	results := make([]lang.Result, len(answers))
	for i, answer := range answers {
		results[i] = lang.Result{Sites: answer.Sites, Problems: answer.Problems, Names: answer.Names, Edits: answer.edits}
	}
	return results, nil
}

func (s scanned) edits(rt *lang.Runtime) []lang.Edit {
	edits, shim := make([]lang.Edit, len(s.Insertions)), findShim(rt)
	for i, in := range s.Insertions {
		edits[i] = lang.Edit{Start: in.Offset, End: in.Offset, Text: strings.ReplaceAll(in.Text, "\x00", shim)}
	}
	return edits
}

// findShim is an expression for the shim's module. It binds no name, needs no import path, and
// relies on no built-in that a script is likely to have shadowed.
func findShim(rt *lang.Runtime) string {
	load := fmt.Sprintf("with open(%s,'rb') as f:exec(f.read())", quote(rt.Home+"/shim.py"))
	return fmt.Sprintf(`(__import__("sys").modules.get(%[1]q) or __import__("builtins").exec(%[2]q,{}) or __import__(%[1]q))`,
		rt.Marker, load)
}

func (python) Survey(ctx context.Context, script lang.Source, exec lang.Exec) (lang.Survey, error) {
	var survey lang.Survey
	err := ask(ctx, exec, script.Interpreter, call(surveyProgram, "main", quote(script.Path), quote(string(script.Data))), &survey)
	return survey, err
}

// ask runs one of this package's programs in isolated mode and decodes the JSON on its last line.
func ask(ctx context.Context, exec lang.Exec, interpreter string, program []byte, answer any) error {
	stdout, stderr, exit, err := exec(ctx, []string{interpreter, "-I", "-S", "-B", "-"}, program)
	if err != nil {
		return err
	}
	if bytes.Contains(stderr, []byte("SyntaxError")) && exit != 0 || exit == 2 { // these programs, or -I, are too new for it
		return fmt.Errorf("%s is not Python 3.8 or later; set subject.interpreter to one that is", interpreter)
	}
	if exit != 0 {
		return fmt.Errorf("%s exited %d: %s", interpreter, exit, lastLine(stderr))
	}
	if err := json.Unmarshal(lastLine(stdout), answer); err != nil {
		return fmt.Errorf("%s gave an answer that cannot be read: %w", interpreter, err)
	}
	return nil
}

func lastLine(output []byte) []byte {
	output = bytes.TrimSpace(output)
	return output[bytes.LastIndexByte(output, '\n')+1:]
}

func (python) Support(rt *lang.Runtime) map[string][]byte {
	var targets []string
	for _, t := range rt.Targets {
		targets = append(targets, tuple(quote(t.Dest), list(t.Live)))
	}
	copyRoot := rt.Copy("")
	files := list(slices.DeleteFunc(slices.Clone(rt.Files), func(name string) bool {
		return path.Ext(name) == ".pyc" || path.Ext(name) == ".so" // not source
	}))
	hook := func(to string, from ...string) []byte {
		return call(hookProgram, "install", files, list(from), quote(to), list([]string{rt.Replaces, rt.Main}), list(importRoots(rt)))
	}
	return map[string][]byte{
		"shim.py":                   call(shimProgram, "install", quote(rt.Marker), quote(rt.Dir), quote(rt.Mirror), quote(rt.Evidence), tuple(targets...)),
		"import/load.py":            call(loadProgram, "main", quote(copyRoot), quote(rt.Module)),
		"copy/sitecustomize.py":     hook(copyRoot, slices.Concat([]string{copyRoot, rt.Root}, rt.Aliases)...),
		"original/sitecustomize.py": hook(rt.Root, slices.Concat([]string{rt.Root, copyRoot}, rt.Aliases)...),
	}
}

// importRoots lists the folders in the sandbox that go on the import path: the one in which the
// module's name leads to the subject, and the root, or its parent if it is itself a package.
func importRoots(rt *lang.Runtime) []string {
	var roots []string
	for _, ending := range []string{".py", "/__main__.py", "/__init__.py"} {
		if root, ok := strings.CutSuffix(rt.Copy(rt.Main), "/"+strings.ReplaceAll(rt.Module, ".", "/")+ending); ok {
			roots = append(roots, root)
		}
	}
	if slices.Contains(rt.Files, "__init__.py") {
		return slices.Compact(append(roots, path.Dir(rt.Copy(""))))
	}
	return slices.Compact(append(roots, rt.Copy("")))
}

func (python) Env(rt *lang.Runtime, original bool, getenv func(string) string) []string {
	hook := rt.Home + "/copy"
	if original {
		hook = rt.Home + "/original"
	}
	if searchPath := getenv("PYTHONPATH"); searchPath != "" {
		hook += ":" + searchPath
	}
	// pytest otherwise objects when a captured test file's __file__ is the copy's.
	return []string{"PYTHONPATH=" + hook, "PYTHONDONTWRITEBYTECODE=1", "PY_IGNORE_IMPORTMISMATCH=1"}
}

func (python) Loader(rt *lang.Runtime, main lang.Source) []string {
	return []string{main.Interpreter, "-B", rt.Home + "/import/load.py", rt.Copy(main.Name)}
}

// call appends to a program the call that sets it going.
func call(program, function string, arguments ...string) []byte {
	return []byte(program + "\n" + function + "(" + strings.Join(arguments, ", ") + ")\n")
}

func tuple(items ...string) string {
	if len(items) == 0 {
		return "()"
	}
	return "(" + strings.Join(items, ",") + ",)"
}

func list(texts []string) string {
	items := make([]string, len(texts))
	for i, text := range texts {
		items[i] = quote(text)
	}
	return tuple(items...)
}

// quote returns a bytes literal in plain ASCII, which reads the same in any source encoding.
func quote(text string) string {
	const hex = "0123456789abcdef"
	out := append(make([]byte, 0, len(text)+len(text)/8+3), "b'"...)
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' {
			out = append(out, '\\', 'x', hex[c>>4], hex[c&15])
		} else {
			out = append(out, c)
		}
	}
	return string(append(out, '\''))
}
