// Package job reads how production starts a script: from a systemd service with [Unit], or from a crontab with [Cron].
//
// It runs nothing. What it does not honour, it names in the job's notes.
package job

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/legate-ci/legate/gate/internal/account"
	"github.com/legate-ci/legate/gate/internal/problem"
)

// A Job is one command, and how it is started.
type Job struct {
	// Source says where it was read, for messages. It is empty for a command that the user typed.
	Source string
	// Interpreter is the command that is given the script, if it does not run by itself.
	Interpreter []string
	// Script is an absolute path, or a name that the job's PATH does not have.
	Script string
	Args   []string
	// ArgsErr says why Args could not be worked out.
	ArgsErr error

	User, Dir, Stdin string
	Env              []Var // each name once
	EnvFiles         []string
	Notes            []string

	params []string // $0 and those after it, within the text of a shell's -c
}

// A Var is a variable of a job's environment.
type Var struct {
	Name, Value string
	FromFile    bool // one of the job's EnvFiles sets it
}

// Getenv returns a variable's value, or "".
func (j *Job) Getenv(name string) string {
	if i := slices.IndexFunc(j.Env, func(v Var) bool { return v.Name == name }); i >= 0 {
		return j.Env[i].Value
	}
	return ""
}

func (j *Job) unset(name string) {
	j.Env = slices.DeleteFunc(slices.Clone(j.Env), func(v Var) bool { return v.Name == name })
}

func (j *Job) set(name, value string) {
	j.unset(name)
	j.Env = append(j.Env, Var{Name: name, Value: value})
}

func (j *Job) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(j.Notes, note) {
		j.Notes = append(slices.Clone(j.Notes), note)
	}
}

// logIn sets the variables that describe the job's user, who is the caller if it has none.
func (j *Job) logIn() {
	found, err := account.LookUp(cmp.Or(j.User, strconv.Itoa(os.Getuid())))
	if err != nil {
		j.note("this machine has no user %q, so the job's home folder is not known", j.User)
		return
	}
	j.set("HOME", found.Home)
	j.set("LOGNAME", found.Name)
	if home := os.Getenv("HOME"); j.User == "" && home != "" {
		j.set("HOME", home)
	}
}

// path makes a name absolute as the job would.
func (j *Job) path(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(j.Dir, name)
}

// locate finds a command as the job would, and leaves a name that it cannot find as it is.
func (j *Job) locate(name string) string {
	if strings.Contains(name, "/") {
		return j.path(name)
	}
	for _, dir := range filepath.SplitList(j.Getenv("PATH")) {
		path := j.path(filepath.Join(dir, name))
		if info, err := os.Stat(path); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return name
}

// readText returns a file's text, as any editor may have saved it.
func readText(path string) (string, error) {
	const most = 1 << 20
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), most+1))
	if len(text) > most {
		err = problem.New("name a unit or a crontab", "%s is over 1 MiB", path)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n"), err
}

// pick returns the jobs that run script. A copy of the script, such as the one in a checkout, goes by its name.
func pick(jobs []Job, script string) []Job {
	wanted, _ := os.Stat(script) // nil for a bare name, which is the same as no file
	same := slices.DeleteFunc(slices.Clone(jobs), func(j Job) bool {
		info, err := os.Stat(j.Script)
		return err != nil || !os.SameFile(info, wanted)
	})
	if len(same) > 0 {
		return same
	}
	return slices.DeleteFunc(slices.Clone(jobs), func(j Job) bool { return filepath.Base(j.Script) != filepath.Base(script) })
}

// listed names jobs by their places and scripts. It leaves their arguments out, which may hold secrets.
func listed(jobs []Job) string {
	const most = 30
	var names []string
	for _, j := range jobs[:min(len(jobs), most)] {
		names = append(names, fmt.Sprintf("%s (%s)", j.Script, j.Source))
	}
	if len(jobs) > most {
		names = append(names, fmt.Sprintf("and %d more", len(jobs)-most))
	}
	return strings.Join(names, ", ")
}
