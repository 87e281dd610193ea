package main

import (
	"github.com/legate-ci/legate/cmd/legate/internal/usage"
	"github.com/legate-ci/legate/gate"
)

func schemaCommand() command {
	return command{
		Command: usage.Command{
			Name: "schema", Summary: "print the manifest's JSON Schema",
			About:    "Prints the JSON Schema of the manifest, with which an editor can complete and check it.",
			Examples: []usage.Entry{{Term: "legate schema > legate.schema.json", Text: "save it beside the manifest"}},
		},
		run: func(c *call) error { return c.answer(string(gate.Schema())) },
	}
}
