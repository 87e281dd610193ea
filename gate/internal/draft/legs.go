package draft

import (
	"slices"
	"strings"
)

// SurveyText renders a manifest whose legs run the script itself, as it lies, so that all its writes
// show at their true paths. standIn is the manifest's subject, which no leg runs. There is a leg for each
// of runs, where nil is a real run. With shiftPIDs, they follow one that uses up some process ids.
func (d *Draft) SurveyText(standIn string, shiftPIDs bool, runs ...*DryRun) []byte {
	p := &page{Draft: d, absolute: true}
	p.line("subject: %s\nprotect: %s", scalar(escape(standIn)), scalar(escapeGlob(standIn+".absent")))
	p.world()
	// The fence prepares the folders in which writes are expected.
	expected := append(d.namedPaths(), d.Job.Dir)
	for _, c := range d.constants {
		expected = append(expected, c.path)
	}
	var globs []string
	for _, path := range expected {
		if isFolder(path) {
			globs = appendNew(globs, escapeGlob(path+"/"+wild))
		} else if strings.HasPrefix(path, "/") && isFolder(parent(path)) {
			globs = appendNew(globs, escapeGlob(parent(path)+"/"+wild))
		}
	}
	p.line("defaults: {dir: %s, expect: {writes: %s}}\nlegs:", quote(escape(d.Job.Dir)), list(globs))
	if shiftPIDs {
		p.line("  - shell: %s", quote(strings.Repeat("(:); ", 11)+":"))
	}
	for i, dry := range runs {
		p.line("  - name: %s %d\n    run: %s", RealLeg, i, command(p.command(escape(d.Path), p.arguments(), dry)))
		p.stdin()
	}
	return p.out
}

func (p *page) arguments() (args []string) {
	for _, arg := range p.Args {
		args = append(args, p.argument(arg))
	}
	return args
}

func (p *page) stdin() {
	if p.Job.Stdin != "" {
		p.line("    stdin: %s", scalar(escape(p.Job.Stdin)))
	}
}

func (p *page) legs() {
	p.line("\nlegs:")
	if p.Dry != nil {
		p.dryLegs()
	}
	p.line("  # The copy runs, for real.\n  - name: %s\n    run: %s", RealLeg, command(p.command("$SUBJECT", p.arguments(), nil)))
	p.stdin()
	if p.Ran || len(p.Checks) > 0 {
		p.line("    expect:")
	}
	if len(p.Checks) > 0 {
		p.line("      files:")
	}
	for _, c := range p.Checks {
		p.line("        %s: {%s}", scalar(p.checked(c)), c.matcher())
	}
	if len(p.Calls) > 0 {
		p.line("      calls:")
	}
	for _, stub := range p.Calls {
		p.line("        %s: {empty: false}", stub)
	}
	var requests []string
	for _, r := range p.Routes {
		if start, _, _ := strings.Cut(r.String(), "*"); r.Needed {
			requests = append(requests, escape(strings.TrimSuffix(start, "/")))
		}
	}
	if requests != nil {
		p.line("      requests: {contains: %s}", list(requests))
	}
	p.writesLine(append(pathsOf(p.State), p.Allowed...))
}

func (p *page) dryLegs() {
	argv := p.command("$SUBJECT", p.arguments(), p.Dry)
	allowed := pathsOf(slices.DeleteFunc(slices.Clone(p.State), func(e Entry) bool { return !e.Log && p.Dry.Trusted }))
	switch {
	case !p.Dry.Trusted:
		p.line("  # The copy runs, in a sandbox of its own.\n  - name: %s\n    run: %s\n    isolated: true", DryLeg, command(argv))
		allowed = append(allowed, p.Allowed...)
	case p.Dry.OnCopy:
		p.line("  # In shell text $SUBJECT is the copy, whatever the flags.\n  - name: %s\n    shell: %s", DryLeg, scalar(shellText(argv)))
	default:
		p.line("  # The original runs, watched.\n  - name: %s\n    run: %s", DryLeg, command(argv))
	}
	p.stdin()
	if p.Ran {
		p.line("    expect:")
	}
	p.writesLine(allowed)
	p.line("")
	if p.Dry.Compare { // before the real leg, after which the copy's state is no longer the original's
		p.line("  - name: %s\n    compare: %s", CompareLeg, command(argv))
		p.stdin()
		p.line("")
	}
}

// writesLine lists all that a leg may write, where a run has shown what that is.
func (p *page) writesLine(paths []string) {
	var globs []string
	for _, path := range paths {
		globs = append(globs, p.path(Entry{Path: path}, escapeGlob))
	}
	if p.Ran {
		p.line("      writes: %s # all that it may write outside the sandbox; needs shadow or seccomp", list(globs))
	}
}

// checked spells the path of a check, from its constant's destination if it has one.
func (p *page) checked(c Check) string {
	switch {
	case c.Name == "":
		return p.path(Entry{Path: c.Path}, escapeGlob)
	case c.Path == "" || c.Path[0] == '/':
		return "$" + c.Name + escapeGlob(c.Path)
	}
	return "${" + c.Name + "}" + escapeGlob(c.Path)
}
