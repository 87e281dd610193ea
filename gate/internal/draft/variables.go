package draft

import (
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/legate-ci/legate/legs"
)

// sandboxed are the variables that legate sets for each leg itself.
var sandboxed = []string{"TMPDIR", "TMP", "TEMP", "XDG_CACHE_HOME", "PWD", "SUBJECT", "SANDBOX"}

// Getenv returns what a variable holds for the script: in production if that is known, and otherwise here.
func (d *Draft) Getenv(name string) string {
	if d.Job.Source != "" {
		return d.Job.Getenv(name)
	}
	return os.Getenv(name)
}

// chooseVariables lets through to the legs what the script reads, and what its arguments hide.
func (d *Draft) chooseVariables() {
	if d.Job.Source != "" { // the caller's variables are not production's
		for _, v := range d.Job.Env {
			if d.isSecret(v.Name) && (!v.FromFile || d.isInArgs(v.Value)) {
				d.Secrets = append(d.Secrets, v.Name)
				d.Note("the value of %s is not written down: set it before you run the gate", v.Name)
			}
		}
		return
	}
	given := slices.Clone(sandboxed)
	for _, entry := range legs.Inherited(nil) {
		name, _, _ := strings.Cut(entry, "=")
		given = append(given, name)
	}
	for _, entry := range slices.Sorted(slices.Values(os.Environ())) {
		name, value, _ := strings.Cut(entry, "=")
		inArgs := d.isSecret(name) && d.isInArgs(value)
		// A name in a compiled program, or in a call that the survey does not know, may well be read.
		if inArgs || syntax.ValidName(name) && strings.Contains(name[1:], "_") && d.mayRead(name) {
			d.variables = appendNew(d.variables, name)
		}
	}
	for _, name := range d.variables {
		_, set := os.LookupEnv(name)
		inPath := slices.ContainsFunc(d.constants, func(c *constant) bool { return refersTo(c.Value, name) })
		switch {
		case slices.Contains(given, name) || !syntax.ValidName(name) || strings.HasPrefix(name, "LEGATE_"):
		case d.isSecret(name) && (set || d.Language != "shell"):
			d.Secrets = append(d.Secrets, name)
		case set || inPath:
			d.PassEnv = append(d.PassEnv, name)
		}
	}
}

func (d *Draft) isInArgs(secret string) bool {
	return len(secret) >= 6 && slices.ContainsFunc(d.Args, func(arg string) bool { return strings.Contains(arg, secret) })
}

func (s *Script) mayRead(name string) bool {
	if s.Language == "" {
		return strings.Contains(s.source, name)
	}
	return s.uses(name, `["']`+name+`["']`)
}

func isWordRune(r rune) bool {
	return r == '_' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

// isSecret judges a variable by its name, and by a password in a URL.
func (d *Draft) isSecret(name string) bool {
	upper, value := strings.ToUpper(name), d.Getenv(name)
	words := strings.Split(upper, "_")
	if slices.Contains([]string{"FILE", "PATH", "DIR", "HOME", "SOCK"}, words[len(words)-1]) {
		return false
	}
	_, address, isURL := strings.Cut(value, "://")
	return isURL && strings.Contains(address, "@") ||
		slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSW", "PASSPHRASE", "CREDENTIAL", "APIKEY", "WEBHOOK"}, func(part string) bool { return strings.Contains(upper, part) }) ||
		slices.ContainsFunc([]string{"KEY", "PASS", "PW", "AUTH", "DSN", "COOKIE", "PAT"}, func(word string) bool { return slices.Contains(words, word) })
}

// resolveConstants works out the path that each constant has in this environment.
func (d *Draft) resolveConstants() {
	d.addFileNames()
	d.constants = slices.DeleteFunc(d.constants, func(c *constant) bool {
		return !syntax.ValidName(c.Name) || c.Name == "SUBJECT" || c.Name == "SANDBOX" || strings.Contains(c.Value, "://")
	})
	for range 2 { // a helper may build on the main file's constants, and the main file on a helper's
		for _, c := range d.constants {
			for _, base := range d.constants {
				if reference := "${" + base.Name + "}"; base != c && base.Value != "" && strings.Contains(c.Value, reference) && c.DerivedFrom != base.Name && !refersTo(base.Value, c.Name) {
					c.Value, c.DerivedFrom = strings.ReplaceAll(c.Value, reference, base.Value), base.Name
				}
			}
		}
	}
	for _, c := range d.constants {
		c.Value, c.Written = strings.ReplaceAll(c.Value, "${PWD}", "."), c.Written || d.seemsToWrite(c.Name)
		if path, ok := d.expand(c.Value); ok && path != "" && !strings.ContainsAny(strings.TrimPrefix(path, d.Root), "*?\n") {
			c.path = absolute(path, d.Job.Dir)
		}
	}
}
