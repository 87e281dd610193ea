package manifest

import (
	"path/filepath"
	"regexp"
	"time"
)

// Kind is the key that holds a leg's command.
type Kind string

// The kinds of leg.
const (
	Run     Kind = "run"
	Shell   Kind = "shell"
	Import  Kind = "import"
	Compare Kind = "compare"
)

// A Leg is a command with expectations, the manifest's defaults applied.
// Fields marked "expanded" are as typed in [Manifest.Legs], and final in the
// leg that [Leg.Expand] returns.
type Leg struct {
	Name string // unique
	Line int
	Kind Kind

	Argv   []string // of Run and Compare; expanded
	Shell  string   // text for sh -e
	Import string   // code to run after loading; "" only loads

	// Env is expanded: it then holds the manifest's entries and the leg's, in
	// that order, each name once.
	Env []Var
	// ShellVars is set by Expand, on Shell legs only: SUBJECT, SANDBOX, and
	// NAME and LIVE_NAME for each constant.
	ShellVars []Var

	Dir      string // expanded: absolute, the manifest's folder unless set
	Stdin    string // expanded
	Timeout  time.Duration
	Linger   time.Duration // how long its left-over processes get to finish
	Tags     []string
	Network  *bool // nil if the manifest does not say
	Isolated bool
	Expect   Expect

	World // in effect: the manifest's, then that of the defaults, then its own
}

// Expect is what a leg must do to pass.
type Expect struct {
	Exit     []int // any of these; never empty
	ExitLine int   // the leg's line if exit is not given

	Stdout, Stderr *Matcher // nil if not checked
	Files          []FileCheck
	Calls          []CallCheck
	Requests       *Matcher // on a line for each request; nil if not checked
	Inputs         []InputCheck
	Writes         *Writes // nil if not checked

	// Refused is "", "names_protected" or "refused_flag". When it is set the
	// leg has no other check.
	Refused     string
	RefusedLine int
}

// FileCheck applies a matcher to a file, or to the files that a glob finds.
type FileCheck struct {
	Path    string // expanded: absolute
	Glob    bool   // Path is a doublestar pattern, its literal parts escaped
	Matcher *Matcher
	Line    int
}

// Folder returns the plain path of the folders before a glob's first wildcard.
func (c FileCheck) Folder() string {
	base, _ := splitGlob(c.Path)
	return filepath.Clean(base)
}

// CallCheck applies a matcher to a stub's calls, a line of arguments each.
type CallCheck struct {
	Stub    string
	Matcher *Matcher
	Line    int
}

// InputCheck applies a matcher to what a stub read, or a route was sent.
type InputCheck struct {
	Name    string // that of a Stub, or of a Route
	Route   bool
	Matcher *Matcher
	Line    int
}

// Writes is all that a leg may write outside the sandbox and writable paths.
type Writes struct {
	Globs []string // expanded: absolute doublestar patterns; none allows nothing
	Line  int
}

// A Matcher holds one or more checks on a text or a file. All must hold.
type Matcher struct {
	Equals      *string  // expanded
	Contains    []string // expanded
	NotContains []string // expanded
	Matches     []*regexp.Regexp
	Empty       *bool

	// JSON is a subset to find, if HasJSON: nil, bool, string, json.Number,
	// []any or map[string]any.
	JSON    any
	HasJSON bool

	Golden string  // absolute from Load on; "" if not given
	Exists *bool   // files only
	Mode   *uint32 // files only: st_mode & 0o7777

	Changed *bool   // files only
	Count   *int    // files only
	Link    *string // files only: the link's text; expanded

	Line   int
	column int
	keys   []keyLine
}

type keyLine struct {
	key  string
	line int
}

// LineOf returns the manifest line of one check, by its key ("not_contains").
func (m *Matcher) LineOf(key string) int {
	for _, k := range m.keys {
		if k.key == key {
			return k.line
		}
	}
	return m.Line
}
