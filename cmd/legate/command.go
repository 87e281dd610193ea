package main

import (
	"errors"
	"slices"
	"strings"
	"syscall"

	"github.com/legate-ci/legate/cmd/legate/internal/console"
	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/gate"
	"github.com/legate-ci/legate/reports"
)

// A command is one row of the table that parsing, help, completion and the man page share.
type command struct {
	usage.Command // its Flags are filled in from options

	options []option
	// least and most bound the number of operands.
	least, most int
	// afterDashes, if set, is the hint for an unknown flag, which may have been meant for another program.
	afterDashes string
	run         func(*call) error
	// runMany, if set, handles a call that names several manifests, or a pattern for them.
	runMany func(*call) error
	// abort, if set, handles a wrong call of a command that owes a report.
	abort func(*call, error) error
}

// commands is the table, in the order that help lists it.
func commands() []command {
	return []command{
		tryCommand(), initCommand(), planCommand(), runCommand(),
		deployCommand(), historyCommand(), rollbackCommand(),
		fingerprintCommand(), verifyCommand(), signCommand(), attestCommand(),
		reproduceCommand(), mergeCommand(),
		doctorCommand(), recoverCommand(),
		schemaCommand(), completionCommand(), manCommand(), versionCommand(), helpCommand(),
	}
}

// A call is one use of a command: what was typed, and where output goes.
type call struct {
	*console.Console
	command command
	words   []string // all that followed the command's name

	operands []string
	trailing int // how many of the operands came after "--"

	files          []string // every -f
	file           string   // the first of them
	key, signers   string
	opts           gate.Options
	target         string
	drafting       gate.InitOptions
	try            gate.TryOptions
	recovery       gate.RecoverOptions
	quiet, verbose bool
	showDiff, help bool
}

// dispatch runs the command that args name, and returns the exit code.
func dispatch(out *console.Console, args []string) int {
	c := &call{Console: out}
	err := c.start(args)
	if failure := out.Out.Failure(); failure != nil && !errors.Is(failure, syscall.EPIPE) {
		out.Say("the result could not be printed: %v", failure)
	}
	code, unsaid := exitCode(err)
	if unsaid {
		out.Say("%v", err)
	}
	return code
}

func (c *call) start(args []string) (err error) {
	if len(args) == 0 {
		c.Err.Print(program().Help())
		return errors.New("name a command, such as `legate run`")
	}
	if c.command, err = lookUp(args[0]); err != nil {
		return err
	}
	c.words = args[1:]
	c.opts = gate.Options{ReportDir: defaultReportDir, Version: currentVersion()}
	switch err := c.parse(); {
	case err != nil && c.command.abort != nil:
		return c.command.abort(c, err)
	case err != nil:
		return err
	case c.help:
		return c.answer(program().CommandHelp(c.command.described()))
	case c.namesMany():
		return c.command.runMany(c)
	}
	return c.command.run(c)
}

func lookUp(name string) (command, error) {
	switch name {
	case "-h", "--help":
		name = "help"
	case "--version":
		name = "version"
	}
	all := commands()
	if i := slices.IndexFunc(all, func(c command) bool { return c.Name == name }); i >= 0 {
		return all[i], nil
	}
	hint := "`legate help` lists the commands"
	if near := usage.Closest(strings.TrimLeft(name, "-"), commandNames()); near != "" {
		hint = "did you mean `legate " + near + "`?"
	} else if strings.HasPrefix(name, "-") {
		hint = "the command comes before its flags, as in `legate run -f legate.yaml`"
	}
	return command{}, wrongCall(hint, "there is no command named %q", name)
}

func commandNames() (names []string) {
	for _, c := range commands() {
		names = append(names, c.Name)
	}
	return names
}

// answer prints text of legate's own that is a command's whole result, so that losing it is an error.
func (c *call) answer(text string) error {
	c.Out.Print(text)
	if c.Out.Failure() != nil {
		return verdict{&reports.Report{Verdict: reports.VerdictIncomplete}}
	}
	return nil
}
