package manifest

import (
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

var (
	commandKeys  = []string{"run", "shell", "import", "compare"}
	defaultsKeys = slices.Concat([]string{"env", "dir", "stdin", "timeout", "linger", "tags", "network", "isolated", "expect"}, worldKeys)
	legKeys      = slices.Concat([]string{"name"}, commandKeys, defaultsKeys)
)

const (
	defaultTimeout = 2 * time.Minute
	defaultLinger  = time.Second
)

func (d *decoder) legs(defaults, legs field) {
	d.origins = nil
	base := Leg{Timeout: defaultTimeout, Linger: defaultLinger, World: d.m.World}
	d.legSettings(&base, d.object(defaults, "defaults", defaultsKeys))
	d.defaultOrigins = d.origins

	if isEmpty(legs) {
		return
	}
	if legs.value.Kind != yaml.SequenceNode {
		d.wrongType(legs, "a list", "start each leg with a - and a space")
		return
	}
	items := d.items(legs)
	if len(items) > maxLegs {
		d.tooManyLegs(legs.key, len(items))
		return
	}
	d.m.Legs = make([]Leg, 0, len(items))
	lines := make(map[string]int, len(items))
	for i, item := range items {
		if d.stopped() {
			return
		}
		if item.value.Kind != yaml.MappingNode {
			d.failf(item.value, "write `- run: COMMAND`", "a leg is a mapping, but this is %s", describe(item.value))
			continue
		}
		leg := d.leg(item, base)
		if first, repeated := lines[leg.Name]; repeated && leg.Name != "" {
			d.failf(item.value, "give each its own `name`; without one, a leg is named by its command",
				"the leg on line %d is already named %s", first, quote(leg.Name))
		} else {
			lines[leg.Name] = leg.Line
		}
		d.m.Legs = append(d.m.Legs, leg)
		legs.value.Content[i], items[i] = nil, field{} // a large tree is freed as it is read
	}
}

func (d *decoder) leg(item field, leg Leg) Leg {
	d.origins = nil
	leg.Line = item.value.Line
	all := d.pairs(item.value)
	settings := d.onlyKnown(all, "a leg", legKeys)
	for _, f := range settings {
		if !slices.Contains(commandKeys, f.name()) {
			continue
		}
		if leg.Kind != "" {
			d.failf(f.key, "make two legs of it", "a leg has one command, but this has both %s and %s", leg.Kind, f.name())
			continue
		}
		d.legCommand(&leg, f)
	}
	if leg.Kind == "" && !all.mistyped(legKeys, commandKeys...) {
		d.failf(item.value, "give it one of: "+strings.Join(commandKeys, ", "), "this leg has no command")
	}
	if f := settings.get("name"); f.given() {
		leg.Name, _ = d.word(f)
	}
	leg.Name = oneLine(leg.Name)
	d.legSettings(&leg, settings)
	if leg.Expect.Exit == nil {
		leg.Expect.Exit, leg.Expect.ExitLine = []int{0}, leg.Line
	}
	d.checkNames(&leg)
	d.checkNetwork(item.value, &leg)
	d.tryLeg(&leg)
	return leg
}

// legCommand sets the leg's kind, command and default name.
func (d *decoder) legCommand(leg *Leg, f field) {
	leg.Kind, leg.Name = Kind(f.name()), f.value.Value
	switch leg.Kind {
	case Run, Compare:
		leg.Argv = d.command(f)
		if f.value.Kind == yaml.SequenceNode {
			leg.Name = join(leg.Argv)
		}
	case Shell:
		leg.Shell = d.code(f)
	case Import:
		code := d.code(f)
		switch load, isBool := parseBool(code); {
		case !isBool:
			leg.Import = code
		case load:
			leg.Name = "import"
		default:
			d.wrongType(f, "code or true", "remove the leg to skip the import")
		}
	}
}

// command reads argv from a list, or from a string with shell quoting.
func (d *decoder) command(f field) []string {
	var argv []string
	if f.value.Kind == yaml.SequenceNode {
		for _, item := range d.someItems(f) {
			if word, ok := d.argument(item); ok {
				d.checkArgument(item.value, word)
				argv = append(argv, d.note(item.value, word))
			}
		}
		return argv
	}
	line, ok := d.word(f)
	if !ok {
		return nil
	}
	line, _ = d.continued(f.value, line)
	argv, fault := split(line)
	if fault != nil {
		d.fail(f.value, fault)
	} else if len(argv) == 0 {
		d.failf(f.value, "a # starts a comment", "%s is empty", f.label())
	}
	d.checkSpaces(f.value, line, len(argv))
	for _, word := range argv {
		d.checkArgument(f.value, d.note(f.value, word))
	}
	return argv
}

// legSettings lays what a leg, or the defaults, may set over what leg has.
func (d *decoder) legSettings(leg *Leg, settings fields) {
	leg.World = d.world(leg.World, settings)
	for _, f := range settings {
		switch f.name() {
		case "env": // of two entries with one name, Expand keeps the later
			leg.Env = slices.Concat(leg.Env, d.env(f))
		case "dir":
			leg.Dir = d.pathTemplate(f)
		case "stdin":
			leg.Stdin, _ = d.text(f)
			d.note(f.value, leg.Stdin)
		case "timeout":
			leg.Timeout = d.duration(f)
		case "linger":
			leg.Linger = d.wait(f)
		case "tags":
			leg.Tags = d.names(f, anyName)
		case "network":
			leg.Network = new(d.boolean(f))
		case "isolated":
			leg.Isolated = d.boolean(f)
		case "expect":
			leg.Expect = d.expect(f, leg.Expect)
		}
	}
}

// oneLine keeps a name to the one line that a report gives it.
func oneLine(name string) string {
	if name = strings.TrimSpace(name); strings.ContainsAny(name, "\r\n") {
		return strings.Join(strings.Fields(name), " ")
	}
	return name
}
