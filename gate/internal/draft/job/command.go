package job

import (
	"path/filepath"
	"slices"
	"strings"
)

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
	"time":        {valued: "-f --format -o --output"},
	"systemd-cat": {valued: "-t --identifier -p --priority"},
	"exec":        {}, "nohup": {}, "setsid": {}, "chronic": {}, "cronic": {}, "run-one": {},
}

// interpreters has, for each, the letters of its options that take a value, and
// of those that give it code or a module in place of a script.
var interpreters = map[string]struct{ valued, inline string }{
	"sh": {valued: "oO"}, "bash": {valued: "oO"}, "dash": {valued: "o"}, "zsh": {valued: "o"},
	"python": {"WX", "cm"}, "perl": {"IMm", "eE"}, "ruby": {"CEIr", "e"}, "node": {"r", "ep"}, "nodejs": {"r", "ep"},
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
	script, isShellText := scriptIndex(argv)
	switch {
	case isShellText:
		j.params = argv[script+1:]
		return j.parse(argv[script])
	case script == 0:
		j.Script, j.Args = j.locate(argv[0]), argv[1:]
	default:
		j.Script, j.Args, j.Interpreter = j.path(argv[script]), argv[script+1:], argv[:script]
	}
	return []Job{j}, nil
}

// scriptIndex returns where an interpreter's script, or the text of a shell's -c, stands in argv.
// It is 0 for any other program, and for an interpreter that is given no file.
func scriptIndex(argv []string) (i int, isShellText bool) {
	name := strings.TrimRight(filepath.Base(argv[0]), "0123456789.")
	letters, known := interpreters[name]
	isShell := strings.HasSuffix(name, "sh")
	for i = 1; known && i < len(argv); i++ {
		arg := argv[i]
		switch at := strings.IndexAny(arg, letters.valued+letters.inline); {
		case !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+"):
			return i, isShellText
		case slices.Contains([]string{"--rcfile", "--require", "--import", "--env-file"}, arg):
			i++
		case strings.HasPrefix(arg, "--"):
		case at >= 0 && strings.IndexByte(letters.inline, arg[at]) >= 0:
			return 0, false
		default:
			isShellText = isShellText || isShell && strings.Contains(arg, "c")
			if at == len(arg)-1 || isShell && at >= 0 { // a shell never joins a value to its option
				i++
			}
		}
	}
	return 0, false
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
