package legs

import (
	"errors"
	"fmt"
	"io/fs"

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

	reading := r.newReading(view, leg)
	argv := reading.gather(leg)
	route, refusal := decide(reading.facts)
	switch {
	case refusal != nil:
		if refusal.Argv = leg.Argv; leg.Argv == nil {
			refusal.Argv = argv
		}
		return Launch{}, refusal
	case reading.scanner.Unfit:
		return Launch{}, errors.New("it names the subject inside text where the copy's path cannot safely be put; " +
			"have that text read the variable LEGATE_SUBJECT instead")
	case route == Original:
		for i, arg := range argv {
			if arg == r.Subject.Copy {
				argv[i] = r.Subject.Original
			}
		}
	}
	return Launch{route, argv}, nil
}

func (r *Rules) dryRunFlags() []string {
	if r.DryRunFlags == nil {
		return []string{"--dry-run"}
	}
	return r.DryRunFlags
}
