package manifest

import (
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"

	"gopkg.in/yaml.v3"
)

var (
	expectKeys      = []string{"exit", "stdout", "stderr", "files", "calls", "refused", "writes"}
	textMatcherKeys = []string{"equals", "contains", "not_contains", "matches", "empty", "json", "golden"}
	fileMatcherKeys = slices.Concat(textMatcherKeys, []string{"exists", "mode"})

	refusals = []string{"names_protected", "refused_flag"}
)

// expect lays a leg's expectations over those of the defaults, key by key.
func (d *decoder) expect(f field, e Expect) Expect {
	checks := d.object(f, "expect", expectKeys)
	if f := checks.get("refused"); f.given() {
		e = Expect{Refused: d.oneOf(f, refusals), RefusedLine: f.key.Line}
	}
	for _, f := range checks {
		if e.Refused != "" && f.name() != "refused" {
			d.failf(f.key, "remove it, or check it in another leg", "%s would never be checked: a refused leg does not start", f.name())
			continue
		}
		switch f.name() {
		case "exit":
			e.Exit, e.ExitLine = d.exitCodes(f), f.key.Line
		case "stdout":
			e.Stdout = d.matcher(f, textMatcherKeys)
		case "stderr":
			e.Stderr = d.matcher(f, textMatcherKeys)
		case "files":
			e.Files = overlay(e.Files, d.files(f), func(c FileCheck) string { return c.Path })
		case "calls":
			e.Calls = overlay(e.Calls, d.calls(f), func(c CallCheck) string { return c.Stub })
		case "writes":
			e.Writes = d.writes(f)
		}
	}
	return e
}

// overlay returns the checks of base that own does not replace, and then own.
func overlay[T any](base, own []T, key func(T) string) []T {
	replaced := make(map[string]bool, len(own))
	for _, check := range own {
		replaced[key(check)] = true
	}
	return append(slices.DeleteFunc(slices.Clone(base), func(check T) bool { return replaced[key(check)] }), own...)
}

func (d *decoder) exitCodes(f field) []int {
	var codes []int
	for _, item := range d.someItems(f) {
		codes = append(codes, d.exitCode(item))
	}
	return codes
}

// checks is mapping, where an empty one would check nothing.
func (d *decoder) checks(f field) fields {
	if isEmpty(f) {
		d.failf(f.key, "add a check, or remove the key", "%s checks nothing", f.label())
		return nil
	}
	return d.mapping(f)
}

func (d *decoder) files(f field) []FileCheck {
	var files []FileCheck
	for _, entry := range d.checks(f) {
		matcher := d.matcher(entry, fileMatcherKeys)
		if path := d.pathTemplate(field{f.key, entry.key}); path != "" {
			files = append(files, FileCheck{Path: path, Matcher: matcher, Line: entry.key.Line})
		}
	}
	return files
}

func (d *decoder) calls(f field) []CallCheck {
	var calls []CallCheck
	for _, entry := range d.checks(f) {
		if !d.stubs[entry.name()] && !d.stopped() {
			hint := "add it under `stubs`, so that its calls are recorded"
			if best := nearest(entry.name(), slices.Sorted(maps.Keys(d.stubs))); best != "" {
				hint = "did you mean " + quote(best) + "?"
			}
			d.failf(entry.key, hint, "%s is not a stub", quote(entry.name()))
		}
		calls = append(calls, CallCheck{entry.name(), d.matcher(entry, textMatcherKeys), entry.key.Line})
	}
	return calls
}

func (d *decoder) writes(f field) *Writes {
	if isNull(f.value) {
		d.wrongType(f, "a list", "write [] if the leg may write nothing")
	}
	writes := &Writes{Globs: []string{}, Line: f.key.Line}
	for _, item := range d.items(f) {
		if glob := d.pathTemplate(item); glob != "" {
			writes.Globs = append(writes.Globs, glob)
		}
	}
	return writes
}

func (d *decoder) matcher(f field, known []string) *Matcher {
	m := &Matcher{Line: f.key.Line}
	if f.value.Kind != yaml.MappingNode && !isNull(f.value) {
		d.wrongType(f, "a matcher", "say how to compare: {equals: ...}, {contains: ...} or {matches: ...}")
		return m
	}
	checks := d.onlyKnown(d.checks(f), "the matcher for "+f.label(), known)
	for _, f := range checks {
		m.keys = append(m.keys, keyLine{f.name(), f.key.Line})
		switch f.name() {
		case "equals":
			text, _ := d.text(f)
			m.Equals = new(d.note(f.value, text))
		case "contains":
			m.Contains = d.needles(f)
		case "not_contains":
			m.NotContains = d.needles(f)
		case "matches":
			m.Matches = d.patterns(f)
		case "empty":
			m.Empty = new(d.boolean(f))
		case "json":
			m.JSON, m.HasJSON = d.jsonValue(f.value), true
		case "golden":
			m.Golden = d.pathTemplate(f)
		case "exists":
			m.Exists = new(d.boolean(f))
		case "mode":
			m.Mode = new(d.mode(f))
		}
	}
	if m.Exists != nil && !*m.Exists && len(checks) > 1 {
		d.failf(checks.get("exists").key, "keep `exists: false` alone, or remove it", "a file that does not exist has nothing else to check")
	}
	return m
}

func (d *decoder) needles(f field) []string {
	var needles []string
	for _, item := range d.someItems(f) {
		if text, ok := d.text(item); text != "" {
			needles = append(needles, d.note(item.value, text))
		} else if ok {
			d.failf(item.value, "every text contains the empty one; to test for no output, use `empty`", "%s has an empty text, which checks nothing", f.label())
		}
	}
	return needles
}

func (d *decoder) patterns(f field) []*regexp.Regexp {
	var patterns []*regexp.Regexp
	for _, item := range d.someItems(f) {
		re := d.regexp(item)
		if re != nil && matchesEverything(re) {
			d.failf(item.value, "it may match nothing at all: use + for *, or anchor it with ^ and $", "the pattern %s matches every text", quote(re.String()))
		}
		patterns = append(patterns, re)
	}
	return patterns
}

// matchesEverything reports whether re matches the empty text and asks nothing
// of its surroundings, and so finds a match at the start of any text.
func matchesEverything(re *regexp.Regexp) bool {
	if !re.MatchString("") {
		return false
	}
	tree, err := syntax.Parse(re.String(), syntax.Perl)
	return err == nil && !hasAnchor(tree)
}

func hasAnchor(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return true
	}
	return slices.ContainsFunc(re.Sub, hasAnchor)
}
