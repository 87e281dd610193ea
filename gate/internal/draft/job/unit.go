package job

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/legate-ci/legate/gate/internal/envfile"
	"github.com/legate-ci/legate/gate/internal/problem"
)

// honoured lists the keys of [Service] that are taken in, or that make no difference to one run of the command.
var honoured = []string{
	"ExecStart", "User", "WorkingDirectory", "Environment", "EnvironmentFile", "UnsetEnvironment", "Type", "Restart", "RestartSec", "RemainAfterExit",
	"ExecReload", "KillMode", "KillSignal", "Nice", "IOSchedulingClass", "IOSchedulingPriority", "CPUSchedulingPolicy", "SyslogIdentifier",
}

// A service is the [Service] section of a unit and its drop-ins, on its way to a job.
type service struct {
	Job
	name   string
	values map[string][]string
}

// Unit returns the job of a systemd service: its first ExecStart, or the one that runs script if that is not empty.
func Unit(path, script string) (Job, error) {
	s := &service{Job: Job{Source: path, Dir: "/"}, name: filepath.Base(path), values: map[string][]string{}}
	dropIns, _ := os.ReadDir(path + ".d") // most units have none
	err := s.read(path)
	for _, entry := range dropIns {
		if strings.HasSuffix(entry.Name(), ".conf") {
			err = cmp.Or(err, s.read(filepath.Join(path+".d", entry.Name())))
		}
	}
	if err != nil {
		return Job{}, err
	}
	s.noteLeftOut(path)
	if err := s.takeSettings(); err != nil {
		return Job{}, err
	}
	var jobs []Job
	for _, line := range s.values["ExecStart"] {
		found, err := s.command(line)
		if err != nil {
			return Job{}, err
		}
		jobs = append(jobs, found...)
	}
	picked := jobs
	if script != "" {
		picked = pick(jobs, script)
	}
	switch {
	case len(jobs) == 0:
		return Job{}, problem.New("name a .service file; for a timer, the service that it starts", "%s has no ExecStart that runs a script", path)
	case len(picked) == 0:
		return Job{}, problem.New("name one of those, or none", "%s does not start %s; it starts %s", path, script, listed(jobs))
	case len(jobs) > 1:
		picked[0].note("the unit has %d commands, and only one is gated: %s", len(jobs), listed(jobs))
	}
	return picked[0], nil
}

// read takes in one file. An empty value forgets the earlier ones of its key.
func (s *service) read(path string) error {
	text, err := readText(path)
	if err != nil {
		return err
	}
	// A comment may stand within a continued line, where the parser would take it for text.
	options, err := unit.DeserializeOptions(strings.NewReader(regexp.MustCompile(`(?m)^[ \t]*[#;].*\n`).ReplaceAllString(text+"\n", "")))
	if err != nil {
		return problem.New("name a systemd service", "%s cannot be read as a unit: %v", path, err)
	}
	for _, o := range options {
		if value := strings.TrimSpace(strings.ReplaceAll(o.Value, "\\\n", " ")); o.Section == "Service" && value == "" {
			delete(s.values, o.Name)
		} else if o.Section == "Service" {
			s.values[o.Name] = append(s.values[o.Name], value)
		}
	}
	return nil
}

func (s *service) noteLeftOut(path string) {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(s.values)), func(key string) bool { return slices.Contains(honoured, key) })
	if len(keys) > 0 {
		s.note("the gate does not honour these settings of the unit, so production may differ: %s", strings.Join(keys, ", "))
	}
	for _, dir := range []string{"/etc", "/run", "/usr/lib"} {
		other, err := os.Stat(dir + "/systemd/system/" + s.name + ".d")
		if beside, _ := os.Stat(path + ".d"); err == nil && !os.SameFile(other, beside) {
			s.note("the drop-ins in %s/systemd/system/%s.d were not read; only those beside the unit are", dir, s.name)
		}
	}
}

// last returns the value in effect of a key that has only one.
func (s *service) last(key string) string {
	values := append([]string{""}, s.values[key]...)
	return s.expandSpecifiers(values[len(values)-1])
}

