package scan

import (
	"path"
	"slices"
	"strings"
)

// This file holds what the scanner knows of particular programs. For any other,
// each argument may be a path.

// isWrapper reports whether a program runs its operands as a command.
func isWrapper(program string) bool {
	switch path.Base(program) {
	case "env", "timeout", "nice", "ionice", "chrt", "taskset", "nohup", "setsid", "time", "stdbuf", "flock", "xargs",
		"sudo", "doas", "runuser", "setpriv", "chronic", "exec", "command", "strace", "faketime":
		return true
	}
	return false
}

// takesNames reports whether a program's bare operands are subcommands, tasks or units.
func takesNames(program string) bool {
	switch program {
	case "npm", "yarn", "pnpm", "git", "systemctl", "service", "docker", "tox", "nox":
		return true
	}
	return false
}

// isCommand reports whether argv[i] may be looked up on PATH: it is first, or
// follows a program that runs its operands.
func isCommand(argv []string, i int) bool {
	return i == 0 || isWrapper(argv[0]) || slices.Contains([]string{"bash", ".", "source"}, argv[0])
}

// isProgramName tells a wrapper's command from its options, numbers and variables.
func isProgramName(arg string) bool {
	return arg != "" && (arg[0] == '/' || isLetter(arg[0])) && !strings.Contains(arg, "=")
}

// roleOf tells what a program takes argv[i] for.
func (s *Scanner) roleOf(program string, argv []string, i int) Role {
	if arg := argv[i]; i == 0 || Splits(arg) || strings.HasPrefix(arg, "-") {
		return Operand
	}
	bare := !strings.ContainsAny(argv[i], "/.")
	switch program {
	case "make", "gmake", "just", "task", "rake":
		// Given the copy's path for a target, make would do nothing and succeed.
		if argv[i-1] != "-f" {
			return Name
		}
	case "echo", "printf":
		if bare {
			return Word
		}
	case "grep":
		firstOperand := 1 + slices.IndexFunc(argv[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") })
		if bare && i == firstOperand && argv[i-1] != "-f" {
			return Word // the pattern
		}
	}
	if bare && (slices.Contains(s.Stubs, program) || takesNames(program)) {
		return Name
	}
	return Operand
}

// styleOf tells whether argv[i] is source text, as after python -c, from the
// option before it and the program that the option belongs to.
func styleOf(argv []string, i int) style {
	if i == 0 {
		return plain
	}
	if argv[0] == "eval" || argv[0] == "trap" {
		return script
	}
	option := argv[i-1]
	if !strings.HasPrefix(option, "-") {
		return plain
	}
	// optionIs matches a long option, or the last letter of a cluster of short ones.
	optionIs := func(letters string, long ...string) bool {
		return slices.Contains(long, option) || len(option) > 1 && option[1] != '-' && strings.ContainsAny(option[len(option)-1:], letters)
	}
	for _, earlier := range slices.Backward(argv[:i-1]) {
		var source bool
		how := code
		switch strings.TrimRight(path.Base(earlier), "0123456789.") {
		case "python", "pypy":
			source = optionIs("c")
		case "node", "nodejs":
			source = optionIs("ep", "--eval", "--print")
		case "ruby":
			source = optionIs("e")
		case "perl":
			source = optionIs("eE")
		case "sh", "bash", "dash", "ash", "ksh", "mksh", "zsh", "su", "runuser", "flock", "script":
			source, how = optionIs("c", "--command") || slices.Contains(argv[:i], "-c") && afterOptions(argv, i), script
		case "env":
			source, how = optionIs("S", "--split-string"), script
		default:
			if strings.ContainsAny(earlier, "/.") {
				return plain // a script, whose option this is
			}
			continue
		}
		if source {
			return how
		}
		break
	}
	return plain
}

// afterOptions reports whether only options lie between -c and argv[i], as in sh -c -e TEXT.
func afterOptions(argv []string, i int) bool {
	between := argv[slices.Index(argv, "-c"):i]
	return !slices.ContainsFunc(between, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
}

// changesDir reports the folder that argv[i] sends its program to, as in make -C dir.
func changesDir(argv []string, i int) (string, bool) {
	for _, option := range []string{"-C", "--chdir", "--directory", "--cwd"} {
		if i > 0 && argv[i-1] == option {
			return argv[i], true
		}
		if option != "-C" {
			option += "="
		}
		if dir, ok := strings.CutPrefix(argv[i], option); ok && dir != "" {
			return dir, true
		}
	}
	return "", false
}
