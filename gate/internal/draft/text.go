package draft

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/draft/job"
)

// Text renders the manifest, for a file in the draft's folder.
func (d *Draft) Text() []byte { return (&page{Draft: d}).render() }

// AbsoluteText renders the manifest with its paths written out, so that it loads from any folder.
func (d *Draft) AbsoluteText() []byte { return (&page{Draft: d, absolute: true}).render() }

// A page is a draft being rendered.
type page struct {
	*Draft
	absolute bool
	out      []byte
}

func (p *page) line(format string, args ...any) {
	p.out = append(fmt.Appendf(p.out, format, args...), '\n')
}

// section starts a top-level key, under its comment.
func (p *page) section(comment, format string, args ...any) {
	p.line("\n# %s", comment)
	p.line(format, args...)
}

func (p *page) path(e Entry, literal func(string) string) string {
	if p.absolute {
		return literal(e.Path)
	}
	return p.spell(e, literal)
}

func (p *page) ownPath(path string) string {
	return scalar(p.path(Entry{Path: path, Template: ownFile}, escape))
}

func (p *page) render() []byte {
	p.line("# yaml-language-server: $schema=legate.schema.json")
	p.line("# For completion in an editor: legate schema > legate.schema.json\n#")
	switch {
	case p.Passed:
		p.line("# Drafted by `legate init`, which ran the script under the shadow fence. This gate passed,")
		p.line("# and went red when the script's work was taken away.")
	case p.Ran:
		p.line("# WARNING: THIS DRAFT IS UNPROVEN. `legate init` ran the script under the shadow fence, and the")
		p.line("# first note says why this gate has not passed yet.")
	default:
		p.line("# Drafted by `legate init` from the source alone. Read it before the first run.")
	}
	for _, note := range p.Notes {
		p.note(note)
	}
	p.line("version: 1")
	p.subject()
	if p.Ran {
		p.section("Any warning fails the gate.", "strict: true")
	}
	p.guards()
	p.world()
	p.settings()
	p.legs()
	return p.out
}

// note writes a wrapped comment that nothing in text can end.
func (p *page) note(text string) {
	const width = 100
	line := "# -"
	for word := range strings.FieldsSeq(Printable(text)) {
		if len(line)+len(word) >= width && len(line) > len("# -") {
			p.line("%s", line)
			line = "#  "
		}
		line += " " + word
	}
	p.line("%s", line)
}

func (p *page) subject() {
	if len(p.Helpers)+len(p.Data) == 0 && p.Module == "" {
		p.line("\nsubject: %s", p.ownPath(p.Path))
		return
	}
	p.line("\nsubject:\n  path: %s", p.ownPath(p.Path))
	if p.Root != filepath.Dir(p.Path) {
		p.line("  root: %s", p.ownPath(p.Root))
	}
	if p.Module != "" {
		p.line("  module: %s", scalar(p.Module))
	}
	underRoot := func(paths []string) (globs []string) {
		for _, path := range paths {
			name := escapeGlob(strings.TrimPrefix(path[len(p.Root):], "/"))
			if strings.HasPrefix(name, "~") {
				name = "./" + name
			}
			globs = append(globs, name)
		}
		return globs
	}
	if len(p.Helpers) > 0 {
		p.line("  include: %s # rewritten, fingerprinted and deployed with it", list(underRoot(p.Helpers)))
	}
	if len(p.Data) > 0 {
		p.line("  data: %s # only copied beside it", list(underRoot(p.Data)))
	}
}

func (p *page) guards() {
	if !p.Loads() {
		p.section("FILL IN: no live state was found, and this manifest does not load until it names some.",
			"# rewrite:\n#   STATE_FILE: /var/lib/example/state.json # a constant of the script, and its live path\n# state:\n#   - /var/lib/example # or a path that it works on in place")
	}
	if len(p.Rewrite) > 0 {
		p.section("In the copy that legs run, these point into a sandbox. The live paths are protected.", "rewrite:")
	}
	for _, e := range p.Rewrite {
		p.line("  %s:\n    live: %s", scalar(e.Name), scalar(p.path(e, escape)))
		if !e.Huge {
			p.line("    seed: live # starts as a copy of it")
		}
		p.out = append(p.out, p.keys(e)...)
	}
	p.entries("Legs work on these in place, and the real files stay as they are. Needs the shadow fence.", "state", p.State)
	p.entries("No leg may change these.", "protect", p.Protect)
}

