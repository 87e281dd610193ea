package draft

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/legate-ci/legate/legs"
)

// sandboxed are the variables that legate sets for each leg itself.
var sandboxed = []string{"TMPDIR", "TMP", "TEMP", "XDG_CACHE_HOME", "PWD", "SUBJECT", "SANDBOX"}

// chooseVariables lets through to the legs what the script reads, and what its arguments hide.
func (d *Draft) chooseVariables() {
	given := slices.Clone(sandboxed)
	for _, entry := range legs.Inherited(nil) {
		name, _, _ := strings.Cut(entry, "=")
		given = append(given, name)
	}
	for _, entry := range slices.Sorted(slices.Values(os.Environ())) {
		name, value, _ := strings.Cut(entry, "=")
		inArgs := len(value) >= 6 && isSecret(name) && slices.ContainsFunc(d.Args, func(arg string) bool { return strings.Contains(arg, value) })
		// A name in a compiled program, or in a call that the survey does not know, may well be read.
		if inArgs || isName(name) && strings.Contains(name[1:], "_") && d.mayRead(name) {
			d.variables = appendNew(d.variables, name)
		}
	}
	for _, name := range d.variables {
		_, set := os.LookupEnv(name)
		inPath := slices.ContainsFunc(d.constants, func(c *constant) bool { return refersTo(c.Value, name) })
		switch {
		case slices.Contains(given, name) || !isName(name) || strings.HasPrefix(name, "LEGATE_"):
		case isSecret(name) && (set || d.Language != "shell"):
			d.Secrets = append(d.Secrets, name)
		case set || inPath:
			d.PassEnv = append(d.PassEnv, name)
		}
	}
}

func (s *Script) mayRead(name string) bool {
	if s.Language == "" {
		return strings.Contains(s.source, name)
	}
	return strings.Contains(s.source, name) && s.mentions(`["']`+name+`["']`)
}

func isName(name string) bool {
	return name != "" && (name[0] < '0' || name[0] > '9') && !strings.ContainsFunc(name, func(r rune) bool { return !isWordRune(r) })
}

