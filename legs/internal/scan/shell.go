package scan

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/legate-ci/legate/watch/files"
)

// A shellWalk reads a script in order, following its assignments and its
// changes of directory as far as they can be known without running it.
type shellWalk struct {
	*Scanner
	source string
	dirs   []string
	vars   map[string]string
	edits  []edit
}

// An edit replaces a word of the source.
type edit struct {
	start, end int
	text       string
}

// shell scans a script, and reports false if it does not parse.
func (s *Scanner) shell(text string, dirs []string) (string, bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return "", false
	}
	w := &shellWalk{Scanner: s, source: text, dirs: dirs, vars: map[string]string{}}
	for _, entry := range s.Env {
		name, value, _ := strings.Cut(entry, "=")
		w.vars[name] = value
	}
	syntax.Walk(file, w.visit)

	slices.SortFunc(w.edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	copied := 0
	for _, e := range w.edits {
		if e.start >= copied {
			out.WriteString(text[copied:e.start] + e.text)
			copied = e.end
		}
	}
	return out.String() + text[copied:], true
}

func (w *shellWalk) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Stmt:
		// Redirections are opened before the command can change directory.
		for _, r := range n.Redirs {
			w.redirect(r)
		}
		if n.Cmd != nil {
			w.command(n)
		}
	case *syntax.CmdSubst:
		w.subshell(n.Stmts)
	case *syntax.ProcSubst:
		w.subshell(n.Stmts)
	case *syntax.Subshell:
		w.subshell(n.Stmts)
	case *syntax.CallExpr:
		w.call(n)
	case *syntax.Assign:
		return w.assign(n)
	case *syntax.WordIter:
		for _, item := range n.Items {
			w.vars[n.Name.Value] = w.operand(item)
			if hasGlob(item) {
				w.fields(item)
			}
		}
	case *syntax.CaseItem: // its patterns match text, not files
		for _, stmt := range n.Stmts {
			syntax.Walk(stmt, w.visit)
		}
	case *syntax.Word:
		w.operand(n)
	default:
		return true
	}
	return false
}

// command walks a statement. After a cd that may not happen, both the old and
// the new directories count.
func (w *shellWalk) command(stmt *syntax.Stmt) {
	before := w.dirs
	syntax.Walk(stmt.Cmd, w.visit)
	certain := false
	switch c := stmt.Cmd.(type) {
	case *syntax.CallExpr, *syntax.Block:
		certain = true
	case *syntax.BinaryCmd:
		certain = c.Op == syntax.AndStmt
	}
	if !certain || stmt.Background {
		for _, dir := range before {
			if !slices.Contains(w.dirs, dir) {
				w.dirs = append(slices.Clone(w.dirs), dir)
			}
		}
	}
}

// subshell walks statements that run in a shell of their own.
func (w *shellWalk) subshell(stmts []*syntax.Stmt) {
	before := w.dirs
	for _, stmt := range stmts {
		syntax.Walk(stmt, w.visit)
	}
	w.dirs = before
}

func (w *shellWalk) redirect(r *syntax.Redirect) {
	if r.Hdoc == nil {
		if target := w.operand(r.Word); hasGlob(r.Word) {
			w.report(target, w.dirs, Pattern)
		}
		return
	}
	w.substitutions(r.Hdoc)
	body, err := expand.Document(w.config(), r.Hdoc)
	if err != nil {
		body = w.raw(r.Hdoc)
	}
	// The body may be data, so it is read and never changed.
	swap := w.Swap
	w.Swap = nil
	w.text(body, w.dirs, code)
	w.Swap = swap
}

func (w *shellWalk) assign(a *syntax.Assign) (descend bool) {
	if a.Name == nil || a.Value == nil || a.Index != nil {
		return true
	}
	value := w.operand(a.Value)
	if a.Append {
		value = w.vars[a.Name.Value] + value
		w.argument(value, w.dirs, plain)
	}
	w.vars[a.Name.Value] = value[:min(len(value), maxValue)]
	return false
}

// Bounds on what expansion can make of a little text.
const (
	maxValue  = 64 << 10
	maxFields = 1024
)

