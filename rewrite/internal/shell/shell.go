// Package shell rewrites sh and bash, and as much of ksh and zsh as mvdan.cc/sh parses.
// [New] returns the language.
//
// An assignment stays as it is, inside a { group } that then passes the variable through shim.sh,
// so nothing forks and $?, set -e and the expression's side effects are as they were. Where a
// variable cannot be changed afterwards (readonly, or a command's prefix), its value is worked out
// and redirected just before the command.
package shell

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/legate-ci/legate/rewrite/internal/lang"
	"github.com/legate-ci/legate/watch/files"
)

var (
	//go:embed shim.sh
	shimProgram string
	//go:embed load.sh
	loadProgram string
)

// New returns the shell language.
func New() lang.Language { return shell{} }

type shell struct{}

func (shell) Identity() lang.Identity {
	return lang.Identity{
		Name: "shell", Aliases: []string{"sh", "bash", "zsh", "ksh"},
		Extensions:   []string{".sh", ".bash", ".zsh", ".ksh"},
		Interpreters: []string{"sh", "dash", "ash", "bash", "zsh", "ksh", "mksh"}, Default: "sh",
	}
}

func (shell) Rewrite(ctx context.Context, job lang.Job) ([]lang.Result, error) {
	results, errs := make([]lang.Result, len(job.Sources)), make([]error, len(job.Sources))
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	var wg sync.WaitGroup
	for i, source := range job.Sources {
		slots <- struct{}{}
		wg.Go(func() {
			results[i], errs[i] = rewriteFile(ctx, source, job)
			<-slots
		})
	}
	wg.Wait()
	return results, errors.Join(errs...)
}

// rewriteFile asks the real shell only about a file that was edited or that the parser has doubts about.
func rewriteFile(ctx context.Context, source lang.Source, job lang.Job) (lang.Result, error) {
	file, sure, parseErr := parse(source.Data, source.Interpreter)
	var result lang.Result
	var fault *lang.Problem
	if parseErr == nil {
		result = find(file, source.Data, job.Runtime)
	} else if mentionsTarget(source.Data, job.Runtime) {
		line, message := describe(parseErr)
		fault = &lang.Problem{Reason: lang.Unrewritable, Line: line, Message: fmt.Sprintf(
			"this is syntax that legate cannot follow (%s); spell it more plainly, or move the constants to a file of their own", message)}
	}
	if len(result.Sites) > 0 {
		complaint, err := checkRewritten(ctx, source, result.Edits(job.Runtime), job.Exec)
		if err != nil || complaint == nil {
			return result, err
		}
		fault = &lang.Problem{Reason: lang.Unrewritable, Line: complaint.Line, Message: fmt.Sprintf(
			"would not parse once rewritten (%s); assign the constant in a plain statement of its own", complaint.Message)}
	} else if sure {
		return result, nil
	}
	complaint, err := check(ctx, source, source.Data, job.Exec)
	if complaint != nil {
		complaint.Message += "; fix it, or set subject.interpreter if it is not for " + path.Base(source.Interpreter)
		result.Problems = []lang.Problem{*complaint}
	} else if fault != nil {
		result.Problems = append(result.Problems, *fault)
	}
	return result, err
}

func checkRewritten(ctx context.Context, source lang.Source, edits []lang.Edit, exec lang.Exec) (*lang.Problem, error) {
	out, err := lang.Apply(source.Data, edits)
	if err == nil {
		_, _, err = parse(out, source.Interpreter)
	}
	if err != nil {
		line, message := describe(err)
		return &lang.Problem{Line: line, Message: message}, nil
	}
	return check(ctx, source, out, exec)
}

// check returns the shell's own complaint about a text, if it has one. -n runs none of it.
func check(ctx context.Context, source lang.Source, text []byte, exec lang.Exec) (*lang.Problem, error) {
	argv := []string{source.Interpreter, "-n"}
	switch dialectOf(source.Interpreter) {
	case syntax.LangBash:
		argv = append(argv, "-O", "extglob") // a script would turn it on as it runs
	case syntax.LangZsh:
		argv = append(argv, "-f") // no start-up files
	}
	_, stderr, exit, err := exec(ctx, argv, text)
	if err != nil || exit == 0 {
		return nil, err
	}
	// Nothing says which shell a file without a #! line is for.
	if source.Interpreter == "sh" && !bytes.HasPrefix(source.Data, []byte("#!")) {
		source.Interpreter = "bash"
		if complaint, err := check(ctx, source, text, exec); complaint == nil && err == nil {
			return nil, nil
		}
	}
	line, message := readComplaint(string(stderr))
	if _, _, parseErr := parse(text, source.Interpreter); line == 0 && parseErr != nil {
		line, _ = describe(parseErr)
	}
	return &lang.Problem{Reason: lang.SyntaxError, Line: line, Message: message}, nil
}

func mentionsTarget(data []byte, rt *lang.Runtime) bool {
	return slices.ContainsFunc(rt.Targets, func(t lang.Target) bool {
		return slices.ContainsFunc(append([]string{t.Name}, t.Live...), func(text string) bool {
			return bytes.Contains(data, []byte(text))
		})
	})
}

func (shell) Support(rt *lang.Runtime) map[string][]byte {
	var shim strings.Builder
	set := func(name, value string) {
		fmt.Fprintf(&shim, " %s_%s=%s", rt.Marker, name, files.QuoteShell(value))
	}
	fmt.Fprintf(&shim, "%s_settings() {\n", rt.Marker)
	set("sandbox", rt.Dir)
	set("mirror", rt.Mirror)
	set("evidence", rt.Evidence)
	shim.WriteString("\ncase $1 in\n")
	for i, t := range rt.Targets {
		fmt.Fprintf(&shim, "%d)", i)
		set("dest", t.Dest)
		for j := range 3 { // there are at most three spellings
			set(fmt.Sprint("live", j), t.Live[j%len(t.Live)])
		}
		shim.WriteString(" ;;\n")
	}
	shim.WriteString("esac\n}\n\n" + code("%s", shimProgram)(rt))
	return map[string][]byte{"shim.sh": []byte(shim.String()), "load.sh": []byte(loadProgram)}
}

func (shell) Loader(rt *lang.Runtime, main lang.Source) []string {
	argv := []string{main.Interpreter}
	for _, flag := range main.Flags {
		if flag != "-" && flag != "--" {
			argv = append(argv, flag)
		}
	}
	return append(argv, "-c", `. "$1"`, rt.Copy(main.Name), rt.Home+"/load.sh")
}
