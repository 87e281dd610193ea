package manifest

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"gopkg.in/yaml.v3"
)

// A protected path need not exist, so one with a slip in it would guard nothing
// and say nothing. The checks here look only at the part of a path that does
// not exist: a file that really has an odd name is no slip.

// A slip is what seems wrong with a path. One that may be meant is a warning.
type slip struct {
	what, hint string
	certain    bool
}

var strayQuote = slip{"holds a quote", "put one pair of straight quotes around the whole path, or none", true}

// A typedPath is an expanded path, cut where it stops existing.
type typedPath struct {
	found   string // the deepest folder that exists, as a pattern if glob is set
	missing string // all that follows it
	atStart bool   // missing is all that was typed
	glob    bool
	quoted  bool
	root    string // where relative paths start
}

// checkPath reports a slip in a path that starts at root if it is relative,
// and returns false if that slip is a mistake.
func (d *decoder) checkPath(f field, template, root string, mayBeGlob bool) bool {
	text, fault := d.vars.pathText(template, nil)
	if fault != nil || !looksOdd(text) {
		return true // whoever expands it reports the fault
	}
	p := typedPath{missing: text, root: root, glob: mayBeGlob && d.vars.isGlob(template), quoted: f.value.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0}
	p.skipExisting()
	if p.missing == "" {
		return true
	}
	if len(d.folds(f.value)) > 0 {
		d.fail(f.value, foldedPath(template))
		return false
	}
	s := p.slip()
	if s == nil {
		return true
	}
	fault = faultf(s.hint, "the path %s %s", quote(template), s.what)
	if strings.Contains(template, "$") && !strings.Contains(template, p.missing) {
		fault.message += " once it is expanded"
	}
	if s.certain {
		d.fail(f.value, fault)
	} else {
		d.warn(f.value, fault)
	}
	return !s.certain
}

func foldedPath(template string) *fault {
	return faultf("line the entries up, each after its own - and a space", "the path %s runs on into the next line", quote(template))
}

// looksOdd spares the usual path all further work.
func looksOdd(path string) bool {
	return strings.HasPrefix(path, "-") || strings.ContainsFunc(path, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(",;:#\\\"'`(", r)
	})
}

func (p *typedPath) skipExisting() {
	typed := p.missing
	p.found = p.root
	if filepath.IsAbs(typed) {
		p.found = "/"
	}
	for p.missing != "" {
		name, rest, _ := strings.Cut(p.missing, "/")
		// One alternative that matches says nothing of the others.
		if !exists(filepath.Join(p.found, name)) && (strings.Contains(name, "{") || !p.has(name)) {
			break
		}
		p.found, p.missing = filepath.Join(p.found, name), rest
	}
	p.atStart = p.missing == typed
}

// has reports whether something is at rest, below the part that was found.
func (p *typedPath) has(rest string) bool {
	if !filepath.IsAbs(rest) {
		rest = filepath.Join(p.found, rest)
	}
	if exists(rest) {
		return true
	}
	if !p.glob {
		return false
	}
	// The search starts in the deepest real folder, whose name is no pattern.
	base := rest
	for !exists(base) {
		base = filepath.Dir(base)
	}
	matched := false
	_ = doublestar.GlobWalk(os.DirFS(base), strings.TrimPrefix(rest[len(base):], "/"), func(string, fs.DirEntry) error {
		matched = true
		return fs.ErrExist // one is enough
	}, doublestar.WithNoFollow())
	return matched
}

func (p *typedPath) slip() *slip {
	for _, find := range []func() *slip{p.oddCharacter, p.layout, p.backslash, p.separator} {
		if s := find(); s != nil {
			return s
		}
	}
	name, _, _ := strings.Cut(p.missing, "/")
	if other := otherAccents(name); other != name && p.has(other) {
		return &slip{"has its accents encoded in another way than the file that exists", "copy the name from a listing of the folder", true}
	}
	return nil
}

// oddCharacter finds what a word processor, a chat or another keyboard layout puts in.
func (p *typedPath) oddCharacter() *slip {
	var doubt *slip
	for start := 0; start < len(p.missing); {
		name, _, _ := strings.Cut(p.missing[start:], "/")
		end := start + len(name)
		if at, what := firstLookalike(name); at >= 0 {
			r, _ := utf8.DecodeRuneInString(name[at:])
			looks, usual := *p, isOtherScript(name)
			looks.missing = plain(p.missing)
			s := &slip{what: "holds " + what, hint: "type it again in plain characters; a name that really has it is accepted once it exists"}
			s.certain = p.has(plain(p.missing[:end])) || p.has(strings.TrimSpace(looks.missing)) || looks.layout() != nil ||
				p.atStart && start+at == 0 && !unicode.Is(unicode.Ps, r) ||
				!usual && (strings.ContainsFunc(name, isHidden) || strings.ContainsAny(name, "／⁄∕＊∗＄？｛［＼＃，、"))
			if s.certain {
				return s
			} else if !usual || unicode.Is(unicode.Bidi_Control, r) || r == '\u200b' || r == '\ufeff' {
				doubt = s
			}
		}
		start = end + 1
	}
	return doubt
}

