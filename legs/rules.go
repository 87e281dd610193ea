package legs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/legs/internal/scan"
	"github.com/legate-ci/legate/watch"
)

// Rules are what routing needs to know. All paths are absolute.
type Rules struct {
	Protected *watch.Set
	Subject   Subject
	// Dir is where legs start unless they say otherwise.
	Dir string
	// DryRunFlags earn the original. Nil means --dry-run.
	DryRunFlags []string
	// RefuseFlags are refused beside --pin, which only AllowPin lifts.
	RefuseFlags []string
	AllowPin    bool

	// Inherited is what legs get of this process's environment. Nil means Inherited(nil).
	Inherited []string
	// Sandbox, TempDir and CacheDir are the folders that legs are told to use.
	Sandbox, TempDir, CacheDir string
	// Stubs are commands that are recorded and not run.
	Stubs []Stub
}

// A Subject is the script under test.
type Subject struct {
	Original, Copy string
	// Aliases are other files that legs name and mean the subject by.
	Aliases []string
	// Module names the subject after python -m.
	Module string
	// Loader is the command that imports the copy, and runs one more argument as code.
	Loader []string
	// Sourced says that this code is shell.
	Sourced bool
}

// The reasons for a [Refusal].
const (
	NamesProtected = "names_protected"
	RefusedFlag    = "refused_flag"
)

// A Refusal is the error for a leg that the first rule stops.
type Refusal struct {
	Reason string
	Path   string   // the protected path, for NamesProtected
	Flag   string   // the refused flag, for RefusedFlag
	Text   string   // how the leg spelled it
	Where  string   // in which part of the leg
	Argv   []string // the leg's command
}

func (r *Refusal) Error() string {
	what, name := "names the protected path", r.Path
	if r.Reason == RefusedFlag {
		what, name = "carries the refused flag", r.Flag
	}
	if r.Text != name {
		name += " (as " + r.Text + ")"
	}
	return fmt.Sprintf("%s %s %s", r.Where, what, name)
}

// Route applies the three rules to a leg as the files stand now, and runs
// nothing. A refusal is a [*Refusal].
func (r *Rules) Route(leg Leg) (Launch, error) { return r.routeIn(nil, leg) }

// routeIn is Route for a leg whose view of the files, if not nil, differs from the host's.
func (r *Rules) routeIn(view fs.FS, leg Leg) (Launch, error) {
	if r.Protected == nil {
		return Launch{}, errors.New("the rules have no set of protected paths")
	}
	kinds := 0
	for _, has := range []bool{len(leg.Argv) > 0, leg.Shell != "", leg.Import != nil} {
		if has {
			kinds++
		}
	}
	if kinds != 1 {
		return Launch{}, errors.New("a leg needs exactly one of a command, shell text and an import")
	}
	if leg.Import != nil && len(r.Subject.Loader) == 0 {
		return Launch{}, errors.New("this subject cannot be imported")
	}

	env := slices.Concat(r.startingEnv(), leg.Env, r.ownEnv(), leg.Vars)
	reading := &reading{Rules: r, view: view, namer: namer{Subject: &r.Subject, env: env}}
	reading.scanner = scan.Scanner{Dir: cmp.Or(leg.Dir, r.Dir), Env: env, Atoms: r.atoms(), Found: reading.judge}
	for _, stub := range r.Stubs {
		reading.scanner.Stubs = append(reading.scanner.Stubs, stub.Name)
	}
	launch := reading.route(leg)
	if reading.refusal != nil {
		reading.refusal.Argv = leg.Argv
		if leg.Argv == nil {
			reading.refusal.Argv = launch.Argv
		}
		return Launch{}, reading.refusal
	}
	if reading.scanner.Unfit {
		return Launch{}, errors.New("it names the subject inside text where the copy's path cannot safely be put; " +
			"have that text read the variable LEGATE_SUBJECT instead")
	}
	return launch, nil
}

// A reading is one pass over one leg.
type reading struct {
	*Rules
	view     fs.FS
	namer    namer
	scanner  scan.Scanner
	where    string
	argFiles []string // those already read
	refusal  *Refusal

	homeCovered *bool // whether Rules.Dir is protected, once that is known
}

func (r *reading) route(leg Leg) Launch {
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
		return Launch{Copy, append(slices.Clone(r.Subject.Loader), *leg.Import)}
	}

	s.Swap = r.namer.swap
	launch := Launch{Route: Tool}
	if leg.Shell != "" {
		r.where = "its shell text"
		launch.Argv = []string{"sh", "-e", "-c", prelude(leg) + s.Shell(leg.Shell)}
	} else {
		r.where = "an argument"
		launch.Argv = s.Argv(leg.Argv)
	}
	if !r.namer.named {
		return launch
	}
	launch.Route = Copy
	if leg.Shell != "" {
		return launch
	}
	at, alone := r.Subject.position(leg.Argv, launch.Argv)
	if alone && !leg.NeverOriginal && isDryRun(leg.Argv[at+1:], r.dryRunFlags()) {
		launch.Route = Original
		for i, arg := range launch.Argv {
			if arg == r.Subject.Copy {
				launch.Argv[i] = r.Subject.Original
			}
		}
	}
	return launch
}

func (r *Rules) dryRunFlags() []string {
	if r.DryRunFlags == nil {
		return []string{"--dry-run"}
	}
	return r.DryRunFlags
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
		if name, value, _ := strings.Cut(entry, "="); isName(name) && strings.Contains(leg.Shell, name) {
			text.WriteString(name + "=" + scan.Quote(value) + "; ")
		}
	}
	return text.String()
}

func isName(name string) bool {
	return name != "" && (name[0] < '0' || name[0] > '9') && !strings.ContainsFunc(name, func(c rune) bool {
		return c != '_' && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z')
	})
}