func (w *shellWalk) call(c *syntax.CallExpr) {
	for _, a := range c.Assigns {
		syntax.Walk(a, w.visit)
	}
	var argv []string
	first := make([]int, len(c.Args)+1) // where each word's fields begin
	for i, word := range c.Args {
		argv = append(argv, w.fields(word)...)
		first[i+1] = len(argv)
	}
	swapped := w.argv(argv, w.dirs)
	for i, word := range c.Args {
		if from, to := first[i], first[i+1]; !slices.Equal(argv[from:to], swapped[from:to]) {
			w.replace(word, swapped[from:to]...)
		}
	}
	if len(argv) > 1 && (argv[0] == "cd" || argv[0] == "pushd") && argv[len(argv)-1] != "-" {
		if target := argv[len(argv)-1]; target != "" && !strings.Contains(target, unknown) {
			w.vars["OLDPWD"] = w.dirs[0]
			w.dirs = enter(w.dirs, target)
		}
	} else if len(argv) > 0 && (argv[0] == "cd" || argv[0] == "popd") {
		w.dirs = slices.Concat(w.dirs, []string{cmp.Or(w.vars["OLDPWD"], w.Dir), cmp.Or(w.vars["HOME"], w.Dir)})
	}
}

// operand scans a word that is not split into fields, and returns the value that it will have.
func (w *shellWalk) operand(word *syntax.Word) string {
	w.substitutions(word)
	value, err := expand.Literal(w.config(), word)
	if err != nil {
		value = w.raw(word)
	}
	// Literal keeps an unquoted backslash; the shell does not.
	if strings.Contains(value, `\`) {
		w.argument(strings.Join(w.fields(word), " "), w.dirs, plain)
	}
	swapped := w.argument(value, w.dirs, plain)
	if swapped != value {
		w.replace(word, swapped)
	}
	return swapped
}

// fields expands a word into the arguments that the shell would make of it.
func (w *shellWalk) fields(word *syntax.Word) (fields []string) {
	w.substitutions(word)
	for field, err := range expand.FieldsSeq(w.config(), word) {
		if err != nil || len(fields) == maxFields {
			return append(fields, w.raw(word))
		}
		fields = append(fields, field)
		if hasGlob(word) {
			w.report(field, w.dirs, Pattern)
		}
	}
	// An unquoted path with a space in it falls apart, but was still named.
	if len(fields) > 1 {
		w.report(strings.Join(fields, " "), w.dirs, Operand)
	}
	return fields
}

// substitutions scans the command and process substitutions in a word.
func (w *shellWalk) substitutions(word *syntax.Word) {
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			return w.visit(node)
		}
		return true
	})
}

func hasGlob(word *syntax.Word) bool {
	return slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		lit, ok := part.(*syntax.Lit)
		return ok && strings.ContainsAny(lit.Value, "*?[")
	})
}

// unknown stands for the output of a command.
const unknown = "\x01"

func (w *shellWalk) config() *expand.Config {
	return &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			if name == "PWD" {
				return w.dirs[0]
			}
			return w.vars[name]
		}),
		CmdSubst: func(out io.Writer, c *syntax.CmdSubst) error {
			text := unknown
			switch strings.Trim(w.raw(c), "$()` ") {
			case "pwd", "pwd -P":
				text = w.dirs[0]
			case "mktemp -d", "mktemp --directory":
				text = cmp.Or(w.vars["TMPDIR"], "/tmp") + "/tmp.XXXXXXXXXX"
			}
			_, err := io.WriteString(out, text)
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return unknown, nil },
	}
}

func (w *shellWalk) span(node syntax.Node) (start, end int) {
	end = min(int(node.End().Offset()), len(w.source))
	return min(int(node.Pos().Offset()), end), end
}

func (w *shellWalk) raw(node syntax.Node) string {
	start, end := w.span(node)
	return w.source[start:end]
}

// replace puts fields in place of a word. It sets Unfit if the word holds a value
// that only the running shell knows, since that would be lost.
func (w *shellWalk) replace(word *syntax.Word, fields ...string) {
	start, end := w.span(word)
	for end > start && w.source[end-1] == '\r' { // the parser's end slips on CRLF
		end--
	}
	lossy := false
	syntax.Walk(word, func(node syntax.Node) bool {
		if p, ok := node.(*syntax.ParamExp); ok && p.Exp == nil {
			lossy = lossy || p.Param == nil || w.vars[p.Param.Value] == "" && p.Param.Value != "PWD"
		}
		return true
	})
	quoted := make([]string, len(fields))
	for i, field := range fields {
		lossy = lossy || strings.Contains(field, unknown)
		quoted[i] = files.QuoteShell(field)
	}
	w.Unfit = w.Unfit || lossy
	w.edits = append(w.edits, edit{start, end, strings.Join(quoted, " ")})
}
