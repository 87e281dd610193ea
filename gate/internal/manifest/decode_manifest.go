package manifest

import (
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/legate-ci/legate/legs"
)

var (
	manifestKeys = []string{
		"version", "subject", "rewrite", "protect", "dry_run_flags", "refuse_flags", "allow_flags", "fence",
		"writable", "sockets", "stubs", "env", "pass_env", "secrets", "scrub", "defaults", "legs",
		"strict", "state", "user", "env_file", "limits", "setup", "services", "http",
	}
	subjectKeys = []string{"path", "root", "include", "data", "module", "interpreter", "language"}
	scrubKeys   = []string{"keys", "patterns"}

	fences    = append([]string{"auto"}, legs.FenceNames()...)
	languages = []string{"python", "shell", "javascript", "typescript", "ruby", "perl", "sh", "bash", "node"}
)

const pinFlag = "--pin"

func (d *decoder) manifest(root *yaml.Node) {
	if root.Kind != yaml.MappingNode {
		d.failf(root, "see `legate init SCRIPT` for a start", "a manifest is a mapping with subject and legs, but this is %s", describe(root))
		return
	}
	all := slices.DeleteFunc(d.pairs(root), func(f field) bool {
		return strings.HasPrefix(f.name(), "x-") || f.name() == "$schema"
	})
	top := d.onlyKnown(all, "the manifest", manifestKeys)
	if f := top.get("version"); f.given() && f.value.Value != "1" && f.value.Value != "1.0" {
		d.wrongType(f, "1", "a manifest of a later version needs a later legate")
	}

	// Every other path may use these two, so they come first.
	m := d.m
	m.Env = d.env(top.get("env"))
	d.rewrite(top.get("rewrite"))

	d.protect(top.get("protect"))
	d.state(top.get("state"))
	if isEmpty(top.get("rewrite")) && isEmpty(top.get("protect")) && isEmpty(top.get("state")) && !all.mistyped(manifestKeys, "rewrite", "protect", "state") {
		d.failf(root, "name the script's live state under `state`, `rewrite` or `protect`", "the manifest protects nothing")
	}
	if f := top.get("subject"); f.given() {
		d.subject(f)
	} else if !all.mistyped(manifestKeys, "subject") {
		d.failf(root, "add `subject: path/to/script`", "the manifest has no subject")
	}
	d.flags(top)
	m.Fence = "auto"
	if f := top.get("fence"); f.given() {
		m.Fence = d.oneOf(f, fences)
	}
	m.Writable = d.plainPaths(top.get("writable"))
	m.Sockets = d.plainPaths(top.get("sockets"))
	if f := top.get("strict"); f.given() {
		m.Strict = d.boolean(f)
	}
	m.World = d.world(World{}, top)
	d.worldOrigins = d.origins
	m.Expand(d.vars) // for its faults
	d.setup(top.get("setup"))
	for _, f := range d.mapping(top.get("services")) {
		m.Services = append(m.Services, d.service(f))
	}
	m.EnvFiles = d.plainPaths(top.get("env_file"))
	m.PassEnv = d.names(top.get("pass_env"), checkEnvName)
	m.Secrets = d.names(top.get("secrets"), checkEnvName)
	d.scrub(top.get("scrub"))
	if isEmpty(top.get("legs")) && !all.mistyped(manifestKeys, "legs") {
		d.failf(root, "add `legs:` with at least one, such as `- run: $SUBJECT`", "the manifest has no legs")
	}
	d.legs(top.get("defaults"), top.get("legs"))
}

func isEmpty(f field) bool {
	return !f.given() || isNull(f.value) || f.value.Kind != yaml.ScalarNode && len(f.value.Content) == 0
}