// layout finds the YAML or shell around a path that has ended up in it.
func (p *typedPath) layout() *slip {
	const oneEach = "give each path its own entry in the list"
	text := p.missing
	key, _, hasColon := strings.Cut(text, ":")
	switch {
	case strings.ContainsFunc(text, unicode.IsControl):
		return &slip{"holds a tab, a line break or another control character", `remove it; in double quotes a backslash starts an escape, so write / between folders`, true}
	case p.atStart && strings.HasPrefix(text, "-"):
		return &slip{"starts with a -", "put a space after the - that starts an entry of a list, or write ./ before a name that starts with one", true}
	case p.atStart && hasColon && (slices.Contains(stateKeys, key) || slices.Contains(rewriteKeys, key) || isIdentifier(key) && strings.HasPrefix(text, key+":/")):
		return &slip{"starts with " + quote(key+":"), "put a space after the colon if that is a key; a path has no scheme or host", true}
	case strings.Contains(text, "# ") && !p.quoted:
		return &slip{"holds a comment", "put a space before the #", true}
	case strings.Contains(text, "$("), strings.Contains(text, "`"):
		return &slip{"holds a command, and no shell reads a path", "use a variable, or write the path out", true}
	case p.atStart && strings.HasPrefix(text, "'"):
		return &strayQuote
	}
	for name := range strings.SplitSeq(text, "/") {
		switch bare := strings.TrimRight(name, " ~."); {
		case strings.HasSuffix(bare, ","), strings.HasSuffix(bare, ";"), strings.HasSuffix(bare, ":"):
			return &slip{"has " + quote(bare[len(bare)-1:]) + " after a name, as if it were a list of paths", oneEach, true}
		case strings.HasSuffix(text, " "), strings.HasPrefix(name, " "):
			return &slip{"has a space at the start or the end of a name", "remove the space", true}
		case strings.HasSuffix(strings.TrimRight(name, "~."), " "):
			return &slip{"has a space at the end of a name, as if it were a list of paths", "remove the space, or " + oneEach, true}
		case strings.HasPrefix(name, `"`), strings.HasSuffix(name, `"`):
			return &strayQuote
		}
	}
	return nil
}

var (
	systemdEscape = lazyRegexp(`\\x[0-9a-f]{2}`)
	escapedLetter = lazyRegexp(`\\[\pL\pN_.]`)
	braces        = lazyRegexp(`\{[^{}]*\}`)
	spaceInBraces = lazyRegexp(`\{ |, | ,| \}`)
)

// backslash finds Windows' separator and the shell's escape. In a glob a
// backslash is an escape, and systemd writes \x2d into real names.
func (p *typedPath) backslash() *slip {
	text := systemdEscape().ReplaceAllString(p.missing, "")
	if !strings.Contains(text, `\`) || p.glob && !escapedLetter().MatchString(text) && !p.has(strings.ReplaceAll(text, `\`, "/")) {
		return nil
	}
	return &slip{"holds a backslash", "write / between folders; a space needs no escape", true}
}

// separator finds the characters that a name may hold, but that more often end one.
func (p *typedPath) separator() *slip {
	text := p.missing
	if p.glob {
		if slices.ContainsFunc(braces().FindAllString(text, -1), spaceInBraces().MatchString) {
			return &slip{"has a space inside { }, where it is part of a name", "write {a,b}", false}
		}
		text = braces().ReplaceAllString(text, "*")
	}
	if before, _, found := strings.Cut(text, "#"); found && !p.quoted {
		return &slip{"holds a #", "put a space before a comment, or the path in quotes if the # is part of it", before != "" && p.has(before)}
	}
	if name, _, _ := strings.Cut(text, "/"); strings.Contains(name, "'") && p.has(strings.ReplaceAll(name, "'", "")) {
		return &strayQuote
	}
	for _, separator := range []string{",", ";", " "} {
		first, rest, found := strings.Cut(text, separator)
		if !found {
			continue
		}
		second, _, _ := strings.Cut(strings.TrimLeft(rest, " -"), separator)
		both := first != "" && second != "" && p.has(first) && (p.has(second) || p.has(filepath.Join(p.root, second)))
		if both || separator != " " && !p.quoted {
			return &slip{"has " + quote(separator) + " in it, as if it were a list of paths", "give each path its own entry in the list, or put the path in quotes if it is one", both && !p.quoted}
		}
	}
	return nil
}
