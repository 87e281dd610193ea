package draft

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/watch/files"
)

// dropDefaults drops the default of each variable that is set now. Where it is later
// not, the manifest fails to load rather than gate some other state.
func dropDefaults(template string) string {
	text, name, fallback, rest := cutReference(template)
	switch {
	case name == "":
		return text
	case fallback == nil || os.Getenv(name) != "":
		return text + "${" + name + "}" + dropDefaults(rest)
	}
	return text + "${" + name + ":-" + *fallback + "}" + dropDefaults(rest)
}

// spell writes an entry's path so that it holds on another host or in another checkout.
func (d *Draft) spell(e Entry, literal func(string) string) string {
	usable := func(template string) bool {
		// Outside its own entry, a constant's name means its destination.
		return !slices.ContainsFunc(d.Rewrite, func(c Entry) bool { return c.Name != e.Name && refersTo(template, c.Name) })
	}
	template := strings.ReplaceAll(dropDefaults(e.Template), ":-"+escape(d.Dir)+"/", ":-./")
	_, variable, _, _ := cutReference(template)
	path, ok := d.expand(template)
	if ok && d.Job.Source == "" && (variable != "" || strings.HasPrefix(template, "~")) && usable(template) && absolute(path, d.Dir) == e.Path && literal(path) == escape(path) {
		return strings.TrimSuffix(template, "/")
	}

	best, spelled := "", literal(e.Path)
	offer := func(dir, as string) {
		// What the source spells out does not move with a variable or a checkout.
		if filepath.IsAbs(dir) && dir != "/" && len(dir) > len(best) && files.Within(e.Path, dir) && usable(as) && (e.Path == d.Path || !strings.Contains(d.source, dir)) {
			best, spelled = dir, as+literal(e.Path[len(dir):])
		}
	}
	if files.Within(e.Path, d.Root) && e.Name == "" && e.Template == ownFile {
		offer(d.Dir, ".")
	} else {
		for _, name := range d.PassEnv {
			offer(filepath.Clean(os.Getenv(name)), "${"+name+"}")
		}
		offer(d.Dir, ".")
	}
	if up, err := filepath.Rel(d.Dir, d.Root); err == nil && !strings.HasPrefix(up, "../../..") && !isSystemFolder(commonFolder(d.Dir, d.Root)) && !files.Within(e.Path, d.Dir) {
		offer(d.Root, literal(up))
	}
	if d.Job.Source == "" && (!files.Within(e.Path, d.Dir) || d.Dir == "/") {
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
		value := escape(d.Getenv(name))
		secret := slices.Contains(d.Secrets, name) && (len(value) >= 6 || value != "" && value == arg)
		if secret || len(value) > 1 && filepath.IsAbs(value) && files.Within(arg, value) && !slices.ContainsFunc(d.Rewrite, func(e Entry) bool { return e.Name == name }) {
			arg = strings.ReplaceAll(arg, value, "${"+name+"}")
		}
	}
	if strings.HasPrefix(arg, "~/") {
		return "${LEGATE_NOTHING:-}" + arg // or the tilde would be the home folder
	}
	return arg
}

// cutOption splits --out=FILE after its equals sign. Any other argument is all value.
func cutOption(arg string) (option, value string) {
	if i := strings.IndexByte(arg, '='); i > 0 && arg[0] == '-' {
		return arg[:i+1], arg[i+1:]
	}
	return "", arg
}

func escape(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// escapeGlob is escape for a place where wildcards count. A manifest takes a path
// that has none as it is, and so would take an escape in it for part of a name.
func escapeGlob(text string) string {
	if strings.ContainsAny(text, "*?[{"+wild) {
		text = asGlob(text)
	}
	return escape(text)
}

// asGlob makes a path's wildcards stars, and what only looks like one plain.
func asGlob(text string) string { return strings.ReplaceAll(files.QuoteGlob(text), wild, "*") }

func absolute(path, dir string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func commonFolder(a, b string) string {
	for !files.Within(b, a) {
		a = filepath.Dir(a)
	}
	return a
}
