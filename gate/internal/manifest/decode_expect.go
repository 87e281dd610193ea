package manifest

import (
	"maps"
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

var (
	expectKeys      = []string{"exit", "stdout", "stderr", "files", "calls", "requests", "inputs", "refused", "writes"}
	textMatcherKeys = []string{"equals", "contains", "not_contains", "matches", "empty", "json", "golden"}
	fileMatcherKeys = slices.Concat(textMatcherKeys, []string{"exists", "mode", "changed", "count", "link"})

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
		case "requests":
			e.Requests = d.matcher(f, textMatcherKeys)
		case "inputs":
			e.Inputs = overlay(e.Inputs, d.inputs(f), func(c InputCheck) string { return c.Name })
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
			if matcher.Count != nil && *matcher.Count > 1 && !strings.ContainsAny(path, wildcards) {
				d.failf(entry.key, "to count what a folder holds, end the path with /*", "%s is no glob, so its count can never be %d", quote(path), *matcher.Count)
			}
			files = append(files, FileCheck{Path: path, Matcher: matcher, Line: entry.key.Line})
		}
	}
	return files
}

func (d *decoder) calls(f field) []CallCheck {
	var calls []CallCheck
	for _, entry := range d.checks(f) {
		calls = append(calls, CallCheck{entry.name(), d.matcher(entry, textMatcherKeys), entry.key.Line})
	}
	return calls
}

func (d *decoder) inputs(f field) []InputCheck {
	var inputs []InputCheck
	for _, entry := range d.checks(f) {
		check := InputCheck{Name: entry.name(), Matcher: d.matcher(entry, textMatcherKeys), Line: entry.key.Line}
		if check.Route = strings.ContainsAny(check.Name, " /"); check.Route {
			check.Name = routeName(check.Name)
		}
		inputs = append(inputs, check)
	}
	return inputs
}

// checkNames refuses a check on a stub or a route that the leg does not have.
// Nothing would be recorded for it, so `empty: true` could never fail.
func (d *decoder) checkNames(leg *Leg) {
	e := leg.Expect
	if e.Requests != nil && !leg.HTTP {
		d.failf(e.Requests.place(), "add routes under `http`; `http: {}` allows no request", "requests are recorded only where `http` is set")
	}
	if len(e.Calls)+len(e.Inputs) == 0 {
		return
	}
	d.spent += len(leg.Stubs) + len(leg.Routes)
	stubs, routes := map[string]bool{}, map[string]bool{}
	for _, stub := range leg.Stubs {
		stubs[stub.Name] = true
	}
	for _, route := range leg.Routes {
		routes[route.Name] = true
	}
	check := func(name string, m *Matcher, known map[string]bool, what, hint string) {
		if known[name] || d.stopped() {
			return
		}
		if best := nearest(name, slices.Sorted(maps.Keys(known))); best != "" {
			hint = "did you mean " + quote(best) + "?"
		}
		d.failf(m.place(), hint, "%s is not a %s", quote(name), what)
	}
	for _, c := range e.Calls {
		check(c.Stub, c.Matcher, stubs, "stub", "add it under `stubs`, so that its calls are recorded")
	}
	for _, c := range e.Inputs {
		if c.Route {
			check(c.Name, c.Matcher, routes, "route", "write the route's key just as it stands under `http`")
		} else {
			check(c.Name, c.Matcher, stubs, "stub", "add it under `stubs`, so that its input is recorded")
		}
	}
}

// place is where the key that holds m stands.
func (m *Matcher) place() *yaml.Node { return &yaml.Node{Line: m.Line, Column: m.column} }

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
	m := &Matcher{Line: f.key.Line, column: f.key.Column}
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
		case "changed":
			m.Changed = new(d.boolean(f))
		case "count":
			m.Count = new(d.number(f, 0, math.MaxInt32))
		case "link":
			if target, ok := d.word(f); ok {
				m.Link = new(d.note(f.value, target))
			}
		}
	}
	// Of a file that is not there, one can only ask whether the leg deleted it.
	others := slices.DeleteFunc(slices.Clone(checks), func(f field) bool { return f.name() == "changed" })
	if m.Exists != nil && !*m.Exists && len(others) > 1 {
		d.failf(checks.get("exists").key, "keep `exists: false` alone or with `changed`, or remove it", "a file that does not exist has nothing else to check")
	} else if f := checks.get("count"); f.given() && f.value.Value == "0" && len(others) > 1 {
		d.failf(f.key, "keep `count: 0` alone or with `changed`, or remove it", "where no file matches there is nothing else to check")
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
