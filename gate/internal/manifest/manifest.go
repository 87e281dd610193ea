// Package manifest reads legate.yaml.
//
// [Load] turns the file into a [Manifest], or reports all that is wrong with
// it at once. The manifest's own paths come back expanded and absolute. A
// [Leg] still holds variables, because its sandbox does not exist yet:
// [Leg.Expand] fills them in, and cannot fail once Load has succeeded.
//
// Legs share the slices and matchers that they take from the defaults, so
// treat all that this package returns as read-only.
package manifest

import "regexp"

// A Manifest is one gate: a subject, the live state to keep it from, and legs.
type Manifest struct {
	Path   string // as given to Load
	Dir    string // its folder, absolute
	SHA256 string // of the file's bytes, in hex

	Subject Subject
	Rewrite []Rewrite
	Protect []Protect // without the live paths of Rewrite, which are protected too
	State   []State
	Strict  bool // any warning fails the run

	DryRunFlags []string // in effect: --dry-run unless the manifest lists others
	RefuseFlags []string // in effect: with --pin unless it is allowed
	AllowFlags  []string

	Fence    string   // auto, or the name of a fence
	Writable []string // absolute, never globs
	Sockets  []string // absolute, never globs

	World         // before the defaults and the legs lay theirs over it
	Setup    *Leg // shell text to run once in each sandbox; nil if there is none
	Services []Service

	Env      []Var    // as typed; an expanded leg has the values
	EnvFiles []string // absolute, and not read yet
	PassEnv  []string
	Secrets  []string
	Scrub    Scrub

	Legs []Leg

	// Warnings names, as "file:line:column: text", what looks like a slip and
	// may yet be meant.
	Warnings []string

	// OuterEnv names, sorted, the variables of legate's own environment that
	// the manifest's text took a value from.
	OuterEnv []string

	outer map[string]string // their values

	replyFiles []string // of all routes, wherever they stand
}

// Subject says which script is gated and what travels with it.
type Subject struct {
	Path        string   // absolute
	Root        string   // absolute; the folder of Path unless RootGiven
	RootGiven   bool     // whether the manifest names a root
	Include     []string // doublestar patterns, relative to Root
	Data        []string // doublestar patterns, relative to Root
	Module      string
	Interpreter []string // argv; nil if not given
	Language    string   // python, shell, javascript, typescript, ruby, perl; "" if not given
	Line        int
}

// Rewrite is a constant of the subject and the live path that it stands for.
type Rewrite struct {
	Name       string // an identifier, without a sigil
	Live       string // absolute, never a glob
	SeedLive   bool   // the destination starts as a copy of Live
	SeedPath   string // or of this absolute path; with neither, it starts absent
	Busy       bool
	Except     []string // doublestar patterns
	StampsOnly bool
	Line       int
}

// Protect is a file, folder or glob that no leg may change.
type Protect struct {
	Path       string // absolute
	Glob       bool   // Path is a doublestar pattern, its literal parts escaped
	Busy       bool
	Except     []string // doublestar patterns
	StampsOnly bool
	Line       int
}

// State is what the script works on at its own paths. The real files are
// watched as those of Protect are.
type State struct {
	Protect
	Log      bool   // a dry run may write it too
	SeedPath string // absolute: legs find this there instead; never with Glob
}

// Scrub is what comparisons ignore.
type Scrub struct {
	Keys     []string
	Patterns []*regexp.Regexp
}

// Var is a variable and its value.
type Var struct{ Name, Value string }
