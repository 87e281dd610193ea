package main

import "github.com/legate-ci/legate/cmd/legate/internal/usage"

func helpCommand() command {
	return command{
		Command: usage.Command{
			Name: "help", Args: "[COMMAND]", Summary: "show the commands, or one command's flags and examples",
			About:    "Lists the commands, or shows the flags and examples of one.",
			Examples: []usage.Entry{{Term: "legate help run", Text: "the same as legate run --help"}},
		},
		most: 1,
		run:  showHelp,
	}
}

func showHelp(c *call) error {
	if len(c.operands) == 0 {
		return c.answer(program().Help())
	}
	topic, err := lookUp(c.operands[0])
	if err != nil {
		return err
	}
	return c.answer(program().CommandHelp(topic.described()))
}

// program describes the whole command line.
func program() *usage.Program {
	p := &usage.Program{
		Name: "legate", Version: currentVersion(),
		Summary: "run an operations script for real, without touching its live state",
		About: `A manifest, legate.yaml, names a script (the subject), the live paths that it
			writes, and the commands to try (the legs). legate points a copy of the script into
			a sandbox, fences each leg off the live paths, and watches those paths to prove that
			nothing changed.

			To begin, run "legate init SCRIPT", then "legate run".`,
		Exits: exitCodes(),
		Environment: []usage.Entry{
			{Term: "NO_COLOR", Text: "If set and not empty, nothing is coloured."},
			{Term: "TERM", Text: "If dumb, there is neither colour nor a progress line."},
			{Term: "TMPDIR", Text: "Where sandboxes are made."},
			{Term: "XDG_STATE_HOME", Text: "Backups and recovery records are in legate/ under it. The default is ~/.local/state."},
			{Term: "SSH_AUTH_SOCK", Text: "The agent that sign asks, for a public or an encrypted key."},
			{Term: "GITHUB_ACTIONS", Text: "If true, annotations go to standard error, and a summary is appended to $GITHUB_STEP_SUMMARY."},
		},
	}
	for _, c := range commands() {
		p.Commands = append(p.Commands, c.described())
	}
	return p
}

// described is the command as users are told of it.
func (c command) described() usage.Command {
	d := c.Command
	for _, o := range c.options {
		if o.barred == "" {
			d.Flags = append(d.Flags, o.Flag)
		}
	}
	d.Flags = append(d.Flags, helpOption.Flag)
	if d.Name == "help" {
		d.Operand.Choices = commandNames()
	}
	return d
}
