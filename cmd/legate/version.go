package main

import (
	"runtime/debug"

	"github.com/legate-ci/legate/cmd/legate/internal/usage"
)

// version is set by the linker for a release.
var version string

func versionCommand() command {
	return command{
		Command: usage.Command{
			Name: "version", Summary: "print legate's version",
			About:    "Prints the version, which every report records too.",
			Examples: []usage.Entry{{Term: "legate --version", Text: "the same as legate version"}},
		},
		run: func(c *call) error { return c.answer("legate " + currentVersion() + "\n") },
	}
}

func currentVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
