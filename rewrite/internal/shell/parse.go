package shell

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func dialectOf(interpreter string) syntax.LangVariant {
	switch strings.TrimRight(path.Base(interpreter), "0123456789.-") {
	case "bash":
		return syntax.LangBash
	case "zsh":
		return syntax.LangZsh
	case "ksh", "mksh":
		return syntax.LangMirBSDKorn
	}
	return syntax.LangPOSIX
}

// parse reads a script in its interpreter's dialect, or else as bash, which sh may be.
// sure is whether the first worked.
func parse(src []byte, interpreter string) (file *syntax.File, sure bool, err error) {
	// To a shell, CR and bytes beyond ASCII are ordinary parts of a word. The parser would skip the
	// one and may reject the other, so it is shown a plain character in their place.
	masked := slices.Clone(src)
	for i, c := range masked {
		if c == '\r' || c == 0 || c >= 0x80 {
			masked[i] = '\x01'
		}
	}
	dialect := dialectOf(interpreter)
	if file, err = parseAs(masked, dialect); err == nil {
		return file, true, nil
	}
	if dialect != syntax.LangBash {
		if file, bashErr := parseAs(masked, syntax.LangBash); bashErr == nil {
			return file, false, nil
		}
	}
	return nil, false, err
}

func parseAs(src []byte, dialect syntax.LangVariant) (file *syntax.File, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the parser failed: %v", fault)
		}
	}()
	return syntax.NewParser(syntax.Variant(dialect)).Parse(bytes.NewReader(src), "")
}

// describe splits the parser's error into its line and its text.
func describe(err error) (line int, message string) {
	if parseErr, ok := errors.AsType[syntax.ParseError](err); ok {
		return int(parseErr.Pos.Line()), parseErr.Text
	}
	if langErr, ok := errors.AsType[syntax.LangError](err); ok {
		return int(langErr.Pos.Line()), langErr.Feature
	}
	return 0, err.Error()
}

// readComplaint splits "sh: 3: text" or "bash: line 3: text" into its line and its text.
func readComplaint(stderr string) (line int, message string) {
	first, _, _ := strings.Cut(strings.TrimSpace(stderr), "\n")
	fields := strings.Split(first, ":")
	for i, field := range fields {
		if n, err := strconv.Atoi(strings.TrimPrefix(strings.TrimSpace(field), "line ")); err == nil {
			return n, strings.TrimSpace(strings.Join(fields[i+1:], ":"))
		}
	}
	if first == "" {
		return 0, "the shell rejects it"
	}
	return 0, first
}

func start(n syntax.Node) int { return int(n.Pos().Offset()) }
func end(n syntax.Node) int   { return int(n.End().Offset()) }

// prefix is the part of a word that is the same every time it is expanded.
type prefix struct {
	text  string
	cuts  []cut // cuts[i] is where in the source text[:i+1] ends
	whole bool  // nothing follows it
}

// cut is a place in a word, and the quote that is open there, if any.
type cut struct {
	offset int
	quote  string
}

// prefixOf reads src[from:to] up to its first expansion or glob. quoted says that the word lies
// inside double quotes, as the default in "${X:-word}" does.
func prefixOf(src []byte, from, to int, quoted bool) prefix {
	var p prefix
	var text []byte
	quote, i := "", from
scan:
	for to = min(to, len(src)); i < to; i++ {
		c := src[i]
		switch {
		case quote != "" && c == quote[len(quote)-1]:
			quote = ""
			continue
		case quote == "'", quote == "$'" && c != '\\':
		case quote == "" && (c == '"' || c == '\'' && !quoted):
			quote = string(c)
			continue
		case quote == "" && !quoted && bytes.HasPrefix(src[i:to], []byte("$'")):
			quote, i = "$'", i+1
			continue
		case c == '\\' && i+1 < to && src[i+1] != '\n' && src[i+1] != '\\' &&
			(quote == "" && !quoted || quote != "$'" && strings.IndexByte("$`\"", src[i+1]) >= 0):
			i++
		case strings.IndexByte("$`\\", c) >= 0, quote == "" && strings.IndexByte("*?[{('", c) >= 0:
			break scan
		}
		text, p.cuts = append(text, src[i]), append(p.cuts, cut{i + 1, quote})
	}
	p.text, p.whole = string(text), i == to
	return p
}

// static returns a word's value if it has no expansions.
func static(src []byte, word *syntax.Word) string {
	if p := prefixOf(src, start(word), end(word), false); p.whole {
		return p.text
	}
	return ""
}

// contains reports whether any node under n passes a test.
func contains(n syntax.Node, test func(syntax.Node) bool) bool {
	for inner := range syntax.Preorder(n) {
		if test(inner) {
			return true
		}
	}
	return false
}

func isSubstitution(n syntax.Node) bool {
	_, ok := n.(*syntax.CmdSubst)
	return ok
}

// reads returns a test for an expansion of the named parameter.
func reads(name string) func(syntax.Node) bool {
	return func(n syntax.Node) bool {
		exp, ok := n.(*syntax.ParamExp)
		return ok && exp.Param != nil && exp.Param.Value == name
	}
}

// assigns reports whether an expansion is ${X=word} or ${X:=word}.
func assigns(exp *syntax.ParamExp) bool {
	return exp.Param != nil && exp.Exp != nil && (exp.Exp.Op == syntax.AssignUnset || exp.Exp.Op == syntax.AssignUnsetOrNull)
}
