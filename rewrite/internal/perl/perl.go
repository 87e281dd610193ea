// Package perl rewrites Perl source. [New] returns the language.
//
// perl -c runs BEGIN blocks and use statements, so Perl is never asked about a subject: package lexer reads it. The
// only syntax errors found are unbalanced brackets and quotes, heredocs and formats that never end.
//
// # What is rewritten
//
// A constant named X is the scalar $X in any package and scope, or the constant X.
//
//   - Assignments: plain or with my, our, local or state, chained, in a list, or as a default in a signature.
//   - Updates: ||=, //=, .= and their kin, s/// and tr///. After one, the variable's value is redirected
//     whether or not the right side ran.
//   - The variable of a foreach loop.
//   - use constant in both forms, sub X () { EXPRESSION }, Readonly and const.
//   - Strings and qw words that are a live path or lie under one, also where a variable follows the live
//     folder's slash, and after the mode in a two-argument open.
//
// Context, taint, $!, $@ and $_ are kept. Path::Tiny and other objects that print as a path are rebuilt with their
// class's new. A final newline is kept and is no part of the path, since chomp usually follows.
//
// # What is refused
//
//   - An assignment to the glob *X, or to $X in a list where its position cannot be counted.
//   - $X as one of a loop's several variables.
//   - An assignment inside a string given to eval, s///e or @{[ ]}, or after __END__ for SelfLoader or AutoLoader.
//   - use constant with qw, and a call without parentheses that leaves the end of a list's or a state's value in doubt.
//   - A file whose rewrite depends on whether a slash after an imported word divides or opens a pattern.
//
// # Limits
//
// Writes through a reference (GetOptions(file => \$X)), an alias or a symbolic name are not assignments, nor are
// arguments bound by a signature. Hash keys, patterns, heredocs, backquotes and the operands of require and use lib
// keep a live path. Source filters are not seen. A sandbox path beyond ASCII is bytes, which Perl re-encodes if the
// script joins it to a decoded string.
//
// An import leg runs its code in the file's first package, whose name is
// $subject and subject; variables declared with my are out of its reach, and a script with no "unless caller" runs whole.
package perl

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/legate-ci/legate/rewrite/internal/lang"
	"github.com/legate-ci/legate/rewrite/internal/perl/lexer"
)

var (
	//go:embed shim.pl
	shimSource string
	//go:embed loader.pl
	loaderSource string
)

const loaderName = "loader.pl"

// New returns the Perl language.
func New() lang.Language { return language{} }

type language struct{}

func (language) Identity() lang.Identity {
	return lang.Identity{Name: "perl", Extensions: []string{".pl", ".pm", ".plx", ".perl"}, Interpreters: []string{"perl"}, Default: "perl"}
}

func (language) Rewrite(ctx context.Context, job lang.Job) ([]lang.Result, error) {
	results := make([]lang.Result, len(job.Sources))
	for i, source := range job.Sources {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		results[i] = rewrite(source.Data, job.Runtime)
	}
	return results, nil
}

func rewrite(src []byte, rt *lang.Runtime) lang.Result {
	file, err := lexer.Scan(src)
	if syntax := (*lexer.Error)(nil); errors.As(err, &syntax) {
		return lang.Result{Problems: []lang.Problem{{
			Reason: lang.SyntaxError, Line: syntax.Line,
			Message: syntax.Message + "; correct the file, or if perl accepts it, put parentheses around the arguments here",
		}}}
	}
	found := findSites(file, rt)
	found.settleDoubts()
	if len(found.Sites) > 0 {
		found.Edits = found.render
		found.checkCopy()
	}
	return found.Result
}

// settleDoubts refuses a file in which the other reading of a slash is also Perl, and is rewritten differently.
func (f *finder) settleDoubts() {
	for _, doubt := range f.Doubts {
		other, err := lexer.ScanOtherwise(f.Source, doubt)
		if err == nil && !slices.Equal(findSites(other, f.rt).insertions, f.insertions) {
			f.refuse(doubt, "", "this slash may divide or open a pattern, and the rewrite depends on which; put () after the word before it, or write m/")
			return
		}
	}
}

// checkCopy makes sure that the edits leave a file that still scans.
func (f *finder) checkCopy() {
	edited, err := lang.Apply(f.Source, f.render(f.rt))
	if err == nil {
		_, err = lexer.Scan(edited)
	}
	if err != nil {
		f.Problems = append(f.Problems, lang.Problem{
			Reason: lang.Unrewritable, Line: f.Sites[0].Line,
			Message: fmt.Sprintf("the rewritten file would not be Perl (%v); assign the path in a statement of its own", err),
		})
	}
}

// render loads the shim before the first statement, so that it exists for use constant and no pragma bears on it.
func (f *finder) render(rt *lang.Runtime) []lang.Edit {
	first := f.At(0).Start
	load := "BEGIN { local $!; require " + quote(path.Join(rt.Home, shimName(rt))) + " } "
	edits := []lang.Edit{{Start: first, End: first, Text: load}}
	for _, in := range f.insertions {
		edits = append(edits, lang.Edit{Start: in.offset, End: in.offset, Text: strings.ReplaceAll(in.text, shimPackage, rt.Marker)})
	}
	return edits
}

func shimName(rt *lang.Runtime) string { return rt.Marker + ".pl" }

func (language) Support(rt *lang.Runtime) map[string][]byte {
	var shim bytes.Buffer
	shim.WriteString(strings.Replace(shimSource, "package "+shimPackage, "package "+rt.Marker, 1))
	fmt.Fprintf(&shim, "\nconfigure(%s, %s, %s, %d,\n", quote(rt.Dir), quote(rt.Mirror), quote(rt.Evidence), lang.ExitLost)
	for _, target := range rt.Targets {
		fmt.Fprintf(&shim, "    [%s", quote(target.Dest))
		for _, live := range target.Live {
			fmt.Fprintf(&shim, ", %s", quote(live))
		}
		shim.WriteString("],\n")
	}
	shim.WriteString(");\n")
	return map[string][]byte{shimName(rt): shim.Bytes(), loaderName: []byte(loaderSource)}
}

func (language) Loader(rt *lang.Runtime, main lang.Source) []string {
	argv := []string{main.Interpreter}
	for _, flag := range main.Flags {
		// Other switches, such as -n, would apply to the loader itself.
		if rest, ok := strings.CutPrefix(flag, "-"); ok && rest != "" && (strings.Trim(rest, "wWXtT") == "" || rest[0] == 'I' && rest != "I") {
			argv = append(argv, flag)
		}
	}
	return append(argv, path.Join(rt.Home, loaderName), rt.Copy(main.Name), firstPackage(main.Data))
}

func firstPackage(src []byte) string {
	if file, err := lexer.Scan(src); err == nil {
		for i, t := range file.Tokens {
			if t.Parent < 0 && file.Is(i, "package") && file.At(i+1).Kind == lexer.Key {
				return file.Text(i + 1)
			}
		}
	}
	return "main"
}

// quote returns a Perl string in plain ASCII that stands for the bytes of s.
func quote(s string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || strings.IndexByte(`"\$@`, c) >= 0 {
			quoted = fmt.Appendf(quoted, `\x%02x`, c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(quoted) + `"`
}
