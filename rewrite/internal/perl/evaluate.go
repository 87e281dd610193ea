package perl

import (
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/legate-ci/legate/rewrite/internal/perl/lexer"
)

// A value is what a survey makes of an expression.
type value struct {
	text string // as a manifest would spell it
	ok   bool   // text is the whole value
	from string // the name that the expression starts with
}

func plain(text string) value { return value{text: strings.ReplaceAll(text, "$", "$$"), ok: true} }

func env(name string) value { return value{text: "${" + name + "}", ok: true} }

func (v value) then(w value) value {
	if v.ok && v.text == "" && v.from == "" {
		return w
	}
	return value{text: v.text + w.text, ok: v.ok && w.ok, from: v.from}
}

func (v value) isPath() bool {
	if !v.ok || strings.Contains(v.text, "://") || strings.ContainsAny(v.text, "\n|<>") {
		return false
	}
	return len(v.text) > 1 && strings.Contains(v.text, "/") && strings.ContainsAny(v.text[:1], "/~.$")
}

// fixed returns the value itself, if it does not depend on the environment.
func (v value) fixed() (string, bool) {
	return strings.ReplaceAll(v.text, "$$", "$"), v.ok && !strings.Contains(strings.ReplaceAll(v.text, "$$", ""), "$")
}

// evaluate understands strings, names, the environment, concatenation, defaults and the common path functions.
func (s *surveyor) evaluate(r run) value {
	if r.end <= r.first {
		return value{}
	}
	for _, operators := range [][]string{{"?"}, {"||", "//"}, {"."}} {
		for i := r.first; i < r.end; i = max(i, s.At(i).Mate) + 1 {
			if s.Is(i, operators...) {
				return s.binary(i, s.evaluate(run{r.first, i}), s.evaluate(run{i + 1, r.end}))
			}
		}
	}
	if name, ok := s.envName(r.first); ok && r.end == r.first+4 {
		return env(name)
	}
	switch last := s.At(r.end - 1); {
	case r.end == r.first+1 && last.Kind == lexer.String:
		return s.interpolate(r.first)
	case r.end == r.first+1:
		return s.name(s.Text(r.first))
	case s.Is(r.first, "(") && last.Mate == r.first:
		return s.evaluate(inside(s.File, r.first))
	case s.At(r.first).Kind == lexer.Word && !s.Is(r.first+1, "(", "->"):
		return s.call(r.first, value{})
	case s.Is(r.end-1, ")") && last.Mate == r.first+1:
		return s.call(r.first, value{})
	case s.Is(r.end-1, ")") && s.Is(last.Mate-2, "->"):
		return s.call(last.Mate-1, s.evaluate(run{r.first, last.Mate - 2}))
	}
	return value{}
}

func (s *surveyor) binary(operator int, left, right value) value {
	switch {
	case s.Is(operator, "?"):
		return value{}
	case s.Is(operator, "."):
		return left.then(right)
	case !left.ok || left.text == "": // an argument or an option, and then its default
		return right
	case right.ok && strings.HasPrefix(left.text, "${") && strings.IndexByte(left.text, '}') == len(left.text)-1 && !strings.Contains(left.text, ":-"):
		return value{text: strings.TrimSuffix(left.text, "}") + ":-" + right.text + "}", ok: true}
	}
	return left
}

func (s *surveyor) call(function int, receiver value) value {
	var args []value
	for _, argument := range arguments(s.File, function) {
		args = append(args, s.evaluate(argument))
	}
	if len(args) == 0 {
		return value{}
	}
	separator := plain("/")
	switch bareName(s.Text(function)) {
	case "join":
		separator, args = args[0], args[1:]
	case "child":
		args = append([]value{receiver}, args...)
	case "catfile", "catdir", "path", "file", "dir", "abs_path", "realpath", "rel2abs", "canonpath", "glob":
	case "dirname":
		return value{text: path.Dir(args[0].text), ok: args[0].isPath() && !strings.HasSuffix(args[0].text, "}")}
	default:
		return value{}
	}
	joined := plain("")
	for i, arg := range args {
		if i > 0 {
			joined = joined.then(separator)
		}
		joined = joined.then(arg)
	}
	return joined
}

func (s *surveyor) name(text string) value {
	name := bareName(text)
	v, known := s.known[name]
	switch {
	case known:
	case name == "0" || name == "__FILE__":
		return plain(s.script)
	case name == "Bin" || name == "RealBin":
		return plain(path.Dir(s.script))
	}
	v.from = name
	return v
}

// envName returns X if token i starts $ENV{X}.
func (s *surveyor) envName(i int) (name string, ok bool) {
	if !s.Is(i, "$ENV") || !s.Is(i+1, "{") || !s.Is(i+3, "}") {
		return "", false
	}
	if s.At(i+2).Kind == lexer.String {
		name, rest := staticPrefix(s.File, i+2)
		return name, rest == ""
	}
	return s.Text(i + 2), s.At(i+2).Kind == lexer.Key
}

var interpolated = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:` + envPattern().String() + `|(\$\{[\w:]+\}|\$\w+(?:::\w+)*)(\[|\{|->[\[{])?)`)
})

func (s *surveyor) interpolate(i int) value {
	text, rest := staticPrefix(s.File, i)
	v := plain(text)
	for rest != "" {
		switch match := interpolated().FindStringSubmatch(rest); {
		case match == nil || match[3] != "":
			return v.then(value{})
		case match[1] != "":
			v, rest = v.then(env(match[1])), rest[len(match[0]):]
		default:
			v, rest = v.then(s.name(match[2])), rest[len(match[0]):]
		}
		text, rest = unescape(rest)
		v = v.then(plain(text))
	}
	return v
}
