package job

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/problem"
)

// Cron returns the job of a crontab that runs script. If script is empty, the crontab must have only one.
// The file may be a user's, or one of the system's, whose lines name a user.
func Cron(path, script string) (Job, error) {
	text, err := readText(path)
	if err != nil {
		return Job{}, err
	}
	setting := regexp.MustCompile(`^([A-Za-z_]\w*)\s*=\s*(.*)$`)
	entry := regexp.MustCompile(`^-?(?:@[a-z]+|[\d*]\S*(?:\s+\S+){4})\s+(\S.*)$`)
	var jobs []Job
	var settings []Var
	var unread error // the first line that could not be read
	for i, line := range strings.Split(text, "\n") {
		line, source := strings.TrimSpace(line), fmt.Sprintf("%s:%d", path, i+1)
		if match := setting.FindStringSubmatch(line); match != nil {
			settings = append(settings, Var{Name: match[1], Value: unquote(match[2])})
		} else if match := entry.FindStringSubmatch(line); match != nil {
			found, err := cronLine(path, source, match[1], settings)
			unread = cmp.Or(unread, err)
			if script == "" && len(found) > 1 {
				found[0].note("only one command of the line is gated, and not %s", listed(found[1:]))
				found = found[:1]
			}
			jobs = append(jobs, found...)
		} else if line != "" && line[0] != '#' {
			unread = cmp.Or(unread, problem.New("a job is five fields of time, or a word such as @daily, and a command", "%s: this is no line of a crontab", source))
		}
	}
	picked := jobs
	if script != "" {
		picked = pick(jobs, script)
	}
	switch {
	case unread != nil && (script == "" || len(picked) == 0):
		return Job{}, unread
	case len(jobs) == 0:
		return Job{}, problem.New("is its line a comment?", "%s has no job", path)
	case len(picked) == 0:
		return Job{}, problem.New("name one of those", "no job of %s runs %s; it runs %s", path, script, listed(jobs))
	case len(picked) > 1 && script == "":
		return Job{}, problem.New("pick one with `legate init SCRIPT --cron FILE`", "%s has %d jobs: %s", path, len(jobs), listed(jobs))
	case len(picked) > 1:
		picked[0].note("this draft is for %s, and not for %s", picked[0].Source, listed(picked[1:]))
	}
	return picked[0], nil
}

// cronLine returns the jobs of one line, given without its times.
func cronLine(path, source, command string, settings []Var) ([]Job, error) {
	j := Job{Source: source}
	j.set("PATH", "/usr/bin:/bin")
	j.set("SHELL", "/bin/sh")
	absolute, _ := filepath.Abs(path) // without it, the line itself decides
	folder := filepath.Base(filepath.Dir(absolute))
	if words := strings.Fields(command); folder == "crontabs" {
		j.User = filepath.Base(path)
	} else if len(words) > 1 && j.isUser(words[0], folder == "cron.d" || absolute == "/etc/crontab", settings) {
		j.User, command = words[0], strings.TrimSpace(command[len(words[0]):])
	}
	j.logIn()
	for _, v := range settings {
		if !slices.Contains([]string{"MAILTO", "MAILFROM", "CRON_TZ", "RANDOM_DELAY"}, v.Name) { // these are for cron itself
			j.set(v.Name, v.Value)
		}
	}
	j.Dir = cmp.Or(j.Getenv("HOME"), "/")
	// The first bare % starts the job's input, and each later one is a line break.
	command, input, _ := strings.Cut(strings.NewReplacer(`\%`, "%", `\\`, `\\`, "%", "\n").Replace(command), "\n")
	j.Stdin = input
	if input != "" && !strings.HasSuffix(input, "\n") {
		j.Stdin += "\n"
	}
	return j.parse(command)
}

// isUser reports whether the word after a line's times is a user. Unless the file lies where the
// system's do, nothing says which kind it is: then a user is a name that is no command.
func (j Job) isUser(word string, system bool, settings []Var) bool {
	if !regexp.MustCompile(`^[A-Za-z_][\w-]*$`).MatchString(word) {
		return system && !strings.ContainsAny(word, "/=")
	}
	for _, v := range settings {
		j.set(v.Name, v.Value)
	}
	_, wraps := wrappers[word]
	builtIn := slices.Contains(incidental, word) || slices.Contains([]string{"cd", "export", "source", "if", "for", "while", "case"}, word)
	return system || !wraps && !builtIn && j.locate(word) == word
}

func unquote(value string) string {
	if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
		return value[1:last]
	}
	return value
}
