// Legate runs an operations script for real before it is deployed, and keeps
// the script off its live state.
//
// Run `legate help` for the commands. This package turns flags into calls of
// [gate] and [reports], and their results into output and an exit code. Each
// command has a file, and [commands] is the table of them all.
package main

import (
	"os"

	"github.com/legate-ci/legate/cmd/legate/internal/console"
)

func main() {
	surviveClosedPipes()
	out := console.New(os.Stdout, os.Stderr)
	code := dispatch(out, os.Args[1:])
	out.Close()
	os.Exit(code)
}