func isWordRune(r rune) bool {
	return r == '_' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

// isSecret judges a variable by its name, and by a password in a URL.
func isSecret(name string) bool {
	upper, value := strings.ToUpper(name), os.Getenv(name)
	words := strings.Split(upper, "_")
	if slices.Contains([]string{"FILE", "PATH", "DIR", "HOME", "SOCK"}, words[len(words)-1]) {
		return false
	}
	_, address, isURL := strings.Cut(value, "://")
	return isURL && strings.Contains(address, "@") ||
		slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSW", "PASSPHRASE", "CREDENTIAL", "APIKEY", "WEBHOOK"}, func(part string) bool { return strings.Contains(upper, part) }) ||
		slices.ContainsFunc([]string{"KEY", "PASS", "PW", "AUTH", "DSN", "COOKIE", "PAT"}, func(word string) bool { return slices.Contains(words, word) })
}

func refersTo(template, name string) bool {
	return strings.Contains(template, "${"+name+"}") || strings.Contains(template, "${"+name+":-")
}

// resolveConstants works out the path that each constant has in this environment.
func (d *Draft) resolveConstants() {
	d.constants = slices.DeleteFunc(d.constants, func(c *constant) bool {
		return !isName(c.Name) || c.Name == "SUBJECT" || c.Name == "SANDBOX" || strings.Contains(c.Value, "://")
	})
	for range 2 { // a helper may build on the main file's constants, and the main file on a helper's
		for _, c := range d.constants {
			for _, base := range d.constants {
				if reference := "${" + base.Name + "}"; base != c && base.Value != "" && strings.Contains(c.Value, reference) && !refersTo(base.Value, base.Name) {
					c.Value, c.DerivedFrom = strings.ReplaceAll(c.Value, reference, base.Value), base.Name
				}
			}
		}
	}
	for _, c := range d.constants {
		c.Value = strings.ReplaceAll(c.Value, "${PWD}", ".")
		if path, ok := expand(c.Value); ok && path != "" && !strings.ContainsAny(path, "*?\n") {
			c.path = absolute(path, d.WorkDir)
		}
	}
}

// expand gives a template the values that the manifest would. It fails on a variable that is not set.
func expand(template string) (string, bool) {
	var out strings.Builder
	if template == "~" || strings.HasPrefix(template, "~/") {
		template = "${HOME}" + template[1:]
	}
	for {
		text, name, fallback, rest := cutReference(template)
		out.WriteString(strings.ReplaceAll(text, "$$", "$"))
		if name == "" {
			return out.String(), true
		}
		value := os.Getenv(name)
		ok := value != ""
		if !ok && fallback != nil {
			value, ok = expand(*fallback)
		}
		if !ok {
			return "", false
		}
		out.WriteString(value)
		if template = rest; strings.HasPrefix(rest, "~") {
			out.WriteByte('~')
			template = rest[1:]
		}
	}
}

// cutReference splits a template around its first variable. Without one, all of it is text.
func cutReference(template string) (text, name string, fallback *string, rest string) {
	for i := 0; i+1 < len(template); i++ {
		if template[i] != '$' {
			continue
		}
		if template[i+1] == '$' {
			i++
			continue
		}
		after := template[i+1:]
		if bare := strings.TrimLeftFunc(after, isWordRune); bare != after {
			return template[:i], after[:len(after)-len(bare)], nil, bare
		}
		for j, depth := 0, 0; after[0] == '{' && j < len(after); j++ {
			if after[j] == '{' {
				depth++
			} else if after[j] == '}' {
				depth--
			}
			if depth == 0 {
				name, value, has := strings.Cut(after[1:j], ":-")
				if has {
					fallback = &value
				}
				return template[:i], name, fallback, after[j+1:]
			}
		}
	}
	return template, "", nil, ""
}

// insist drops the default of each variable that is set now. Where it is later
// not, the manifest fails to load rather than gate some other state.
func insist(template string) string {
	text, name, fallback, rest := cutReference(template)
	switch {
	case name == "":
		return text
	case fallback == nil || os.Getenv(name) != "":
		return text + "${" + name + "}" + insist(rest)
	}
	return text + "${" + name + ":-" + *fallback + "}" + insist(rest)
}

// spell writes an entry's path so that it holds on another host or in another checkout.
func (d *Draft) spell(e Entry, literal func(string) string) string {
	usable := func(template string) bool {
		// Outside its own entry, a constant's name means its destination.
		return !slices.ContainsFunc(d.Rewrite, func(c Entry) bool { return c.Name != e.Name && refersTo(template, c.Name) })
	}
	template := strings.ReplaceAll(insist(e.Template), ":-"+escape(d.Dir)+"/", ":-./")
	_, variable, _, _ := cutReference(template)
	path, ok := expand(template)
	if ok && (variable != "" || strings.HasPrefix(template, "~")) && usable(template) && absolute(path, d.Dir) == e.Path && literal(path) == escape(path) {
		return strings.TrimSuffix(template, "/")
	}

	best, spelled := "", literal(e.Path)
	offer := func(dir, as string) {
		// What the source spells out does not move with a variable or a checkout.
		if filepath.IsAbs(dir) && dir != "/" && len(dir) > len(best) && within(e.Path, dir) && usable(as) && (e.Path == d.Path || !strings.Contains(d.source, dir)) {
			best, spelled = dir, as+literal(e.Path[len(dir):])
		}
	}
	if within(e.Path, d.Root) && e.Name == "" && e.Template == ownFile {
		offer(d.Dir, ".")
	} else {
		for _, name := range d.PassEnv {
			offer(filepath.Clean(os.Getenv(name)), "${"+name+"}")
		}
		offer(d.Dir, ".")
	}
	if up, err := filepath.Rel(d.Dir, d.Root); err == nil && !strings.HasPrefix(up, "../../..") && !isSystemFolder(commonFolder(d.Dir, d.Root)) && !within(e.Path, d.Dir) {
		offer(d.Root, literal(up))
	}
	if !within(e.Path, d.Dir) || d.Dir == "/" {
		offer(filepath.Clean(os.Getenv("HOME")), "~")
	}
	if rest, ok := strings.CutPrefix(spelled, "./"); ok && !strings.HasPrefix(rest, "~") {
		return rest
	}
	return spelled
}

// ownFile is the Template of a path in the subject's tree, which no variable moves.
const ownFile = "."

// argument writes one of the user's arguments so that it expands to itself, with no secret in it.
func (d *Draft) argument(arg string) string {
	arg = escape(arg)
	for _, name := range slices.Concat(d.Secrets, d.PassEnv) {
		value := escape(os.Getenv(name))
		secret := slices.Contains(d.Secrets, name) && (len(value) >= 6 || value != "" && value == arg)
		if secret || len(value) > 1 && filepath.IsAbs(value) && within(arg, value) && d.indexOf(name) < 0 {
			arg = strings.ReplaceAll(arg, value, "${"+name+"}")
		}
	}
	if strings.HasPrefix(arg, "~/") {
		return "${LEGATE_NOTHING:-}" + arg // or the tilde would be the home folder
	}
	return arg
}

func escape(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// escapeGlob is escape for a place where wildcards count.
func escapeGlob(text string) string {
	if strings.ContainsAny(text, "*?[{") {
		text = regexp.MustCompile(`[][*?{}\\]`).ReplaceAllString(text, `\$0`)
	}
	return escape(text)
}

func absolute(path, dir string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func commonFolder(a, b string) string {
	for !within(b, a) {
		a = filepath.Dir(a)
	}
	return a
}