func (s *service) takeSettings() error {
	s.set("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
	if name := s.last("User"); name != "" && !strings.Contains(name, "%") {
		s.User = name
		s.logIn()
		s.set("USER", cmp.Or(s.Getenv("LOGNAME"), name))
	} else if os.Getuid() != 0 {
		s.note("the unit names no user, so a system's service runs as root, while legs run as you")
	}
	if dir := strings.TrimPrefix(s.last("WorkingDirectory"), "-"); dir == "~" {
		s.Dir = s.home()
	} else if dir != "" {
		s.Dir = s.path(dir)
	}
	for _, kind := range [][2]string{{"Runtime", "/run/"}, {"State", "/var/lib/"}, {"Cache", "/var/cache/"}, {"Logs", "/var/log/"}, {"Configuration", "/etc/"}} {
		if names := strings.Fields(s.last(kind[0] + "Directory")); len(names) > 0 {
			s.set(strings.ToUpper(kind[0])+"_DIRECTORY", kind[1]+strings.Join(names, ":"+kind[1]))
		}
	}
	for _, word := range words(strings.Join(s.values["Environment"], " ")) {
		if name, value, ok := strings.Cut(s.expandSpecifiers(word), "="); ok {
			s.set(name, value)
		}
	}
	for _, value := range s.values["EnvironmentFile"] { // these win over Environment
		pattern, optional := strings.CutPrefix(s.expandSpecifiers(value), "-")
		paths, _ := filepath.Glob(pattern) // a bad pattern matches nothing
		if paths == nil && !optional {
			s.note("the EnvironmentFile %s is not on this machine, so its variables are missing", pattern)
		}
		for _, path := range paths {
			if err := s.readEnvFile(path); err != nil {
				return err
			}
		}
	}
	for _, name := range words(strings.Join(s.values["UnsetEnvironment"], " ")) {
		s.unset(name)
	}
	return nil
}

func (s *service) readEnvFile(path string) error {
	pairs, err := envfile.Read(path)
	if err != nil {
		return fmt.Errorf("%s: EnvironmentFile: %w", s.Source, err)
	}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		s.unset(name)
		s.Env = append(s.Env, Var{Name: name, Value: value, FromFile: true})
	}
	s.EnvFiles = append(s.EnvFiles, path)
	return nil
}

func (s *service) home() string { return cmp.Or(s.Getenv("HOME"), os.Getenv("HOME"), "/") }

// command returns the jobs of one ExecStart line.
func (s *service) command(line string) ([]Job, error) {
	all := words(line)
	if len(all) == 0 {
		return nil, nil
	}
	program := strings.TrimLeft(all[0], "-@:+!")
	prefixes := strings.TrimSuffix(all[0], program)
	if prefixes != "" && prefixes != ":" {
		s.note("the prefix %s of ExecStart is not honoured", prefixes)
	}
	argv, rest := []string{s.expandSpecifiers(program)}, all[1:]
	if strings.Contains(prefixes, "@") && len(rest) > 0 {
		rest = rest[1:] // the name that the program is told it has
	}
	whole, within := regexp.MustCompile(`^\$\w+$`), regexp.MustCompile(`\$\$|\$\{\w+\}`)
	for _, word := range rest {
		switch word = s.expandSpecifiers(word); {
		case strings.Contains(prefixes, ":"):
			argv = append(argv, word)
		case whole.MatchString(word):
			argv = append(argv, words(s.Getenv(word[1:]))...)
		default:
			argv = append(argv, within.ReplaceAllStringFunc(word, func(reference string) string {
				if reference == "$$" {
					return "$"
				}
				return s.Getenv(reference[2 : len(reference)-1])
			}))
		}
	}
	return s.start(argv)
}

// expandSpecifiers replaces the specifiers that follow from the unit's name and user, and notes any other.
func (s *service) expandSpecifiers(text string) string {
	full := strings.TrimSuffix(s.name, filepath.Ext(s.name))
	prefix, instance, _ := strings.Cut(full, "@")
	known := map[string]string{
		"%%": "%", "%n": s.name, "%N": full, "%p": prefix, "%i": instance, "%I": unit.UnitNameUnescape(instance), "%h": os.Getenv("HOME"),
		"%t": "/run", "%S": "/var/lib", "%C": "/var/cache", "%L": "/var/log", "%E": "/etc", "%T": "/tmp", "%V": "/var/tmp",
	}
	return regexp.MustCompile(`%[%a-zA-Z]`).ReplaceAllStringFunc(text, func(specifier string) string {
		if known[specifier] == "" {
			s.note("the specifier %s is not honoured, and stands as it is: replace it, or for a template draft from a copy named NAME@INSTANCE.service", specifier)
		}
		return cmp.Or(known[specifier], specifier)
	})
}

// words splits a value as systemd does: at spaces outside quotes, with the escapes of C.
func words(text string) (all []string) {
	var word []byte
	var quote byte
	started := false
	for ; text != ""; text = text[1:] {
		switch c := text[0]; {
		case c == '\\' && len(text) > 1:
			if r, wide, tail, err := strconv.UnquoteChar(text, 0); err == nil && wide {
				word, text = append(word, string(r)...), text[len(text)-len(tail)-1:]
			} else if err == nil {
				word, text = append(word, byte(r)), text[len(text)-len(tail)-1:]
			} else if text = text[1:]; text[0] == 's' {
				word = append(word, ' ')
			} else if strings.Contains(`"' ;`, text[:1]) {
				word = append(word, text[0])
			} else {
				word = append(word, c, text[0])
			}
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && (c == ' ' || c == '\t' || c == '\n'):
			if started {
				all = append(all, string(word))
			}
			word, started = nil, false
			continue
		default:
			word = append(word, c)
		}
		started = true
	}
	if started {
		all = append(all, string(word))
	}
	return all
}
