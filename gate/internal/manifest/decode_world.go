package manifest

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
	"gopkg.in/yaml.v3"
)

var (
	worldKeys  = []string{"user", "limits", "stubs", "http"}
	limitsKeys = []string{"memory", "processes", "disk"}
	stubKeys   = []string{"args", "exit", "stdout", "stderr"}
)

// world lays the keys of worldKeys that settings has over base.
func (d *decoder) world(base World, settings fields) World {
	if !slices.ContainsFunc(settings, func(f field) bool { return slices.Contains(worldKeys, f.name()) }) {
		return base
	}
	own := World{Limits: d.limits(settings.get("limits"))}
	for _, f := range d.mapping(settings.get("stubs")) {
		own.Stubs = append(own.Stubs, d.stub(f))
	}
	origins := d.origins // what is fixed at Load forgets them, and the leg needs them yet
	if f := settings.get("user"); f.given() {
		own.User = d.user(f)
	}
	if f := settings.get("http"); f.given() && !isNull(f.value) {
		own.HTTP, own.Routes = true, d.routes(f)
	}
	d.origins = origins
	d.spent += stepCost * (len(base.Stubs) + len(base.Routes))
	return base.with(own)
}

// fixedText expands a template that must be known at Load. It is "" after a problem.
func (d *decoder) fixedText(n *yaml.Node, template string) string {
	d.origins = nil
	if !d.vars.isFixed(d.note(n, template)) {
		return ""
	}
	text := d.vars.text(template)
	if text == "" {
		d.failf(n, "give it a value", "%s expands to nothing", quote(template))
	}
	return text
}

func (d *decoder) user(f field) string {
	template, ok := d.word(f)
	if !ok {
		return ""
	}
	name := d.fixedText(f.value, template)
	if strings.HasPrefix(name, "-") || strings.ContainsAny(name, ":,/#") || strings.ContainsFunc(name, isBlankOrHidden) {
		d.failf(f.value, "write one name or number; the groups are those that the user has", "%s cannot be a user", quote(name))
	}
	return name
}

func (d *decoder) limits(f field) Limits {
	var limits Limits
	for _, f := range d.object(f, "limits", limitsKeys) {
		switch f.name() {
		case "memory":
			limits.Memory = d.size(f)
		case "disk":
			limits.Disk = d.size(f)
		case "processes":
			limits.Processes = int64(d.number(f, 1, math.MaxInt32))
		}
		if limits.Line == 0 {
			limits.Line = f.key.Line
		}
	}
	return limits
}

// size reads a number of bytes. A comma is refused, since "1,5G" has two readings.
func (d *decoder) size(f field) int64 {
	const hint = "write it as 512MiB, 1.5GiB or 200MB"
	const leastWithoutUnit = 64 << 10
	text := f.value.Value
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 || size > math.MaxInt64 || strings.Contains(text, ",") {
		d.wrongType(f, "a size above zero", hint)
	} else if _, err := strconv.ParseFloat(text, 64); err == nil && size < leastWithoutUnit {
		d.failf(f.value, hint, "%s has no unit, and so would be %d bytes", f.label(), size)
	}
	return int64(size)
}

func (d *decoder) stub(f field) Stub {
	stub := Stub{Name: f.name(), Line: f.key.Line}
	if stub.Name == "." || stub.Name == ".." || stub.Name == "" || strings.Contains(stub.Name, "/") ||
		strings.ContainsFunc(stub.Name, func(r rune) bool { return isBlankOrHidden(r) || unicode.IsControl(r) }) {
		d.failf(f.key, "name the command alone, without its folder or arguments", "%s cannot be the name of a stub", quote(stub.Name))
	}
	lines := map[string]int{} // of the earlier rules, by their args
	for _, item := range d.someItems(f) {
		rule, args := d.stubRule(item), "*"
		if rule.Args != nil {
			args = *rule.Args
		}
		if line := max(lines["*"], lines[args]); line > 0 {
			d.failf(item.value, "the first rule that matches answers: put the narrower one first", "this rule would never answer, because that on line %d takes its calls", line)
		} else {
			lines[args] = rule.Line
		}
		stub.Rules = append(stub.Rules, rule)
	}
	return stub
}

func (d *decoder) stubRule(f field) StubRule {
	rule := StubRule{Line: f.value.Line}
	for _, f := range d.object(f, "a stub", stubKeys) {
		switch f.name() {
		case "args":
			args, _ := d.argument(f)
			rule.Args = new(d.note(f.value, args))
		case "exit":
			rule.Exit = d.exitCode(f)
		case "stdout":
			rule.Stdout, _ = d.text(f)
		case "stderr":
			rule.Stderr, _ = d.text(f)
		}
	}
	return rule
}
