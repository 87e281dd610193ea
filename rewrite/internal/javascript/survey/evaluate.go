package survey

import (
	"cmp"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// A value is what an expression comes to, spelled as in a manifest.
type value struct {
	text  string
	known bool
	built bool   // by a function that makes paths
	from  string // the first constant that went into it
}

func (v value) looksLikePath() bool {
	return v.built || v.known && strings.Contains(v.text, "/") && strings.Trim(v.text, "/.") != "" &&
		!strings.Contains(v.text, "://") && strings.ContainsAny(v.text[:1], "/~.$")
}

func literal(text string) value {
	text = strings.TrimPrefix(text, "file://")
	return value{text: strings.ReplaceAll(text, "$", "$$"), known: !strings.Contains(text, `\`)}
}

func concat(a, b value) value {
	return value{a.text + b.text, a.known && b.known, a.built || b.built, cmp.Or(a.from, b.from)}
}

// An evaluator works out the common ways of building a path.
type evaluator struct {
	script string
	known  map[string]value
}

// assertions matches the TypeScript that is found in such expressions.
var assertions = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([\w\])])!(\s*(?:[,)}+]|$))|\s+(?:as|satisfies)\s+(?:string|const)\b`)
})

func (e evaluator) evaluate(expression string) value {
	const longest = 2000 // no path is built by more
	if len(expression) > longest {
		return value{}
	}
	tree, err := js.Parse(parse.NewInputString("("+assertions().ReplaceAllString(expression, "$1$2")+")"), js.Options{})
	if err != nil || len(tree.List) != 1 {
		return value{}
	}
	statement, ok := tree.List[0].(*js.ExprStmt)
	if !ok {
		return value{}
	}
	if v := e.value(statement.Value); len(v.text) <= longest {
		return v
	}
	return value{}
}

func (e evaluator) value(node js.IExpr) value {
	switch n := node.(type) {
	case *js.GroupExpr:
		return e.value(n.X)
	case *js.LiteralExpr:
		if n.TokenType == js.StringToken {
			return literal(string(n.Data[1 : len(n.Data)-1]))
		}
	case *js.TemplateExpr:
		v := value{known: n.Tag == nil}
		for _, part := range n.List {
			v = concat(concat(v, literal(string(part.Value[1:len(part.Value)-len("${")]))), e.value(part.Expr))
		}
		return concat(v, literal(string(n.Tail[1:len(n.Tail)-1])))
	case *js.BinaryExpr:
		if n.Op == js.AddToken {
			return concat(e.value(n.X), e.value(n.Y))
		}
		if n.Op == js.OrToken || n.Op == js.NullishToken {
			return fallback(e.value(n.X), e.value(n.Y))
		}
	case *js.CallExpr:
		return e.call(dotted(n.X), n.Args.List)
	case *js.NewExpr:
		if n.Args != nil && dotted(n.X) == "URL" {
			return e.url(n.Args.List)
		}
	default:
		return e.variable(dotted(node))
	}
	return value{}
}

// dotted spells a name or a chain of members with dots, and anything else as "".
func dotted(node js.IExpr) string {
	switch n := node.(type) {
	case *js.Var:
		return n.String()
	case *js.ImportMetaExpr:
		return "import.meta"
	case *js.DotExpr:
		return dotted(n.X) + "." + n.Y.String()
	case *js.IndexExpr:
		return dotted(n.X) + "." + strings.Trim(n.Y.String(), `"'`)
	}
	return ""
}

func lastName(dotted string) string { return dotted[strings.LastIndexByte(dotted, '.')+1:] }

func (e evaluator) variable(name string) value {
	last := lastName(name)
	switch name {
	case "__filename", "import.meta.filename", "import.meta.url":
		return literal(e.script)
	case "__dirname", "import.meta.dirname":
		return literal(path.Dir(e.script))
	case "process.env." + last, "env." + last:
		return value{text: "${" + last + "}", known: true}
	}
	v, ok := e.known[last]
	if ok {
		v.from = last
	}
	return v
}

// fallback is a || b. An a that is not known, such as an option, is taken as not given.
func fallback(a, b value) value {
	variable := strings.HasPrefix(a.text, "${") && strings.IndexAny(a.text, ":}") == len(a.text)-1
	switch {
	case !a.known || a.text == "":
		return b
	case !variable:
		return a
	case b.text == "~" || strings.HasPrefix(b.text, "~/"):
		b.text = "${HOME}" + b.text[1:]
	}
	b.built = b.looksLikePath()
	b.text = strings.TrimSuffix(a.text, "}") + ":-" + b.text + "}"
	return b
}

func (e evaluator) call(function string, args []js.Arg) value {
	switch name := lastName(function); {
	case name == "homedir":
		return value{text: "~", known: true, built: true}
	case name == "tmpdir":
		return value{text: "${TMPDIR:-/tmp}", known: true, built: true}
	case function == "process.cwd":
		return value{text: ".", known: true, built: true}
	case len(args) == 0 || function == "Promise.resolve" || function == "require.resolve":
	case name == "resolve" || name == "join" && (len(args) > 1 || strings.HasPrefix(function, "path.")):
		return e.join(args, name == "resolve")
	case name == "dirname":
		return joined(e.value(args[0].Value), literal(".."))
	case name == "fileURLToPath" || name == "pathToFileURL" || name == "normalize" || function == "Buffer.from":
		return e.value(args[0].Value)
	}
	return value{}
}

func (e evaluator) join(args []js.Arg, restarts bool) value {
	v := e.value(args[0].Value)
	for _, arg := range args[1:] {
		if next := e.value(arg.Value); restarts && next.known && path.IsAbs(next.text) {
			v = next
		} else {
			v = joined(v, next)
		}
	}
	v.built = true
	return v
}

// joined is path.join(a, b). It cleans only what follows the last variable,
// whose value is not known.
func joined(a, b value) value {
	v := concat(concat(a, literal("/")), b)
	fixed := strings.LastIndexByte(v.text, '}') + 1
	if fixed == 0 && strings.HasPrefix(v.text, "~/") {
		fixed = 1
	}
	switch rest, slash := strings.CutPrefix(v.text[fixed:], "/"); {
	case fixed == 0:
		v.text = path.Clean(v.text)
	case slash:
		v.text = strings.TrimSuffix(v.text[:fixed]+"/"+path.Clean(rest), "/.")
	}
	v.built = true
	return v
}

// url is new URL(reference) or new URL(reference, base).
func (e evaluator) url(args []js.Arg) value {
	if len(args) == 0 {
		return value{}
	}
	v := e.value(args[0].Value)
	if len(args) == 1 {
		return v
	}
	base := e.value(args[1].Value)
	switch {
	case !base.looksLikePath():
		return value{}
	case path.IsAbs(v.text):
		return v
	case !strings.HasSuffix(base.text, "/"):
		base = joined(base, literal(".."))
	}
	folder := strings.HasSuffix(v.text, "/")
	if v = joined(base, v); folder {
		v.text += "/"
	}
	return v
}
