package manifest

import (
	"strings"

	"gopkg.in/yaml.v3"
)

// Load proves that Expand cannot fail by running the same code on every
// template, with placeholders for the paths that only a run can know.

// placeholder stands for a variable in the trial. No real path holds a NUL.
func placeholder(name string) string { return "/\x00" + name + "\x00" }

// standIn replaces a value that has a problem, so that its uses add no more.
const standIn = "/"

// placeholderIn names the first variable whose placeholder s holds, or "".
func placeholderIn(s string) string {
	_, rest, _ := strings.Cut(s, "\x00")
	name, _, _ := strings.Cut(rest, "\x00")
	return name
}

// startTrial sets d.vars from the constants and env decoded so far.
func (d *decoder) startTrial() {
	destinations := map[string]string{}
	for _, r := range d.m.Rewrite {
		destinations[r.Name] = placeholder(r.Name)
	}
	v := d.m.ownVars(placeholder("SUBJECT"), placeholder("SANDBOX"), destinations)
	v.loading = d
	v.outer = func(name string) (string, bool) {
		value, ok := d.m.outer[name]
		if !ok {
			if value, ok = d.lookupEnv(name); ok {
				d.m.outer[name] = value
			}
		}
		return value, ok
	}
	v.envList = v.define(v.env, nil, d.m.Env)
	d.vars = v
}

// tryLeg expands a leg for its faults, and fixes its golden paths, which are
// inputs of the gate and so must be known before it runs.
func (d *decoder) tryLeg(leg *Leg) {
	v := d.vars.forLeg(leg.Env)
	d.spent += stepCost * (len(leg.Expect.Calls) + len(leg.Expect.Inputs))
	if len(leg.Env) > 0 {
		d.spent += stepCost * len(v.envList)
	}
	if argv := leg.expand(v).Argv; len(argv) > 0 && argv[0] == "" && v.isSound(leg.Argv[0]) {
		v.report(leg.Argv[0], faultf("the first word names the program to run", "the command's first word is empty"))
	}
	leg.Expect = leg.Expect.mapMatchers(func(m *Matcher) *Matcher {
		if m.Golden != "" {
			m = new(*m)
			m.Golden = v.fixedPath(m.Golden)
		}
		return m
	})
}

// isSound reports whether template expands without a fault.
func (v *Vars) isSound(template string) bool {
	_, fault := v.substitute(template, true, nil)
	return fault == nil
}

// isFixed reports whether template has one value for all runs, and is a fault if not.
func (v *Vars) isFixed(template string) bool {
	s, fault := v.substitute(template, true, nil)
	if name := placeholderIn(s); fault == nil && name != "" {
		hint := "only a leg knows its sandbox; write the real path"
		if _, isConstant := v.own["LIVE_"+name]; isConstant {
			hint = "it is the copy's destination, in the sandbox; the live path is $LIVE_" + name
		} else if strings.HasPrefix(name, "LIVE_") {
			hint = "a live path can use those of earlier entries only, and not by way of `env`"
		}
		fault = faultf(hint, "%s depends on $%s, which has no value here", quote(template), name)
	}
	v.report(template, fault)
	return fault == nil
}

// fixedPath is path for what must be known at Load. It is "" after a fault.
func (v *Vars) fixedPath(template string) string {
	if !v.isFixed(template) {
		return ""
	}
	return v.path(template)
}

// note remembers where a template was typed, and returns it.
func (d *decoder) note(n *yaml.Node, template string) string {
	if d.origins == nil {
		d.origins = map[string][]*yaml.Node{}
	}
	if len(d.origins[template]) < maxProblems {
		d.origins[template] = append(d.origins[template], n)
	}
	return template
}

// report places a fault wherever the template in hand was typed.
func (v *Vars) report(template string, f *fault) {
	d := v.loading
	if f == nil || d == nil || d.stopped() {
		return
	}
	places := d.origins[template]
	if places == nil {
		places = d.defaultOrigins[template]
	}
	if places == nil {
		places = d.worldOrigins[template]
	}
	if places == nil {
		places = []*yaml.Node{fileStart()}
	}
	if d.spent > maxExpanded {
		d.fail(places[0], f)
		d.abandoned = true
		return
	}
	for _, n := range places {
		d.fail(n, f)
	}
}

// stepCost is charged for each piece of an expansion, so that the limit bounds
// the time that empty pieces take too.
const stepCost = 32

// spend counts n bytes against the limit on expansion, which a few env entries
// that each double the last would otherwise turn into terabytes.
func (v *Vars) spend(n int) *fault {
	if v.loading == nil {
		return nil
	}
	if v.loading.spent += n + stepCost; v.loading.spent > maxExpanded {
		return faultf("split the gate, or move long text to files",
			"with its variables and defaults expanded, the manifest is over the limit of %d MiB", maxExpanded>>20)
	}
	return nil
}
