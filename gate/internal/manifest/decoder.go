package manifest

import (
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// A decoder fills a Manifest from a tree of nodes. After a problem its methods
// carry on with a zero value, so that one pass finds every problem.
type decoder struct {
	problemList
	m         *Manifest
	lookupEnv func(string) (string, bool)
	lines     func() []string // of the file; few manifests need them
	vars      *Vars           // with placeholders for what only a run can know
	spent     int             // bytes of expansion so far

	// Where the templates in hand, and those of the defaults and of the
	// manifest's stubs, were typed.
	origins, defaultOrigins, worldOrigins map[string][]*yaml.Node

	regexps map[string]*regexp.Regexp
}

func newDecoder(m *Manifest, lookupEnv func(string) (string, bool)) *decoder {
	return &decoder{
		problemList: problemList{file: m.Path},
		m:           m,
		lookupEnv:   lookupEnv,
		regexps:     map[string]*regexp.Regexp{},
	}
}

// A field is a value and the key that it stands under. The items of a list
// keep the list's key, so that a message can name it.
type field struct{ key, value *yaml.Node }

func (f field) name() string { return f.key.Value }
func (f field) given() bool  { return f.key != nil }

// label is the key as a message shows it.
func (f field) label() string {
	if isIdentifier(f.name()) {
		return f.name()
	}
	return quote(f.name())
}

type fields []field

func (fs fields) get(name string) field {
	for _, f := range fs {
		if f.name() == name {
			return f
		}
	}
	return field{}
}

func isNull(n *yaml.Node) bool  { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }
func isBlank(n *yaml.Node) bool { return isNull(n) && n.Value == "" }

func describe(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "a mapping"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case isBlank(n):
		return "nothing"
	}
	return quote(n.Value)
}

// wrongType reports that f's value is not what its key takes.
func (d *decoder) wrongType(f field, want, hint string) {
	d.failf(f.value, hint, "%s takes %s, but has %s", f.label(), want, describe(f.value))
}

// pairs returns a mapping's entries in order. Those of a merge key stand in
// its place, but for any that the mapping, or an earlier merge, has already.
func (d *decoder) pairs(n *yaml.Node) fields {
	own := make(map[string]*yaml.Node, len(n.Content)/2)
	for entry := range slices.Chunk(n.Content, 2) {
		key := entry[0]
		if key.Kind != yaml.ScalarNode {
			d.failf(key, "put it in quotes", "a key must be text, but this is %s", describe(key))
		} else if first := own[key.Value]; first != nil {
			d.failf(key, "keep one of them", "the key %s is repeated; it is first on line %d", quote(key.Value), first.Line)
		} else {
			own[key.Value] = key
		}
	}
	all := make(fields, 0, len(own))
	for entry := range slices.Chunk(n.Content, 2) {
		f := field{entry[0], entry[1]}
		if own[f.name()] != f.key {
			continue
		}
		if f.key.Tag != "!!merge" {
			all = append(all, f)
			continue
		}
		for _, source := range d.items(f) {
			for _, merged := range d.mapping(source) {
				if own[merged.name()] == nil {
					own[merged.name()] = merged.key
					all = append(all, merged)
				}
			}
		}
	}
	return all
}

// mapping returns the entries of a mapping whose keys the user chooses.
func (d *decoder) mapping(f field) fields {
	if !f.given() || isNull(f.value) {
		return nil
	}
	if f.value.Kind != yaml.MappingNode {
		hint := "write `key: value`, with a space after the colon"
		if f.value.Kind == yaml.SequenceNode {
			hint = "write each entry as `key: value`, with no `- ` or [ ]"
		}
		d.wrongType(f, "a mapping", hint)
		return nil
	}
	return d.pairs(f.value)
}

// object returns the entries of a mapping whose keys must be among known.
func (d *decoder) object(f field, what string, known []string) fields {
	if f.given() && f.value.Kind == yaml.SequenceNode {
		d.wrongType(f, "a mapping", "its keys are: "+strings.Join(known, ", "))
		return nil
	}
	return d.onlyKnown(d.mapping(f), what, known)
}

func (d *decoder) onlyKnown(all fields, what string, known []string) fields {
	return slices.DeleteFunc(slices.Clone(all), func(f field) bool {
		if slices.Contains(known, f.name()) {
			return false
		}
		if !d.stopped() {
			d.failf(f.key, keyHint(f.name(), known), "unknown key %s in %s", quote(f.name()), what)
		}
		return true
	})
}

