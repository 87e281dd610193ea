package main

import "github.com/legate-ci/legate/cmd/legate/internal/usage"

func completionCommand() command {
	return command{
		Command: usage.Command{
			Name: "completion", Args: "SHELL", Operand: usage.Value{Choices: []string{"bash", "zsh", "fish"}},
			Summary: "print a completion script for bash, zsh or fish",
			About:   "Prints a script that completes legate's commands, flags and values in bash, zsh or fish.",
			Examples: []usage.Entry{
				{Term: `eval "$(legate completion bash)"`, Text: "in ~/.bashrc"},
				{Term: `eval "$(legate completion zsh)"`, Text: "in ~/.zshrc, after compinit"},
				{Term: "legate completion fish > ~/.config/fish/completions/legate.fish", Text: "once, for fish"},
			},
		},
		least: 1, most: 1,
		run: func(c *call) error {
			p := program()
			scripts := map[string]func() string{"bash": p.Bash, "zsh": p.Zsh, "fish": p.Fish}
			return c.answer(scripts[c.operands[0]]())
		},
	}
}
