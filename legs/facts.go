package legs

import (
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/legate-ci/legate/legs/internal/scan"
	"github.com/legate-ci/legate/watch/files"
)

// A reading is one pass over one leg, which gathers the facts that [decide] needs.
type reading struct {
	*Rules
	facts    facts
	view     fs.FS // the files as legs see them, or nil if they see the host's
	namer    namer
	scanner  scan.Scanner
	where    string   // the part of the leg that is being read, for a refusal
	argFiles []string // those already read

	dirCovered *bool // whether Rules.Dir is protected, once that is known
}

func (r *Rules) newReading(view fs.FS, leg Leg) *reading {
	env := slices.Concat(r.startingEnv(), leg.User.env(), leg.Env, r.ownEnv(), leg.Vars)
	reading := &reading{Rules: r, view: view, namer: namer{Subject: &r.Subject, env: env}}
	reading.scanner = scan.Scanner{Dir: cmp.Or(leg.Dir, r.Dir), Env: env, Atoms: r.atoms(), Found: reading.judge}
	for _, stub := range slices.Concat(r.Stubs, leg.Stubs) {
		reading.scanner.Stubs = append(reading.scanner.Stubs, stub.Name)
	}
	return reading
}

// gather fills in the facts, and returns the leg's command line with the copy
// wherever it names the subject.
func (r *reading) gather(leg Leg) (argv []string) {
	s := &r.scanner
	if leg.Dir != "" && leg.Dir != r.Dir {
		r.where = "its dir"
		r.judgePath(leg.Dir, leg.Dir)
	}
	for _, entry := range leg.Env {
		name, value, _ := strings.Cut(entry, "=")
		r.where = "its env " + name
		s.Value(value)
	}

	if leg.Import != nil {
		r.where = "its import text"
		for _, arg := range r.Subject.Loader {
			if filepath.IsAbs(arg) {
				r.judgePath(arg, arg)
			}
		}
		if r.Subject.Sourced {
			s.Shell(*leg.Import)
		} else {
			s.Code(expandKnown(*leg.Import, s.Env))
		}
		r.facts.imports = true
		return append(slices.Clone(r.Subject.Loader), *leg.Import)
	}

	s.Swap = r.namer.swap
	if leg.Shell != "" {
		r.where = "its shell text"
		argv = []string{"sh", "-e", "-c", prelude(leg) + s.Shell(leg.Shell)}
	} else {
		r.where = "an argument"
		argv = s.Argv(leg.Argv)
		at, alone := r.Subject.position(leg.Argv, argv)
		r.facts.dryRun = r.namer.named && alone && isDryRun(leg.Argv[at+1:], r.dryRunFlags())
	}
	r.facts.namesSubject, r.facts.neverOriginal = r.namer.named, leg.NeverOriginal
	return argv
}

// atoms lists the paths that this gate is known to use, as far as they have
// spaces or punctuation in them.
func (r *Rules) atoms() []string {
	var atoms []string
	add := func(path string) {
		if scan.Splits(path) {
			atoms = append(atoms, path)
			if relative, err := filepath.Rel(r.Dir, path); err == nil && scan.Splits(relative) {
				atoms = append(atoms, relative)
			}
		}
	}
	add(r.Dir)
	add(r.Subject.Original)
	add(r.Subject.Copy)
	add(r.Sandbox)
	for _, p := range r.Protected.Paths() {
		add(fixedPart(p))
	}
	return atoms
}

// prelude sets the variables that shell text uses. It stays on the text's
// first line, so that the shell's line numbers hold.
func prelude(leg Leg) string {
	var text strings.Builder
	for _, entry := range leg.Vars {
		if name, value, _ := strings.Cut(entry, "="); syntax.ValidName(name) && strings.Contains(leg.Shell, name) {
			text.WriteString(name + "=" + files.QuoteShell(value) + "; ")
		}
	}
	return text.String()
}