func (d *decoder) subject(f field) {
	s := &d.m.Subject
	s.Line = f.key.Line
	path, settings := d.pathEntry(f, "subject", "path", subjectKeys)
	s.Path = d.fixedPath(path)
	s.Root = filepath.Dir(s.Path)
	if f := settings.get("root"); f.given() {
		s.Root, s.RootGiven = d.fixedPath(f), true
	}
	for _, f := range settings {
		switch f.name() {
		case "include":
			s.Include = d.relativeGlobs(f, "the subject's root", s.Root)
		case "data":
			s.Data = d.relativeGlobs(f, "the subject's root", s.Root)
		case "module":
			s.Module = d.module(f)
		case "interpreter":
			s.Interpreter = d.interpreter(f)
		case "language":
			switch s.Language = d.oneOf(f, languages); s.Language {
			case "sh", "bash":
				s.Language = "shell"
			case "node":
				s.Language = "javascript"
			}
		}
	}
}

func (d *decoder) module(f field) string {
	name, ok := d.word(f)
	if ok && (slices.Contains(strings.Split(name, "."), "") || strings.ContainsAny(name, "/ \t\n")) {
		d.failf(f.value, "write it as for python -m: package.module", "%s cannot be the name of a module", quote(name))
	}
	return name
}

func (d *decoder) interpreter(f field) []string {
	d.origins = nil
	argv := d.command(f)
	for i, template := range argv {
		if !d.vars.isFixed(template) {
			return nil
		}
		argv[i] = d.vars.argument(template)
		if i == 0 && (argv[0] == "" || strings.Contains(argv[0], "/")) {
			argv[0] = d.vars.path(template)
		}
	}
	return argv
}

func (d *decoder) flags(top fields) {
	m := d.m
	m.AllowFlags = d.names(top.get("allow_flags"), func(flag string) *fault {
		if flag != pinFlag {
			return faultf("only --pin is refused unasked; to allow another flag, leave it out of refuse_flags", "allowing %s lifts nothing", quote(flag))
		}
		return nil
	})
	if len(m.AllowFlags) == 0 {
		m.RefuseFlags = []string{pinFlag}
	}
	for _, flag := range d.names(top.get("refuse_flags"), func(flag string) *fault {
		if slices.Contains(m.AllowFlags, flag) {
			return faultf("keep it in one of them", "%s is in both refuse_flags and allow_flags", flag)
		}
		return checkFlag(flag)
	}) {
		if flag != pinFlag {
			m.RefuseFlags = append(m.RefuseFlags, flag)
		}
	}
	m.DryRunFlags = []string{"--dry-run"}
	if f := top.get("dry_run_flags"); f.given() {
		if isNull(f.value) {
			d.wrongType(f, "a list", "write [] if the subject has no dry run")
		}
		m.DryRunFlags = d.names(f, checkFlag)
	}
}

func (d *decoder) scrub(f field) {
	settings := d.object(f, "scrub", scrubKeys)
	d.m.Scrub.Keys = d.names(settings.get("keys"), anyName)
	for _, item := range d.items(settings.get("patterns")) {
		re := d.regexp(item)
		if re != nil && re.String() == "" {
			d.failf(item.value, "give it a value, or remove it", "a scrub pattern is empty")
		}
		d.m.Scrub.Patterns = append(d.m.Scrub.Patterns, re)
	}
}

func (d *decoder) env(f field) []Var {
	var env []Var
	for _, f := range d.mapping(f) {
		if fault := checkEnvName(f.name()); fault != nil {
			d.fail(f.key, fault)
			continue
		}
		value, _ := d.argument(f)
		env = append(env, Var{f.name(), d.note(f.value, value)})
	}
	return env
}

func checkEnvName(name string) *fault {
	switch {
	case name == "LEGATE_SUBJECT", name == "LEGATE_SANDBOX":
		return faultf("choose another name", "legate sets %s itself", name)
	case !isIdentifier(strings.ReplaceAll(strings.ReplaceAll(name, ".", "_"), "-", "_")):
		return faultf("write the name alone, without $, = or wildcards", "%s cannot be the name of an environment variable", quote(name))
	}
	return nil
}
