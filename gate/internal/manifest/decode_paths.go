package manifest

import (
	"cmp"
	"path/filepath"
	"strings"

	"gopkg.in/yaml.v3"
)

var (
	rewriteKeys = []string{"live", "seed", "busy", "except", "watch"}
	protectKeys = []string{"path", "busy", "except", "watch"}
	stateKeys   = []string{"path", "log", "seed", "busy", "except", "watch"}

	watchModes = []string{"bytes", "stamps"}
)

// pathEntry reads an entry that is either a path, or a mapping with the path
// under key and other settings beside it.
func (d *decoder) pathEntry(f field, what, key string, known []string) (path field, settings fields) {
	if f.value.Kind != yaml.MappingNode {
		return f, nil
	}
	all := d.pairs(f.value)
	settings = d.onlyKnown(all, what, known)
	if path = settings.get(key); !path.given() && !all.mistyped(known, key) {
		d.failf(f.value, "add `"+key+": PATH`", "%s has no %s", what, quote(key))
	}
	return path, settings
}

// pathTemplate returns a path as typed, or "" after a problem.
func (d *decoder) pathTemplate(f field) string {
	if !f.given() {
		return ""
	}
	if isBlank(f.value) {
		d.wrongType(f, "a path", "give it one, or remove it")
		return ""
	}
	template, ok := d.word(f)
	switch {
	case !ok:
		return ""
	case strings.Contains(template, "\n"):
		d.failf(f.value, "write it on one line, without | or >", "the path %s holds a line break", quote(template))
		return ""
	case f.value.Style == 0 && len(d.folds(f.value)) > 0:
		d.fail(f.value, foldedPath(template))
		return ""
	case f.value.Style == 0 && strings.IndexAny(template, "“”‘’\u00a0") == 0:
		d.failf(f.value, "use straight quotes and plain spaces", "the path %s starts with a curly quote or a no-break space", quote(template))
		return ""
	}
	return d.note(f.value, template)
}

// fixedTemplate is pathTemplate for a path that must be known at Load.
func (d *decoder) fixedTemplate(f field) string {
	d.origins = nil
	if template := d.pathTemplate(f); template != "" && d.vars.isFixed(template) {
		return template
	}
	return ""
}

func (d *decoder) fixedPath(f field) string {
	if template := d.fixedTemplate(f); template != "" && d.checkPath(f, template, d.m.Dir, false) {
		return d.vars.path(template)
	}
	return ""
}

// plainPaths reads a list of paths where globs have no meaning.
func (d *decoder) plainPaths(f field) []string {
	var paths []string
	for _, item := range d.items(f) {
		path := d.fixedPath(item)
		if path != "" && strings.Contains(item.value.Value, "*") && !exists(path) {
			d.failf(item.value, "name each path; a folder covers all that is in it", "%s takes no globs", f.label())
		}
		paths = append(paths, path)
	}
	return paths
}

// relativeGlobs reads patterns that are matched below root, which a message calls folder.
func (d *decoder) relativeGlobs(f field, folder, root string) []string {
	var globs []string
	for _, item := range d.items(f) {
		template := d.fixedTemplate(item)
		if template == "" || !d.checkPath(item, template, root, true) {
			continue
		}
		glob, fault := d.vars.globText(template)
		if fault == nil && (filepath.IsAbs(glob) || strings.Contains("/"+glob+"/", "/../")) {
			fault = faultf("write it from there down, without .. or a leading /", "%s must lie under %s", quote(template), folder)
		}
		d.vars.report(template, fault)
		globs = append(globs, filepath.Clean(glob))
	}
	return globs
}

// rewrite reads the constants, and leaves d.vars ready for all other paths.
func (d *decoder) rewrite(f field) {
	entries, envOrigins := d.constants(f), d.origins
	d.startTrial()
	settings := make([]fields, len(entries))
	for i, entry := range entries {
		r := &d.m.Rewrite[i]
		var live field
		live, settings[i] = d.pathEntry(entry, "a rewrite entry", "live", rewriteKeys)
		// In `STATE: ${STATE:-/var/lib/x}` the variable can only be the environment's.
		delete(d.vars.own, r.Name)
		r.Live = cmp.Or(d.fixedPath(live), standIn)
		d.vars.own[r.Name], d.vars.own["LIVE_"+r.Name] = placeholder(r.Name), r.Live
	}
	d.origins = envOrigins
	d.startTrial() // env may use the live paths
	for i := range entries {
		r := &d.m.Rewrite[i]
		r.Busy, r.Except, r.StampsOnly = d.watchSettings(settings[i], r.Live)
		r.SeedLive, r.SeedPath = d.seed(settings[i].get("seed"))
	}
}

