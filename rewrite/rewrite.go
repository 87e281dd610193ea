// Package rewrite makes a copy of a script whose state paths point into a sandbox.
//
// [Prepare] turns captured source into a [Program], or says why it cannot. [Program.Sandbox] renders
// that for one folder, and [Sandbox.Build] puts it on disk. After legs have run, [Sandbox.Evidence]
// tells which paths each constant really took.
//
// Every assignment to a named constant, and every string literal at or under its live path, is
// redirected; the original expression is still evaluated, and lines keep their numbers. A path that
// the script puts together in any other way is not redirected: that is for a fence and the watch.
//
// The package never runs the subject's code, never reads the subject from disk (only seeds, and the
// package.json above a script), and starts no process but through the [Exec] that it is given.
package rewrite

import (
	"context"
	"fmt"
	"io/fs"
	"strings"
)

// Exec runs a parser or a syntax check to its end. argv is short and fixed, and program text and
// data go on stdin. err means that the process could not start. It may be called concurrently.
type Exec func(ctx context.Context, argv []string, stdin []byte) (stdout, stderr []byte, exit int, err error)

// Subject is a script as it was captured.
type Subject struct {
	// Root is the absolute path, free of links, of the folder that file names are relative to.
	Root string
	// Main names the one of Files that is the script itself.
	Main string
	// Files are the script and its includes. Those that are source code are rewritten.
	Files []File
	// Data files are copied beside them as they are.
	Data []File
	// Module is the script's name for `python -m`, if it has one.
	Module string
	// Language and Interpreter, if set, override Main's #! line and extension.
	Language, Interpreter string
	// Aliases are other folders that stand for Root: Python imports from them find the copy too.
	Aliases []string
	// Replaces is the absolute path of a script that Main stands in for, perhaps under another name.
	// A Python import that finds that script gets Main instead.
	Replaces string
}

// File is a captured file. Name is slash-separated and relative to the subject's root.
type File struct {
	Name string
	Data []byte
	Mode fs.FileMode
}

// Constant names a constant in the subject and the live path that it stands for.
type Constant struct {
	Name string
	// Live is absolute, and need not exist.
	Live string
	// Seed is what the destination starts as: nothing if empty, a copy of the live path if
	// [SeedLive], else a copy of this absolute path, which must exist.
	Seed string
	// Except holds globs for what a seeded folder leaves out. One without a slash matches a name at
	// any depth; others match the path relative to the folder.
	Except []string
}

// SeedLive is the [Constant.Seed] that copies the live path, if it exists.
const SeedLive = "live"

// Reason is why a subject is refused, as reports spell it.
type Reason string

// The reasons for which [Prepare] refuses.
const (
	SyntaxError     Reason = "syntax_error"
	ConstantMissing Reason = "constant_missing"
	Unrewritable    Reason = "unrewritable"
)

// Problem is one reason why a subject cannot be rewritten.
type Problem struct {
	Reason Reason
	File   string // relative to the root
	Line   int    // 0 if no line is to blame
	Name   string // the constant, if one is concerned
	// Message says what is wrong and then the way out, without the file or the line.
	Message string
}

func (p Problem) String() string {
	if p.Line == 0 {
		return fmt.Sprintf("%s: %s", p.File, p.Message)
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// Problems is the error by which [Prepare] refuses a subject. It holds every problem found.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Site is a line on which a constant, or a literal that is its live path, is redirected.
type Site struct {
	File string
	Line int
	Name string
}
