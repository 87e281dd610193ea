package main

import "github.com/legate-ci/legate/cmd/legate/internal/usage"

func manCommand() command {
	return command{
		Command: usage.Command{
			Name: "man", Summary: "print the man page",
			About:    "Prints the source of the man page, which has every command.",
			Examples: []usage.Entry{{Term: "legate man | man -l -", Text: "read it without installing it"}},
		},
		run: func(c *call) error { return c.answer(program().Man()) },
	}
}
