package job

import (
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/legate-ci/legate/gate/internal/problem"
)

var (
	// incidental commands stand around a job, and are never the job.
	incidental = []string{"[", "test", "true", "false", ":", "command", "which", "type", "echo", "printf", "sleep", "exit", "logger", "set", "umask", "ulimit", "unset"}
	// preparatory commands are the job only if their line has no other.
	preparatory = []string{"mkdir", "touch", "chmod", "chown", "rm", "date"}
)

// parse returns a job for each command of shell text, as it would be started after those before it.
// The first is the one that the text is most likely about.
func (j Job) parse(text string) (jobs []Job, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return nil, problem.New("mend it, or give init the script and its arguments", "%s: the command is not shell text: %v", j.Source, err)
	}
	visit := func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Word:
			return false
		case *syntax.Stmt:
			if len(node.Redirs) > 0 {
				j.note("the command's redirections are left out, so that the gate sees its output")
			}
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe || node.Op == syntax.PipeAll {
				j.note("the command's pipe is left out, so that the gate sees its output and its exit code")
			}
		case *syntax.DeclClause:
			j.assign(node.Args)
		case *syntax.CallExpr:
			found, failed := j.call(node)
			jobs = append(jobs, found...)
			if failed != nil {
				err = failed
			}
		}
		return true
	}
	syntax.Walk(file, visit)
	if i := slices.IndexFunc(jobs, func(j Job) bool { return !slices.Contains(preparatory, filepath.Base(j.Script)) }); i > 0 {
		jobs = slices.Concat(jobs[i:], jobs[:i])
	}
	return jobs, err
}

// An environ is a job's variables and positional parameters, as a shell sees them.
type environ struct {
	expand.Environ
	params []string
}

func (e environ) Get(name string) expand.Variable {
	if name == "@" || name == "*" {
		return expand.Variable{Set: true, Kind: expand.Indexed, List: e.params[min(1, len(e.params)):]}
	}
	return e.Environ.Get(name)
}

// expansion expands words as the job's shell would. What would run a command is an error.
func (j *Job) expansion() *expand.Config {
	var pairs []string
	for _, v := range j.Env {
		pairs = append(pairs, v.Name+"="+v.Value)
	}
	for i, param := range j.params {
		pairs = append(pairs, strconv.Itoa(i)+"="+param)
	}
	return &expand.Config{
		Env:       environ{expand.ListEnviron(pairs...), j.params},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", errors.New("it is a process substitution") },
	}
}

// noteUnset names the variables of a word that have neither a value nor a default, such as the shell's own.
func (j *Job) noteUnset(word *syntax.Word) {
	env := j.expansion().Env
	for node := range syntax.Preorder(word) {
		if p, ok := node.(*syntax.ParamExp); ok && p.Param != nil && p.Exp == nil && !env.Get(p.Param.Value).IsSet() {
			j.note("$%s is not set by the job's file, so it is taken to be empty", p.Param.Value)
		}
	}
}

func (j *Job) assign(assigns []*syntax.Assign) {
	for _, a := range assigns {
		if a.Name == nil || a.Naked {
			continue
		}
		if value, err := expand.Literal(j.expansion(), a.Value); err != nil {
			j.note("%s is left out, since a command gives its value", a.Name.Value)
		} else {
			j.set(a.Name.Value, value)
		}
	}
}

// call takes in one simple command, and returns the jobs that it starts.
func (j *Job) call(call *syntax.CallExpr) ([]Job, error) {
	own := *j
	var argv []string
	for _, word := range call.Args {
		fields, err := expand.Fields(j.expansion(), word)
		if err != nil && argv == nil {
			return nil, problem.New("write its path out, or give init the script and its arguments alone", "%s: the command is only known when the job runs: %v", j.Source, err)
		} else if err != nil {
			own.ArgsErr = problem.New("give init the arguments of one run, after the script and --", "%s: an argument is only known when the job runs: %v", j.Source, err)
			break
		}
		argv = append(argv, fields...)
		own.noteUnset(word)
		if strings.ContainsAny(word.Lit(), "*?") {
			own.note("the wildcard in an argument is passed on as it is, and not expanded")
		}
	}
	switch {
	case len(argv) == 0:
		j.assign(call.Assigns)
	case argv[0] == "cd":
		j.Dir = j.path(append(argv, j.Getenv("HOME"))[1])
	case argv[0] == "." || argv[0] == "source":
		j.note("%s is not sourced: if it only sets variables, list it under env_file", strings.Join(argv[1:min(2, len(argv))], ""))
	case !slices.Contains(incidental, filepath.Base(argv[0])):
		own.assign(call.Assigns)
		return own.start(argv)
	}
	return nil, nil
}