// synonyms are what other tools call legate's keys.
var synonyms = map[string]string{
	"cmd": "run", "command": "run", "args": "run", "argv": "run", "script": "shell",
	"cwd": "dir", "workdir": "dir", "working-directory": "dir", "environment": "env", "input": "stdin",
	"exit_code": "exit", "code": "exit", "status": "exit", "returncode": "exit",
	"regex": "matches", "regexp": "matches", "pattern": "matches", "steps": "legs", "tests": "legs", "path": "live",
	"pids": "processes", "tasks": "processes", "healthcheck": "ready", "environment_file": "env_file", "routes": "http",
}

// meant returns the known key that key most likely stands for, or "".
func meant(key string, known []string) string {
	if name, _, _ := strings.Cut(strings.TrimPrefix(plain(key), "-"), ":"); slices.Contains(known, strings.TrimSpace(name)) {
		return strings.TrimSpace(name)
	}
	if synonyms[key] == "exit" && slices.Contains(known, "status") {
		return "status" // of a reply
	}
	if slices.Contains(known, synonyms[key]) {
		return synonyms[key]
	}
	return nearest(key, known)
}

// mistyped reports whether an unknown key stands for one of wanted, whose
// absence is then no second problem.
func (fs fields) mistyped(known []string, wanted ...string) bool {
	return slices.ContainsFunc(fs, func(f field) bool {
		return !slices.Contains(known, f.name()) && slices.Contains(wanted, meant(f.name(), known))
	})
}

// keyHint knows that a real key in the wrong place is a slip of indentation.
func keyHint(key string, known []string) string {
	if name, _, found := strings.Cut(key, ":"); found && slices.Contains(known, name) {
		return "put a space after the colon"
	}
	if name, ok := strings.CutPrefix(key, "-"); ok && slices.Contains(known, name) {
		return "put a space after the -"
	}
	if best := meant(key, known); best != "" {
		return choose(best, known)
	}
	for _, home := range []struct {
		where string
		keys  []string
	}{
		{"under a leg's `expect`", expectKeys},
		{"in a leg", legKeys},
		{"in a matcher, such as `stdout`", textMatcherKeys},
		{"in a matcher under `files`", fileMatcherKeys},
		{"at the top level", manifestKeys},
	} {
		if slices.Contains(home.keys, key) {
			return quote(key) + " belongs " + home.where
		}
	}
	return choose(key, known)
}

// items returns a list's items. A lone value is a list of one.
func (d *decoder) items(f field) fields {
	if !f.given() || isNull(f.value) {
		return nil
	}
	if f.value.Kind != yaml.SequenceNode {
		if f.value.Style == 0 && strings.Contains(f.value.Value, ", ") {
			d.wrongType(f, "a list", "put it in [ ] if it is several items, or in quotes if it is one")
			return nil
		}
		return fields{f}
	}
	items := make(fields, len(f.value.Content))
	for i, item := range f.value.Content {
		items[i] = field{f.key, item}
	}
	return items
}

// someItems is items where an empty list would check or run nothing.
func (d *decoder) someItems(f field) fields {
	if f.value.Kind != yaml.SequenceNode {
		return fields{f}
	}
	if len(f.value.Content) == 0 {
		d.failf(f.value, "list something, or remove the key", "%s is an empty list", f.label())
	}
	return d.items(f)
}

// names returns a list of words, each once, that valid has no fault with.
func (d *decoder) names(f field, valid func(string) *fault) []string {
	if f.given() && f.value.Kind == yaml.MappingNode {
		d.wrongType(f, "a list", "write the names alone: [a, b]")
		return nil
	}
	var names []string
	seen := map[string]bool{}
	for _, item := range d.items(f) {
		name, ok := d.word(item)
		if !ok || seen[name] {
			continue
		}
		seen[name] = true
		if fault := valid(name); fault != nil {
			d.fail(item.value, fault)
			continue
		}
		names = append(names, name)
	}
	return names
}

func anyName(string) *fault { return nil }

func isIdentifier(s string) bool { return s != "" && identifierLen(s) == len(s) }

// identifierLen returns the length of the identifier that s starts with.
func identifierLen(s string) int {
	if s != "" && '0' <= s[0] && s[0] <= '9' {
		return 0
	}
	return len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool {
		return r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	}))
}
