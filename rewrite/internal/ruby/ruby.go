// Package ruby rewrites Ruby source. [New] returns the language.
//
// The subject's own interpreter (CRuby 2.7 or later) parses all of the files in one process and runs none of them. It
// then parses each edited file, whose tree must be the original's but for the calls of the shim.
//
// # What is rewritten
//
// A constant named X is any of X, Scope::X, @X, @@X, $X, a local variable X and an attribute object.X.
//
//   - Assignments: plain, chained, multiple, or with ||=, &&=, += and their kin, whatever the value is (a heredoc,
//     a call without parentheses, an expression with a rescue modifier).
//   - const_set, instance_variable_set and class_variable_set, given the name as a literal.
//   - Strings and %w words that are a live path or lie under one, also where #{...} follows the live folder's slash.
//
// A string keeps its class and encoding and stays frozen or not; a Pathname or a file URI stays one. Magic comments
// keep their effect. A final newline is kept and is no part of the path, since chomp! may follow.
//
// # What is refused
//
//   - X bound by a for loop, a pattern or a regular expression's named group.
//   - X in a multiple assignment where it is nested, is the splat, or follows it.
//   - Scope::X += and object.X +=, which would evaluate the left side twice.
//   - Any edit after which the file does not parse to the same tree, as under shareable_constant_value.
//
// # Limits
//
// Parameters, changes in place (X << "/a") and code in strings given to eval are not assignments. Hash keys and
// subscripts, patterns, heredocs, backquotes and the operands of require keep a live path. The shim is held by a
// global variable, so a site cannot run in a second Ractor. In an import leg, subject answers for the constants and
// methods of the top level and of the modules that the file defines; local variables are out of its reach, and a
// script with no "if __FILE__ == $0" runs whole.
package ruby

import (
	"context"
	_ "embed"
	"fmt"
	"path"
	"strings"

	"github.com/legate-ci/legate/rewrite/internal/lang"
)

var (
	//go:embed shim.rb
	shimSource string
	//go:embed loader.rb
	loaderSource string
)

const (
	loaderName = "loader.rb"
	// shimVariable stands in shim.rb for the variable that is named after the sandbox's marker.
	shimVariable = "$legate"
)

// New returns the Ruby language.
func New() lang.Language { return language{} }

type language struct{}

func (language) Identity() lang.Identity {
	return lang.Identity{Name: "ruby", Extensions: []string{".rb", ".rake", ".ru"}, Interpreters: []string{"ruby"}, Default: "ruby"}
}

func (language) Rewrite(ctx context.Context, job lang.Job) ([]lang.Result, error) {
	rt := job.Runtime
	settings := []record{{"shim", "$" + rt.Marker, header(rt)}}
	for _, target := range rt.Targets {
		settings = append(settings, append(record{"target", target.Name}, target.Live...))
	}
	answers, err := ask(ctx, job.Exec, checkSource+sitesSource, settings, job.Sources)
	if err != nil {
		return nil, err
	}
	results := make([]lang.Result, len(answers))
	for i, answer := range answers {
		results[i] = result(answer, rt.Marker)
	}
	return results, nil
}

// result reads what sites.rb said of one file, in a sandbox with the given marker.
func result(answer []record, marker string) (r lang.Result) {
	var edits []lang.Edit
	var first int
	for _, rec := range answer {
		switch rec.text(0) {
		case "name":
			r.Names = append(r.Names, rec.text(1))
		case "site":
			r.Sites = append(r.Sites, lang.Site{Target: rec.number(1), Line: rec.number(2), Kind: lang.Kind(rec.number(3))})
		case "problem":
			r.Problems = append(r.Problems, lang.Problem{Reason: lang.Reason(rec.text(1)), Line: rec.number(2), Name: rec.text(3), Message: rec.text(4)})
		case "header":
			first = rec.number(1)
		case "edit":
			edits = append(edits, lang.Edit{Start: rec.number(1), End: rec.number(2), Text: rec.text(3)})
		}
	}
	if len(r.Sites) == 0 {
		return r
	}
	r.Edits = func(rt *lang.Runtime) []lang.Edit {
		rendered := []lang.Edit{{Start: first, End: first, Text: header(rt)}}
		for _, edit := range edits {
			edit.Text = strings.ReplaceAll(edit.Text, "$"+marker, "$"+rt.Marker)
			rendered = append(rendered, edit)
		}
		return rendered
	}
	return r
}

// header loads the shim. It goes before the first statement, so after any magic comment and ahead of any other BEGIN.
func header(rt *lang.Runtime) string {
	return "BEGIN { ::Kernel.require(" + quote(path.Join(rt.Home, shimName(rt))) + ") }; "
}

func shimName(rt *lang.Runtime) string { return rt.Marker + ".rb" }

func (language) Support(rt *lang.Runtime) map[string][]byte {
	shim := []byte(strings.Replace(shimSource, shimVariable+" =", "$"+rt.Marker+" =", 1))
	shim = fmt.Appendf(shim, "\n$%s.configure(%s, %s, %s, %d, [\n", rt.Marker, quote(rt.Dir), quote(rt.Mirror), quote(rt.Evidence), lang.ExitLost)
	for _, target := range rt.Targets {
		shim = fmt.Appendf(shim, "  [%s", quote(target.Dest))
		for _, live := range target.Live {
			shim = fmt.Appendf(shim, ", %s", quote(live))
		}
		shim = append(shim, "],\n"...)
	}
	return map[string][]byte{shimName(rt): append(shim, "])\n"...), loaderName: []byte(loaderSource)}
}

func (language) Loader(rt *lang.Runtime, main lang.Source) []string {
	argv := []string{main.Interpreter}
	for _, flag := range main.Flags {
		// Other switches, such as -n, would apply to the loader itself.
		if len(flag) > 2 && flag[0] == '-' && strings.IndexByte("-IrWEK", flag[1]) >= 0 || flag == "-w" {
			argv = append(argv, flag)
		}
	}
	return append(argv, path.Join(rt.Home, loaderName), rt.Copy(main.Name))
}

// quote returns a Ruby expression in plain ASCII for the bytes of s, which holds in a file of any encoding.
func quote(s string) string {
	quoted, binary := []byte{'"'}, ""
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || strings.IndexByte(`"\#`, c) >= 0 {
			quoted = fmt.Appendf(quoted, `\x%02x`, c)
		} else {
			quoted = append(quoted, c)
		}
		if c > '~' {
			binary = `.b.force_encoding("filesystem")`
		}
	}
	return string(quoted) + `"` + binary
}
