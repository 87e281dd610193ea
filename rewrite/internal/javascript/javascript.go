// Package javascript rewrites JavaScript (CommonJS and ES modules) and
// TypeScript. [New] returns the language.
//
// # What is rewritten
//
// The value given to the constant, or to a field or property of that name, by
//
//   - const, let, var and using, exported or not, with or without a type;
//   - =, ||=, &&=, ??= and +=, on a name or a member (exports.X, this.X, o["X"]);
//     every target of a chain, a = X = value, gets the new value;
//   - a class field, static or #private, and a parameter's default;
//   - destructuring, in a declaration or an assignment, defaults included;
//   - a property of the object literal that is module.exports or the default
//     export. The keys of other objects are not constants.
//
// Strings, and templates up to their first substitution, that are a live path,
// lie under one, or are its file: URL. Comments, regular expressions, tagged
// templates, directives, types, ambient declarations and the specifiers of
// import declarations stay as they are.
//
// A string, a file: string, a URL and a Buffer keep their types. Any other
// value (a number, a promise, a function) stays.
//
// # What is refused
//
// The constant as the variable of for-in or for-of; in a pattern whose own
// defaults read it; as the target of += or of destructuring when finding the
// target runs code (f().X += y); and as an enum member that holds a path other
// than the live one written out. Also a file that mentions the constant, in
// syntax that Node.js accepts and this package does not.
//
// # Limits
//
// The copy lies in the sandbox, with its package.json but away from node_modules.
// Packages are found where the original finds them, through NODE_OPTIONS (for ES
// modules, from Node.js 20.6). They are read in place and are not rewritten.
// An import declaration is not an assignment: the file that it names must be
// captured for the constant to be redirected.
//
// A function that is turned into text and run elsewhere cannot reach the shim,
// and throws. A literal in an enum is replaced without evidence. Destructuring
// in an exported declaration exports one more name. A script with no main guard
// runs whole in an import leg. JSX and Flow are not read. Node.js checks the
// syntax where it is the interpreter and knows the language; elsewhere the only
// check is this package's, which is looser. Deno and Bun are not supported.
package javascript

import (
	"bytes"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/legate-ci/legate/rewrite/internal/javascript/survey"
	"github.com/legate-ci/legate/rewrite/internal/javascript/syntax"
	"github.com/legate-ci/legate/rewrite/internal/lang"
)

// New returns the language of JavaScript and TypeScript files.
func New() lang.Language { return language{} }

type language struct{}

func (language) Identity() lang.Identity {
	return lang.Identity{
		Name:         "javascript",
		Aliases:      []string{"js", "node", "typescript", "ts"},
		Extensions:   []string{".js", ".cjs", ".mjs", ".ts", ".cts", ".mts"},
		Interpreters: []string{"node", "nodejs", "tsx", "ts-node"},
		Default:      "node",
		ProjectFile:  "package.json",
	}
}

func (language) Rewrite(ctx context.Context, job lang.Job) ([]lang.Result, error) {
	files, results := make([]*file, len(job.Sources)), make([]lang.Result, len(job.Sources))
	var checks []*check
	originals, copies := make([]*check, len(files)), make([]*check, len(files))
	for i, source := range job.Sources {
		f := read(source)
		files[i], results[i] = f, f.plan(job.Runtime)
		originals[i] = newCheck(f)
		checks = append(checks, originals[i])
		if results[i].Edits == nil {
			continue
		}
		var err error
		if source.Data, err = lang.Apply(source.Data, results[i].Edits(job.Runtime)); err != nil {
			return nil, err
		}
		copies[i] = newCheck(read(source))
		checks = append(checks, copies[i])
	}
	if err := runChecks(ctx, job.Exec, checks); err != nil {
		return nil, err
	}
	for i, f := range files {
		switch {
		case originals[i].fault != nil:
			results[i] = lang.Result{Problems: []lang.Problem{*originals[i].fault}}
		case f.fault != nil && f.mentions(job.Runtime):
			results[i].Problems = append(results[i].Problems, lang.Problem{
				Reason: lang.Unrewritable, Line: f.line(f.fault.Offset),
				Message: "legate cannot read this syntax (" + f.fault.Message + "); move the constant to a file of its own",
			})
		case copies[i] != nil && copies[i].fault != nil:
			results[i].Problems = append(results[i].Problems, lang.Problem{
				Reason: lang.Unrewritable, Line: copies[i].fault.Line,
				Message: "the rewritten copy does not parse (" + copies[i].fault.Message + "); assign the constant in a statement of its own",
			})
		}
	}
	return results, nil
}

func (language) Survey(_ context.Context, script lang.Source, _ lang.Exec) (lang.Survey, error) {
	f := read(script)
	return survey.Read(script, f.File, f.line), nil
}

// A file is a source that has been scanned.
type file struct {
	lang.Source
	*syntax.File               // empty if there is a fault
	fault        *syntax.Error // why it could not be scanned
	typed        bool
	lineStarts   []int
}

func read(source lang.Source) *file {
	f := &file{Source: source, lineStarts: []int{0}}
	switch path.Ext(source.Name) {
	case ".js", ".cjs", ".mjs":
	case ".ts", ".cts", ".mts":
		f.typed = true
	default:
		f.typed = strings.HasPrefix(path.Base(source.Interpreter), "ts")
	}
	var err error
	if f.File, err = syntax.Scan(source.Data, f.typed); errors.As(err, &f.fault) || f.ambient() {
		f.File = &syntax.File{}
	}
	for i, b := range source.Data {
		if b == '\n' {
			f.lineStarts = append(f.lineStarts, i+1)
		}
	}
	return f
}

// ambient is whether the file only declares types, and so never runs.
func (f *file) ambient() bool {
	return f.typed && strings.HasSuffix(strings.TrimSuffix(f.Name, path.Ext(f.Name)), ".d")
}

// module is whether the file is known to be an ES module.
func (f *file) module() bool {
	ext := path.Ext(f.Name)
	return ext == ".mjs" || ext == ".mts" || f.Module && ext != ".cjs" && ext != ".cts"
}

func (f *file) line(offset int) int {
	line, _ := slices.BinarySearch(f.lineStarts, offset+1)
	return line
}

func (f *file) text(s syntax.Span) []byte { return f.Data[s.Start:s.End] }

// mentions is whether a file that could not be scanned might hold a site.
func (f *file) mentions(rt *lang.Runtime) bool {
	holds := func(text string) bool { return bytes.Contains(f.Data, []byte(text)) }
	return slices.ContainsFunc(rt.Targets, func(t lang.Target) bool {
		return holds(t.Name) || slices.ContainsFunc(t.Live, func(live string) bool { return holds(path.Base(live)) })
	})
}
