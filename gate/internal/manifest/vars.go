package manifest

import (
	"slices"
	"strings"

	"github.com/legate-ci/legate/watch/files"
)

// Vars gives the variables their values for one sandbox and one route. It
// does not change once made, so legs may be expanded with it concurrently.
type Vars struct {
	dir   string
	outer func(string) (string, bool)

	// In order of precedence, before outer.
	own, legEnv, env map[string]string

	ownList, envList []Var

	// loading is set only while Load tries each template, to hear of faults.
	loading *decoder
}

// Vars returns the variables for legs whose $SUBJECT is subject. destinations
// maps each constant of m.Rewrite to its path in sandbox.
func (m *Manifest) Vars(subject, sandbox string, destinations map[string]string) *Vars {
	v := m.ownVars(subject, sandbox, destinations)
	v.outer = func(name string) (string, bool) {
		value, ok := m.outer[name]
		return value, ok
	}
	v.envList = v.define(v.env, nil, m.Env)
	return v
}

func (m *Manifest) ownVars(subject, sandbox string, destinations map[string]string) *Vars {
	v := &Vars{dir: m.Dir, own: map[string]string{}, env: map[string]string{}}
	v.ownList = []Var{{"SUBJECT", subject}, {"SANDBOX", sandbox}}
	for _, r := range m.Rewrite {
		v.ownList = append(v.ownList, Var{r.Name, destinations[r.Name]}, Var{"LIVE_" + r.Name, r.Live})
	}
	for _, own := range v.ownList {
		v.own[own.Name] = own.Value
	}
	return v
}

func (v *Vars) lookup(name string) (string, bool) {
	for _, scope := range [...]map[string]string{v.own, v.legEnv, v.env} {
		if value, ok := scope[name]; ok {
			return value, true
		}
	}
	return v.outer(name)
}

// define expands entries into scope one by one, so that each sees those before
// it. It returns base and the entries together, the last of each name only.
func (v *Vars) define(scope map[string]string, base, entries []Var) []Var {
	last := make(map[string]int, len(entries))
	for i, entry := range entries {
		value, fault := v.substitute(entry.Value, isUnderHome(entry.Value), nil)
		v.report(entry.Value, fault)
		if fault != nil {
			value = standIn
		}
		scope[entry.Name], last[entry.Name] = value, i
	}
	all := slices.DeleteFunc(slices.Clone(base), func(entry Var) bool {
		_, replaced := scope[entry.Name]
		return replaced
	})
	for i, entry := range entries {
		if last[entry.Name] == i {
			all = append(all, Var{entry.Name, scope[entry.Name]})
		}
	}
	return all
}

// forLeg returns v with a leg's env on top of the manifest's.
func (v *Vars) forLeg(env []Var) *Vars {
	if len(env) == 0 {
		return v
	}
	leg := *v
	leg.legEnv = make(map[string]string, len(env))
	leg.envList = leg.define(leg.legEnv, v.envList, env)
	return &leg
}

// Expand returns the leg with its variables replaced and its paths absolute.
// Call it on a leg of [Manifest.Legs], never on its own result.
func (l Leg) Expand(v *Vars) Leg { return l.expand(v.forLeg(l.Env)) }

func (l Leg) expand(v *Vars) Leg {
	l.Env = slices.Clip(v.envList)
	if l.Kind == Shell {
		l.ShellVars = slices.Clip(v.ownList)
	}
	l.Argv = mapped(l.Argv, v.argument)
	l.Stdin = v.text(l.Stdin)
	if l.Dir == "" {
		l.Dir = v.dir
	} else {
		l.Dir = v.path(l.Dir)
	}
	l.World = l.World.Expand(v)
	l.Expect = l.Expect.mapMatchers(v.matcher)
	for i := range l.Expect.Files {
		file := &l.Expect.Files[i]
		if file.Glob = v.isGlob(file.Path); file.Glob {
			file.Path = v.pattern(file.Path)
		} else {
			file.Path = v.path(file.Path)
		}
	}
	if writes := l.Expect.Writes; writes != nil {
		l.Expect.Writes = &Writes{Globs: mapped(writes.Globs, v.pattern), Line: writes.Line}
	}
	return l
}

// Expand returns the world with the variables in its stubs' rules replaced.
// [Leg.Expand] does this for a leg's own.
func (w World) Expand(v *Vars) World {
	if !slices.ContainsFunc(w.Stubs, func(s Stub) bool { return slices.ContainsFunc(s.Rules, StubRule.hasVariables) }) {
		return w
	}
	w.Stubs = mapped(w.Stubs, func(stub Stub) Stub {
		stub.Rules = mapped(stub.Rules, func(rule StubRule) StubRule {
			if rule.Args != nil {
				args, fault := v.substitute(*rule.Args, false, files.QuoteGlob)
				v.report(*rule.Args, fault)
				rule.Args = &args
			}
			return rule
		})
		return stub
	})
	return w
}

func (r StubRule) hasVariables() bool { return r.Args != nil && strings.Contains(*r.Args, "$") }

func (v *Vars) matcher(typed *Matcher) *Matcher {
	m := *typed
	if m.Equals != nil {
		m.Equals = new(v.text(*m.Equals))
	}
	if m.Link != nil {
		m.Link = new(v.argument(*m.Link))
	}
	m.Contains = mapped(m.Contains, v.needle)
	m.NotContains = mapped(m.NotContains, v.needle)
	return &m
}

// mapMatchers returns a copy of e in which f has replaced every matcher.
func (e Expect) mapMatchers(f func(*Matcher) *Matcher) Expect {
	if e.Stdout != nil {
		e.Stdout = f(e.Stdout)
	}
	if e.Stderr != nil {
		e.Stderr = f(e.Stderr)
	}
	if e.Requests != nil {
		e.Requests = f(e.Requests)
	}
	e.Inputs = mapped(e.Inputs, func(c InputCheck) InputCheck { c.Matcher = f(c.Matcher); return c })
	e.Files = mapped(e.Files, func(c FileCheck) FileCheck { c.Matcher = f(c.Matcher); return c })
	e.Calls = mapped(e.Calls, func(c CallCheck) CallCheck { c.Matcher = f(c.Matcher); return c })
	return e
}

func mapped[T any](list []T, f func(T) T) []T {
	list = slices.Clone(list)
	for i, item := range list {
		list[i] = f(item)
	}
	return list
}

func (v *Vars) text(template string) string {
	s, fault := v.substitute(template, false, nil)
	v.report(template, fault)
	return s
}

// isUnderHome takes ~/ for the start of a path, and a lone ~ for text.
func isUnderHome(template string) bool { return strings.HasPrefix(template, "~/") }

func (v *Vars) argument(template string) string {
	s, fault := v.substitute(template, isUnderHome(template), nil)
	v.report(template, fault)
	return s
}

// needle is text to search for.
func (v *Vars) needle(template string) string {
	s, fault := v.substitute(template, false, nil)
	if fault == nil && s == "" {
		fault = faultf("every text contains the empty one, so this checks nothing", "%s expands to nothing", quote(template))
	}
	v.report(template, fault)
	return s
}