func (p *page) entries(comment, key string, entries []Entry) {
	if len(entries) > 0 {
		p.section(comment, "%s:", key)
	}
	for _, e := range entries {
		if path, keys := scalar(p.path(e, escapeGlob)), p.keys(e); keys == "" {
			p.line("  - %s", path)
		} else {
			p.out = fmt.Appendf(p.out, "  - path: %s\n%s", path, keys)
		}
	}
}

// keys returns the lines that say how an entry is watched.
func (p *page) keys(e Entry) (lines string) {
	if e.Log {
		lines += "    log: true # a dry run writes it too\n"
	}
	if p.isBusy(e) {
		lines += "    busy: true # something else writes it\n"
	}
	if e.Huge {
		lines += "    watch: stamps # too big to hash\n"
	}
	return lines
}

// world writes what the script finds around it.
func (p *page) world() {
	if p.Job.User != "" {
		p.section("As in production.", "user: %s", scalar(escape(p.Job.User)))
	}
	var envFiles []string
	for _, path := range p.Job.EnvFiles {
		envFiles = append(envFiles, escape(path))
	}
	if envFiles != nil {
		p.section("Read for each run, as production reads it.", "env_file: %s", list(envFiles))
	}
	env := slices.DeleteFunc(slices.Clone(p.Job.Env), func(v job.Var) bool { return v.FromFile || slices.Contains(p.Secrets, v.Name) })
	if len(env) > 0 {
		p.section("The environment that production gives it.", "env:")
	}
	for _, v := range env {
		p.line("  %s: %s", scalar(v.Name), scalar(p.argument(v.Value)))
	}
	if len(p.PassEnv) > 0 {
		p.section("Legs inherit almost nothing, so what the script reads is named here.", "pass_env: %s", list(p.PassEnv))
	}
	if len(p.Secrets) > 0 {
		p.section("Inherited, and masked in all that legate prints or writes.", "secrets: %s", list(p.Secrets))
	}
	if len(p.Stubs) > 0 {
		p.section("Recorded, and not run.", "stubs:")
	}
	for _, name := range p.Stubs {
		p.line("  %s: {exit: 0}", name)
	}
	if len(p.Routes) > 0 {
		p.section("Answered by legate, and never sent. Give each the reply that the real server would.", "http:")
	}
	for _, r := range p.Routes {
		p.line("  %s: %s", scalar(escape(r.String())), r.reply())
	}
}

func (p *page) settings() {
	switch dry := p.Dry; {
	case dry != nil && dry.Trusted && dry.Flag != "--dry-run":
		p.section("A `run` leg that passes this flag gets the original script, not the copy.", "dry_run_flags: %s", list([]string{dry.Flag}))
	case dry != nil && !dry.Trusted && dry.Flag == "--dry-run":
		p.section("No flag sends a leg to the original script.", "dry_run_flags: []")
	}
	if len(p.ScrubKeys)+len(p.ScrubPatterns) > 0 {
		p.section("What may differ between two runs.", "scrub:")
	}
	if len(p.ScrubKeys) > 0 {
		p.line("  keys: %s", list(p.ScrubKeys))
	}
	if len(p.ScrubPatterns) > 0 {
		p.line("  patterns:")
	}
	for _, pattern := range p.ScrubPatterns {
		p.line("    - %s", scalar(pattern))
	}
	if p.Job.Dir != p.Dir {
		p.section("Where legs start.", "defaults:\n  dir: %s", p.ownPath(p.Job.Dir))
	}
}
