package manifest

import (
	"strings"
	"time"

	"gopkg.in/yaml.v3"
)

var serviceKeys = []string{"run", "shell", "ready", "timeout", "env", "dir"}

const defaultReadyTimeout = 30 * time.Second

// bareLeg returns a leg that takes nothing from the defaults.
func (d *decoder) bareLeg(name string, f field) Leg {
	return Leg{
		Name: name, Line: f.key.Line, Timeout: defaultTimeout, Linger: defaultLinger,
		Expect: Expect{Exit: []int{0}, ExitLine: f.key.Line}, World: d.m.World,
	}
}

func (d *decoder) setup(f field) {
	if !f.given() || isBlank(f.value) {
		return
	}
	if f.value.Kind == yaml.SequenceNode {
		d.wrongType(f, "shell text", "write `setup: |`, and then a command on each line")
		return
	}
	leg := d.bareLeg("setup", f)
	leg.Kind, leg.Shell = Shell, d.code(f)
	d.m.Setup = &leg
}

func (d *decoder) service(f field) Service {
	d.origins = nil
	service := Service{Name: f.name(), Timeout: defaultReadyTimeout, Line: f.key.Line}
	if !isIdentifier("_"+strings.NewReplacer("-", "_", ".", "_").Replace(service.Name)) || strings.Trim(service.Name, ".") == "" {
		d.failf(f.key, "use ASCII letters, digits, _, - and .", "%s cannot be the name of a service", quote(service.Name))
	}
	if f.value.Kind != yaml.MappingNode {
		d.wrongType(f, "a mapping", "write {run: COMMAND, ready: COMMAND}")
		return service
	}
	all := d.pairs(f.value)
	settings := d.onlyKnown(all, "a service", serviceKeys)
	base := d.bareLeg("", f)
	base.Env, base.Dir = d.env(settings.get("env")), d.pathTemplate(settings.get("dir"))
	if f := settings.get("timeout"); f.given() {
		service.Timeout = d.duration(f)
	}

	service.Run = base
	switch run, shell := settings.get("run"), settings.get("shell"); {
	case run.given() && shell.given():
		d.failf(shell.key, "keep one of them", "a service has one command, but this has both run and shell")
	case run.given():
		d.legCommand(&service.Run, run)
	case shell.given():
		d.legCommand(&service.Run, shell)
	case !all.mistyped(serviceKeys, "run", "shell"):
		d.failf(f.value, "give it `run` or `shell`", "this service has no command")
	}
	service.Run.Name = "service " + service.Name
	d.tryLeg(&service.Run)

	if f := settings.get("ready"); f.given() {
		base.Name, base.Line, base.Timeout = service.Run.Name+" ready", f.key.Line, service.Timeout
		service.Ready = d.ready(f, base)
	}
	return service
}

// ready reads a command as `run` does. Since there is no second key to choose,
// text that only a shell could carry out goes to one.
func (d *decoder) ready(f field, leg Leg) *Leg {
	if _, fault := split(f.value.Value); fault != nil && fault.wantsShell {
		leg.Kind, leg.Shell = Shell, d.code(f)
	} else {
		leg.Kind, leg.Argv = Run, d.command(f)
	}
	d.tryLeg(&leg)
	return &leg
}