// constants adds an entry to the manifest for each good name, and returns those.
func (d *decoder) constants(f field) fields {
	var entries fields
	owners := map[string]string{"SUBJECT": "legate", "SANDBOX": "legate"}
	for _, entry := range d.mapping(f) {
		name := strings.TrimPrefix(entry.name(), "$")
		taken := name
		if owners[taken] == "" {
			taken = "LIVE_" + name
		}
		switch {
		case strings.Contains(name, ":") && isBlank(entry.value):
			d.failf(entry.key, "put a space after the colon", "%s cannot be the name of a constant", quote(entry.name()))
		case !isIdentifier(name):
			d.failf(entry.key, "write the bare name, in ASCII letters, digits and _, without its class or module",
				"%s cannot be the name of a constant", quote(entry.name()))
		case owners[taken] != "":
			d.failf(entry.key, "list its path under `protect` instead, or rename the constant",
				"the constant %s needs the variable $%s, which belongs to %s", name, taken, owners[taken])
		default:
			owners[name], owners["LIVE_"+name] = "the constant "+name, "the constant "+name
			d.m.Rewrite = append(d.m.Rewrite, Rewrite{Name: name, Live: placeholder("LIVE_" + name), Line: entry.key.Line})
			entries = append(entries, entry)
		}
	}
	return entries
}

func (d *decoder) seed(f field) (live bool, path string) {
	switch {
	case !f.given():
		return false, ""
	case f.value.Value == "live":
		return true, ""
	case f.value.Tag == "!!bool":
		d.wrongType(f, "`live` or a path", "without a seed, the destination starts absent")
		return false, ""
	}
	return false, d.fixedPath(f)
}

func (d *decoder) watchSettings(settings fields, path string) (busy bool, except []string, stampsOnly bool) {
	for _, f := range settings {
		switch f.name() {
		case "busy":
			busy = d.boolean(f)
		case "except":
			except = d.relativeGlobs(f, "the protected folder", path)
		case "watch":
			stampsOnly = d.oneOf(f, watchModes) == "stamps"
		}
	}
	return busy, except, stampsOnly
}

func (d *decoder) protect(f field) {
	for _, item := range d.items(f) {
		path, settings := d.pathEntry(item, "a protect entry", "path", protectKeys)
		d.m.Protect = append(d.m.Protect, d.watched(item, path, settings)...)
	}
}

func (d *decoder) state(f field) {
	for _, item := range d.items(f) {
		path, settings := d.pathEntry(item, "a state entry", "path", stateKeys)
		readings := d.watched(item, path, settings)
		var entry State
		if f := settings.get("log"); f.given() {
			entry.Log = d.boolean(f)
		}
		// State starts as the live files anyway, so `seed: live` adds nothing.
		if _, entry.SeedPath = d.seed(settings.get("seed")); entry.SeedPath != "" && len(readings) > 0 {
			if readings = readings[:1]; readings[0].Glob {
				d.failf(settings.get("seed").key, "seed the folder that holds the files", "a glob cannot have a seed")
			}
		}
		for _, entry.Protect = range readings {
			d.m.State = append(d.m.State, entry)
		}
	}
}

// watched returns an entry for each way to read path: what reads both as a
// name and as a glob is watched both ways, the name first.
func (d *decoder) watched(item, path field, settings fields) []Protect {
	var literal string
	var patterns []string
	template := d.fixedTemplate(path)
	if template != "" && d.checkPath(path, template, d.m.Dir, true) {
		literal = d.vars.path(template)
	}
	isGlob := literal != "" && d.vars.isGlob(template)
	isName := literal != "" && (!isGlob || exists(literal))
	if isGlob && isName {
		if _, fault := d.vars.globText(template); fault == nil {
			patterns = []string{d.vars.pattern(template)}
		}
	} else if isGlob {
		if pattern := d.vars.pattern(template); pattern != "" {
			patterns = []string{pattern, underLiteralFolder(pattern)}
		}
	}
	entry := Protect{Path: literal, Line: item.value.Line}
	entry.Busy, entry.Except, entry.StampsOnly = d.watchSettings(settings, literal)
	var entries []Protect
	if isName {
		entries = append(entries, entry)
	}
	for _, pattern := range patterns {
		entry.Path, entry.Glob = pattern, true
		if pattern != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}
