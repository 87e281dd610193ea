package job

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/legate-ci/legate/gate/internal/problem"
)

// scenery lists the commands that stand around a job, and are never the job.
const scenery = " [ test true false : command which type echo printf sleep exit logger set umask ulimit unset "

// wrappers are the commands that start another. Each has its options that take
// a value, and the number of operands that come before the command.
var wrappers = map[string]struct {
	valued   string
	operands int
}{
	"env":         {valued: "-u --unset -C --chdir"},
	"flock":       {"-w --wait --timeout -E --conflict-exit-code", 1},
	"timeout":     {"-k --kill-after -s --signal", 1},
	"nice":        {valued: "-n --adjustment"},
	"ionice":      {valued: "-c --class -n --classdata"},
	"chrt":        {operands: 1},
	"taskset":     {operands: 1},
	"stdbuf":      {valued: "-i -o -e"},
	"sudo":        {valued: "-u --user -g --group"},
	"runuser":     {valued: "-u --user -g --group"},
	"systemd-cat": {valued: "-t --identifier -p --priority"},
	"exec":        {}, "nohup": {}, "setsid": {}, "chronic": {}, "cronic": {}, "run-one": {},
}

// parse returns a job for each command of shell text, as it would be started after those before it.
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
			if jobs = append(jobs, found...); failed != nil {
				err = failed
			}
		}
		return true
	}
	syntax.Walk(file, visit)
	return jobs, err
}

func (j *Job) expansion() *expand.Config {
	var pairs []string
	for _, v := range j.Env {
		pairs = append(pairs, v.Name+"="+v.Value)
	}
	return &expand.Config{Env: expand.ListEnviron(pairs...)}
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
		if err != nil {
			own.ArgsErr = problem.New("give init the arguments of one run, after the script and --", "%s: an argument is only known when the job runs: %v", j.Source, err)
			break
		}
		if argv = append(argv, fields...); strings.ContainsAny(word.Lit(), "*?") {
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
	case !strings.Contains(scenery, " "+filepath.Base(argv[0])+" "):
		own.assign(call.Assigns)
		return own.start(argv)
	}
	return nil, nil
}

// start looks through wrappers, shells and interpreters for the script that argv runs.
func (j Job) start(argv []string) ([]Job, error) {
	if len(argv) == 0 {
		return nil, nil
	}
	name := filepath.Base(argv[0])
	if _, wraps := wrappers[name]; wraps {
		return j.start(j.unwrap(name, argv[1:]))
	}
	script := 0
	if regexp.MustCompile(`^((ba|da|z)?sh|(python|perl|ruby)[\d.]*|node(js)?)$`).MatchString(name) {
		script = 1 + slices.IndexFunc(argv[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	}
	switch option := argv[max(script-1, 0)]; {
	case script > 1 && strings.HasSuffix(name, "sh") && strings.HasSuffix(option, "c") && option[1] != '-':
		return j.parse(argv[script])
	case script == 0 || slices.Contains([]string{"-m", "-c", "-e"}, option) && !strings.HasSuffix(name, "sh"):
		j.Script, j.Args = j.locate(argv[0]), argv[1:]
	default:
		j.Script, j.Args, j.Interpreter = j.path(argv[script]), argv[script+1:], argv[:script]
	}
	return []Job{j}, nil
}

// unwrap takes in what a wrapper sets, and returns the command that it starts.
func (j *Job) unwrap(name string, args []string) []string {
	if name != "env" && name != "exec" {
		j.note("%s, which starts the script, is left out", name)
	}
	wrapper := wrappers[name]
	for operands := wrapper.operands; len(args) > 0; args = args[1:] {
		option, value, joined := strings.Cut(args[0], "=")
		switch {
		case name == "flock" && (option == "-c" || option == "--command"):
			return append([]string{"sh", "-c"}, args[1:]...)
		case strings.HasPrefix(option, "-"):
			if !joined && len(args) > 1 && slices.Contains(strings.Fields(wrapper.valued), option) {
				value, args = args[1], args[1:]
			}
			j.takeOption(name+" "+option, value)
		case joined && (name == "env" || name == "sudo"):
			j.set(option, value)
		case operands > 0:
			operands--
		default:
			return args
		}
	}
	return nil
}

func (j *Job) takeOption(option, value string) {
	switch option {
	case "env -i", "env -", "env --ignore-environment":
		j.Env = nil
	case "env -u", "env --unset":
		j.unset(value)
	case "env -C", "env --chdir":
		j.Dir = j.path(value)
	case "sudo -u", "sudo --user", "runuser -u", "runuser --user":
		j.User = value
		j.logIn()
	}
}
