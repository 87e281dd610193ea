package draft

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	// sureFlags mean a dry run wherever a script takes them, the likeliest first.
	sureFlags = []string{"--dry-run", "--dryrun", "--dry_run", "-dry-run", "--no-act", "--noact", "--noop", "--no-op", "--simulate", "--pretend", "--what-if", "--dry"}
	// weakFlags mean other things as often.
	weakFlags = []string{"--check", "--test", "--preview", "-n"}
)

const (
	dryWords = `(?i)dry[-_ ]?run|\bdry\b|no[-_ ]?act\b|\bno[-_]?op\b|simulat|pretend|what would|(change|write|touch)s? nothing|no changes|` +
		`without (actually )?(writ|chang|modif|sav)|(do not|don'?t|never) (actually |really )?(write|change|modify|save|delete|touch|do any|make any)`
	// passingOn is a line that hands an option to another program.
	passingOn = `subprocess|\.(append|extend|push)\(|\bpush\b|\bsystem\b|\bspawn|\bexec|\+=|<<|\b(rsync|git|kubectl|apt-get|certbot)\b`
)

func (s *Script) mentions(pattern string) bool {
	return regexp.MustCompile(pattern).MatchString(s.source)
}

// linesWith returns the lines of source code that hold any of words, so that
// a pattern need not be tried on all the rest.
func (s *Script) linesWith(words ...string) (lines []string) {
	if s.Language == "" {
		return nil
	}
	for line := range strings.Lines(s.source) {
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) }) && !isComment(line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// uses reports whether a line of code that holds word matches pattern.
func (s *Script) uses(word, pattern string) bool {
	lines := s.linesWith(word)
	return lines != nil && slices.ContainsFunc(lines, regexp.MustCompile(pattern).MatchString)
}

// locatesItself reports whether the script appears to ask which folder it lies in.
func (s *Script) locatesItself() bool {
	return s.mentions(`(?i)__file__|__dir(name|__)|FindBin|import\.meta|BASH_SOURCE|\$\{0[%:]|(dirname|readlink|realpath|abs_path)\b.*(\$\{?0|argv\[0\])`)
}

// A Flag is an option that may ask for a dry run.
type Flag struct {
	Name string
	// Documented says that the source itself gives reason to think so.
	Documented bool
}

// DryRunFlags lists the script's options that may ask for a dry run, the likeliest first.
func (d *Draft) DryRunFlags() (flags []Flag) {
	for _, name := range sureFlags {
		switch {
		case slices.Contains(d.options, name):
			flags = append(flags, Flag{name, d.takes(name)})
		case len(name) > len("--noop") && name[1] == '-' && strings.Contains(d.source, name[2:]) && d.Language == "":
			flags = append(flags, Flag{Name: name})
		}
	}
	for _, name := range weakFlags {
		if slices.Contains(d.options, name) && !slices.Contains(d.Args, name) {
			flags = append(flags, Flag{name, d.describesAsDry(name)})
		}
	}
	return flags
}

// takes reports whether a flag is the script's own, and not only one that it passes to a command.
func (s *Script) takes(flag string) bool {
	passing, parsing := regexp.MustCompile(passingOn), regexp.MustCompile(`(?i)argv|add_argument|option|^\s*[-\w|"' ]+\)|\$\{?1`)
	bare := strings.TrimLeft(flag, "-")
	for _, line := range s.linesWith(bare) {
		named := strings.Contains(line, flag) || strings.Contains(line, `"`+bare) || strings.Contains(line, `'`+bare)
		if named && (!passing.MatchString(line) || parsing.MatchString(line)) {
			return true
		}
	}
	return false
}

// describesAsDry reports whether the words beside a flag, up to the next option, speak of a dry run.
func (s *Script) describesAsDry(flag string) bool {
	bare := regexp.QuoteMeta(strings.TrimLeft(flag, "-"))
	place := regexp.MustCompile(`(?m)(^|[\s"'|,(\[])` + regexp.QuoteMeta(flag) + `\b|^\s*` + bare + `\)|["']` + bare + `["']\s*=>`)
	borrowed := regexp.MustCompile(`(\[|\b(test|echo|sed|head|tail|sort|grep|read|flock))\s+(! )?$`)
	next := regexp.MustCompile(`;;|\n\s*\n|\n.*(add_argument|option|\.on\b)|\n\W*\s-{1,2}[a-z]|\]\s*\[|,\s*["'][\w|-]+(=\w)?["']\s*=>`)
	dry := regexp.MustCompile(dryWords)
	for _, at := range place.FindAllStringIndex(s.source, -1) {
		before := s.source[max(at[0]-20, 0):min(at[0]+1, at[1])]
		lines := strings.SplitAfterN(s.source[at[1]:min(at[1]+400, len(s.source))], "\n", 5)
		near := strings.Join(lines[:min(len(lines), 4)], "")
		if end := next.FindStringIndex(near); end != nil {
			near = near[:end[0]]
		}
		if !borrowed.MatchString(before) && dry.MatchString(near) {
			return true
		}
	}
	return false
}

// seemsToWrite reports whether a line of the source appears to write a constant's path. The survey knows
// better, but not what one file does with another's constant.
func (s *Script) seemsToWrite(constant string) bool {
	name := `["'{$]*(\w+(\.|::))?` + constant + `\b`
	return s.uses(constant, `(?m)^[^#\n]*(`+strings.Join([]string{
		`\s\d?>>?\s*"?\$\{?` + name, `['"]>>?['"]\s*,\s*` + name, `\b(mkdir|touch|tee|rm)( -\w+)* ` + name,
		`open\(\s*` + name + `\s*,\s*(mode=)?["'][wax]`, name + `\.(write_text|write_bytes|touch|mkdir|unlink|open\(["'][wax])`,
		`(filename=|(makedirs|mkdir_p|FileHandler|Logger\.new|File\.write|connect|(write|append)File(Sync)?)\()\s*` + name,
	}, "|")+`)`)
}

// An assignment is a line that gives a name a value.
type assignment struct{ name, value string }

func (s *Script) assignments() (found []assignment) {
	line := regexp.MustCompile(`(?m)^[ \t]*(?:(?:export|readonly|local|const|let|var|my|our) +)*\$?([A-Za-z_]\w*)(?:: *\w+)? *= *([^=~\n].*)`)
	if s.Language != "" {
		for _, match := range line.FindAllStringSubmatch(s.source, -1) {
			found = append(found, assignment{match[1], match[2]})
		}
	}
	return found
}

// addFileNames finds the constants that are a bare file name, which only their use shows to be a path.
func (s *Script) addFileNames() {
	fileName := regexp.MustCompile(`^["']?([\w.-]*\.[a-z]\w*)["']?;?\s*(#.*|//.*)?$`)
	for _, a := range s.assignments() {
		quoted := s.Language == "shell" || strings.ContainsAny(a.value[:1], `"'`)
		if match := fileName.FindStringSubmatch(a.value); match != nil && quoted && s.constant(a.name) == nil && s.seemsToWrite(a.name) {
			s.addConstant(a.name).Value = match[1]
		}
	}
}

// writtenUnderVariables lists, as templates, the paths that a shell script redirects to with no constant between.
func (s *Script) writtenUnderVariables() (templates []string) {
	for _, match := range regexp.MustCompile(`(?m)^[^#\n]*>\s*"?(?:~|\$\{?(\w+)\}?)"?(/[\w./+-]+)(?:["\s;)]|$)`).FindAllStringSubmatch(strings.Join(s.linesWith(">"), ""), -1) {
		if name := cmp.Or(match[1], "HOME"); s.Language == "shell" && s.constant(name) == nil && !slices.Contains(sandboxed, name) {
			templates = append(templates, "${"+name+"}"+match[2])
		}
	}
	return templates
}

// writtenLiterals lists the absolute paths that the source opens for writing with no constant between.
func (s *Script) writtenLiterals() (paths []string) {
	// An option's default counts if its name says that it is written.
	pattern := `["']--[\w-]*(?:state|out|log|db|cache|dest)[\w-]*["'].*\bdefault=["'](/[^"'$\n{]+)["']|` +
		`(?:open\(\s*["'](/[^"'$\n{]+)["']\s*,\s*(?:mode=)?["'][wa]|(?:File\.write|(?:write|append)File(?:Sync)?)\(\s*["'](/[^"'$\n{]+)["']|['"]>>?['"]\s*,\s*["'](/[^"'$\n]+)["'])`
	if s.Language == "shell" {
		pattern = `(?m)^[^#\n]*(?:>|\btee(?: -a)? )\s*["']?(/[\w./+-]+)(?:["'\s;)]|$)`
	}
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(strings.Join(s.linesWith("/"), ""), -1) {
		paths = appendNew(paths, strings.Join(match[1:], ""))
	}
	return paths
}

// calls reports whether the script appears to run a command.
func (s *Script) calls(command string) bool {
	if s.Language == "shell" {
		return s.uses(command, `(?m)^([^#\n]*([;&|({`+"`"+`!]|\b(then|do|else|if|sudo|exec|trap)\s))?\s*'?(/[\w/]+/)?`+command+`\s`)
	}
	return strings.Contains(s.source, command) && s.Language != "" && s.mentions(`(?i)(system|exec|spawn|run|call|popen|output|cmd|command|qx)\w*\W{1,8}(sudo\W+)?(/[\w/]+/)?`+command+`["'\s]|`+"`"+command+`\s`)
}

// chooseStubs stands in for the commands that act through a daemon or on another host.
func (d *Draft) chooseStubs() {
	for command := range strings.FieldsSeq("systemctl service supervisorctl launchctl reboot shutdown pkill killall crontab " +
		"docker podman kubectl ssh scp sftp sendmail mail mailx psql pg_dump pg_dumpall mysql mysqldump redis-cli aws gcloud rclone") {
		if d.calls(command) {
			d.Stubs = append(d.Stubs, command)
		}
	}
	if d.calls("rsync") && d.mentions(`@[\w.${}-]+:|\w\.[a-z]+:[\w/]|\$\{?\w*(?i:host)\}?"?:|rsync://`) {
		d.Stubs = append(d.Stubs, "rsync")
	}
}

// FreeLocalRsync takes the stub from rsync if its calls named no other host, and reports whether it did.
func (d *Draft) FreeLocalRsync(calls string) bool {
	if calls == "" || regexp.MustCompile(`(^|\s)[^-/\s][^/\s]*:`).MatchString(calls) {
		return false
	}
	d.Stubs = slices.DeleteFunc(d.Stubs, func(stub string) bool { return stub == "rsync" })
	return true
}

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//")
}
