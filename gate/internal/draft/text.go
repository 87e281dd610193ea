package draft

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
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
		p.line("# Drafted by `legate init`, which ran the script under the shadow fence. This gate passed.")
	case p.Ran:
		p.line("# Drafted by `legate init`, which ran the script under the shadow fence. This gate has not passed yet.")
	default:
		p.line("# Drafted by `legate init` from the source alone. Read it before the first run.")
	}
	for _, note := range p.Notes {
		p.note(note)
	}
	p.line("version: 1")
	p.subject()
	p.guards()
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
	if len(p.Guarded()) == 0 {
		p.section("FILL IN: no live state was found, and this manifest does not load until it names some.",
			"# rewrite:\n#   STATE_FILE: /var/lib/example/state.json # a constant of the script, and its live path\n# protect:\n#   - /var/lib/example # or any path that no leg may change")
	}
	if len(p.Rewrite) > 0 {
		p.section("In the copy that legs run, these point into a sandbox. The live paths are protected.", "rewrite:")
	}
	for _, e := range p.Rewrite {
		switch live := scalar(p.path(e, escape)); {
		case e.Huge:
			p.line("  %s:\n    live: %s\n    watch: stamps", scalar(e.Name), live)
		case e.Seed:
			p.line("  %s:\n    live: %s\n    seed: live # starts as a copy of it", scalar(e.Name), live)
		default:
			p.line("  %s: %s", scalar(e.Name), live)
		}
	}
	if len(p.Protect) > 0 {
		p.section("The script writes these too. No leg may change them.", "protect:")
	}
	for _, e := range p.Protect {
		if live := scalar(p.path(e, escapeGlob)); e.Huge {
			p.line("  - path: %s\n    watch: stamps", live)
		} else {
			p.line("  - %s", live)
		}
	}
}

func (p *page) settings() {
	if len(p.PassEnv) > 0 {
		p.section("Legs inherit almost nothing, so what the script reads is named here.", "pass_env: %s", list(p.PassEnv))
	}
	if len(p.Secrets) > 0 {
		p.section("Inherited, and masked in all that legate prints or writes.", "secrets: %s", list(p.Secrets))
	}
	switch dry := p.Dry; {
	case dry != nil && dry.Trusted && dry.Flag != "--dry-run":
		p.section("A `run` leg that passes this flag gets the original script, not the copy.", "dry_run_flags: %s", list([]string{dry.Flag}))
	case dry != nil && !dry.Trusted && dry.Flag == "--dry-run":
		p.section("No flag sends a leg to the original script.", "dry_run_flags: []")
	}
	if len(p.Stubs) > 0 {
		p.section("Recorded, and not run.", "stubs:")
	}
	for _, name := range p.Stubs {
		p.line("  %s: {exit: 0}", name)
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
	if p.WorkDir != p.Dir {
		p.section("Where legs start.", "defaults:\n  dir: %s", p.ownPath(p.WorkDir))
	}
}

func (p *page) legs() {
	var args []string
	for _, arg := range p.Args {
		args = append(args, p.argument(arg))
	}
	p.line("\nlegs:")
	if p.Dry != nil {
		argv := p.command("$SUBJECT", args, p.Dry)
		dry := command(argv)
		switch {
		case !p.Dry.Trusted:
			p.line("  # The copy runs.\n  - name: %s\n    run: %s\n", DryLeg, dry)
		case p.Dry.OnCopy:
			p.line("  # In shell text $SUBJECT is the copy, whatever the flags.\n  - name: %s\n    shell: %s\n", DryLeg, scalar(shellText(argv)))
		default:
			p.line("  # The original runs, watched.\n  - name: %s\n    run: %s\n", DryLeg, dry)
		}
		if p.Dry.Compare { // before the real leg, after which the copy's state is no longer the original's
			p.line("  - name: %s\n    compare: %s\n", CompareLeg, dry)
		}
	}
	p.line("  # The copy runs, for real.\n  - name: %s\n    run: %s", RealLeg, command(p.command("$SUBJECT", args, nil)))
	if slices.Contains(p.Moved, ".") {
		p.line("    dir: $SANDBOX")
	}
	for i, name := range slices.DeleteFunc(slices.Clone(p.Moved), func(name string) bool { return name == "." }) {
		if i == 0 {
			p.line("    env:")
		}
		p.line("      %s: $SANDBOX", scalar(name))
	}
	if len(p.Expect) > 0 {
		p.line("    expect:\n      files:")
	}
	for _, e := range p.Expect {
		check := "exists: true"
		if e.Filled {
			check = "empty: false"
		}
		p.line("        %s: {%s}", scalar("$"+e.Name+e.Suffix), check)
	}
}

// command writes argv as a string where it needs no quotes, and otherwise as a list.
func command(argv []string) string {
	if text := strings.Join(argv, " "); !slices.ContainsFunc(argv, func(arg string) bool { return !isPlain(arg) }) && !strings.Contains(argv[0], "=") {
		return scalar(text)
	}
	return list(argv)
}

// shellText writes argv, whose words are templates, for sh.
func shellText(argv []string) string {
	words := slices.Clone(argv)
	for i, word := range words {
		if !isPlain(word) || strings.Contains(word, "$") {
			words[i] = `"` + strings.NewReplacer("$$", `\$`, `\`, `\\`, `"`, `\"`, "`", "\\`").Replace(word) + `"`
		}
	}
	return strings.Join(words, " ")
}

func isPlain(word string) bool {
	return word != "" && !strings.ContainsFunc(word, func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune("-./=$+", r) })
}

func list(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		if quoted[i] = scalar(item); quoted[i] == item && !isPlain(item) {
			quoted[i] = quote(item)
		}
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// scalar writes text so that YAML reads it back as it is.
func scalar(text string) string {
	special := func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune(`-./=$+~{}:*" `, r) }
	reserved := slices.Contains([]string{"", "~", "-", "null", "true", "false"}, strings.ToLower(text))
	if reserved || strings.ContainsFunc(text, special) || strings.ContainsAny(text[:1], `{}:*" `) ||
		strings.Contains(text+" ", ": ") || strings.HasPrefix(text, "- ") || strings.HasSuffix(text, " ") {
		return quote(text)
	}
	return text
}

func quote(text string) string {
	if Printable(text) == text {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text) // Go's escapes are all YAML's too
}

// Printable spells out what could end a line or drive a terminal.
func Printable(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		quoted := strconv.Quote(text)
		return quoted[1 : len(quoted)-1]
	}
	return text
}
