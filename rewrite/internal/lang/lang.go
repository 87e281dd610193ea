// Package lang is what the rewrite asks of a language. Implement [Language]; [Runtime] fixes what
// the rewritten code does when it runs.
//
// A language finds two kinds of site in a file: bindings of a named constant, and string literals
// that [Runtime.Match] accepts. It wraps each in a call to its shim, a small program that
// [Language.Support] puts in the sandbox. It starts no process but through [Exec], reads no file,
// and never runs the subject's code.
//
// A new language is listed in rewrite/languages.go. The conformance tests of package rewrite then
// run it in a real sandbox, along with the cases in its own testdata/conformance.txtar, where
// @LIVE@ and the variable LIVE are a scratch folder and the constant STATE stands for $LIVE/state:
//
//	forms/NAME.EXT    writes "new" to $LIVE/state; rewritten, it must write the destination instead
//	refused/NAME.EXT  must be refused as unrewritable, on the line that holds the word HERE
//	broken/NAME.EXT   must be refused as a syntax error
package lang

import "context"

// Exec runs a parser or a syntax check to its end. argv is short and fixed; program text and data
// go on stdin. The process must not run the subject's code or load anything from the working
// directory. err means that it could not start; a failure is a non-zero exit.
type Exec func(ctx context.Context, argv []string, stdin []byte) (stdout, stderr []byte, exit int, err error)

// Language rewrites the source files of one language. Implementations hold no state.
type Language interface {
	// Identity says which files are this language's.
	Identity() Identity

	// Rewrite returns one Result for each of job.Sources, in order, using as few processes as it can.
	// Syntax is checked even if there are no targets. Where the language's own syntax check runs
	// none of the code, each edited file has passed it, as rendered for job.Runtime. An error means
	// that there is no answer (the parser could not start); faults in a file are Problems.
	Rewrite(ctx context.Context, job Job) ([]Result, error)

	// Support returns the shim, the loader and the like, by file name. They are written to rt.Home.
	Support(rt *Runtime) map[string][]byte

	// Loader returns the short argv of an import leg for main, whose copy is at rt.Copy(main.Name).
	// The user's code is appended as one more argument, and may be empty. The loader loads the copy
	// without running its main part, writes a byte to the file named by the environment variable
	// LEGATE_LOADED, and runs the code with the module bound to `subject`. An error in either gives
	// a non-zero exit. The caller fails a leg that exits 0 without having written that byte.
	Loader(rt *Runtime, main Source) []string

	// Survey reads a script, without running it, for someone about to write its manifest.
	Survey(ctx context.Context, script Source, exec Exec) (Survey, error)
}

// Identity is how a language and its files are recognised.
type Identity struct {
	// Name is the manifest's `language`, such as "python". Aliases are accepted in its place.
	Name    string
	Aliases []string
	// Extensions include the dot.
	Extensions []string
	// Interpreters are program names without a version ("python" covers python3.12).
	Interpreters []string
	// Default is the interpreter of a file that names none.
	Default string
	// ProjectFile, if set, names a JSON file whose nearest instance above a source decides how that is run.
	ProjectFile string
}

// Source is one captured file.
type Source struct {
	// Name is slash-separated and relative to the subject's root; Path is where the original lies.
	Name, Path string
	Data       []byte
	// Interpreter is a program name or path, never empty. Flags follow it on the file's #! line.
	Interpreter string
	Flags       []string
}

// Job is all the files of one language in a subject.
type Job struct {
	Sources []Source
	// Runtime holds the targets to look for. Other sandboxes of the run differ only in their paths.
	Runtime *Runtime
	Exec    Exec
}

// Result is what a language found in one file.
type Result struct {
	Sites    []Site
	Problems []Problem
	// Names are the variables and constants that the file binds, for "did you mean".
	Names []string
	// Edits renders the rewrite for a sandbox, and is nil if there are no sites. It is pure.
	//
	// The edited file keeps every line's number and holds rt.Marker in plain ASCII (naming the shim
	// after the marker does that). It loads the shim by absolute path, since it may be run from the
	// original's path or copied elsewhere. rt's paths may hold any byte but NUL.
	Edits func(rt *Runtime) []Edit
}

// Site is a place where a value is redirected.
type Site struct {
	Target int // index into Runtime.Targets
	Line   int // from 1
	Kind   Kind
}

// Reason is why a subject is refused, as reports spell it.
type Reason string

// The reasons. A language gives the first two; package rewrite works out the third.
const (
	SyntaxError     Reason = "syntax_error"
	Unrewritable    Reason = "unrewritable"
	ConstantMissing Reason = "constant_missing"
)

// Problem is a fault in a file that refuses the run.
type Problem struct {
	Reason Reason
	Line   int    // from 1; 0 if unknown
	Name   string // the constant, if one is concerned
	// Message says what is wrong and then the way out, without the file or the line.
	Message string
}

// Survey is what can be told about a script by reading it. Lists may hold repeats.
type Survey struct {
	// Constants are the bindings that look like paths, in source order.
	Constants []Candidate
	// Env names the environment variables that the script reads.
	Env []string
	// Helpers are the files that it may import or source, absolute or relative to its folder.
	// Guesses and globs are welcome: those that do not exist are dropped. A part that cannot be
	// worked out is a NUL, or is spelled as in [Candidate.Value].
	Helpers []string
	// Options are the strings in it that look like command-line options, such as "--dry-run".
	Options []string
}

// Candidate is a constant that may be worth rewriting.
type Candidate struct {
	Name string
	Line int
	// Value is the path as a manifest would spell it, or empty if it cannot be worked out: $$ for a
	// dollar sign, ${X} and ${X:-default} for the environment, a leading ~ for the home folder.
	// The script's own location is spelled out from Source.Path.
	Value string
	// DerivedFrom names the constant that this one is built from, if any.
	DerivedFrom string
	// Written is whether the script appears to write, move or remove this very path.
	Written bool
}

// ImportHook is implemented by a [Language] that can steer imports through a leg's environment.
type ImportHook interface {
	// Env returns NAME=value pairs that make imports of captured files find the copy, or the
	// original. getenv gives the values that the leg would otherwise have.
	Env(rt *Runtime, original bool, getenv func(name string) string) []string
}
