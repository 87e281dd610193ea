// Package draft works out a first manifest for a script.
//
// [Read] surveys a script and its helpers, and [New] starts a [Draft] from that.
// [Draft.Choose] picks the paths to guard, from the source alone or from what a
// run wrote, and [Draft.Text] renders the result.
//
// Nothing here starts a process or writes a file. All of it is guesswork, which
// the caller tries where it can and a person then reads.
package draft

import (
	"fmt"
	"slices"
	"strings"
)

// A Draft is a manifest in the making. All paths in it are absolute.
type Draft struct {
	*Script
	// Dir is the manifest's folder, and WorkDir is where legs start.
	Dir, WorkDir string
	Args         []string

	// Outputs are new paths that Args tell the script to write. Legs name the sandbox instead.
	Outputs []string

	Data    []string
	Rewrite []Entry
	Protect []Entry
	Stubs   []string
	// PassEnv and Secrets name the variables that legs inherit.
	PassEnv, Secrets []string

	ScrubKeys, ScrubPatterns []string

	// Expect lists the files that the real leg must leave.
	Expect []Expectation
	// Moved names variables that the real leg gets pointed at the sandbox.
	// "." among them is its working directory.
	Moved []string
	Dry   *DryRun // nil if the script has no flag for one

	// Ran says that the script was run, and Passed that this draft then passed as a gate.
	Ran, Passed bool
	Notes       []string

	resolved map[string]string
}

// An Entry is a live path, and under Rewrite the constant that holds it.
type Entry struct {
	Name string
	Path string
	// Template is how the script builds Path, if that is known.
	Template string
	Seed     bool
	Huge     bool // too big to copy or hash
}

// An Expectation is a file that a constant's destination must be or hold.
type Expectation struct {
	Name   string
	Suffix string // a glob under the destination, or empty
	Filled bool
}

// A DryRun is how to ask the script to change nothing.
type DryRun struct {
	Flag string
	Last bool // it goes after the other arguments
	// Trusted says that the flag may send a leg to the original.
	Trusted bool
	// OnCopy keeps the drafted leg off the original even so.
	OnCopy  bool
	Compare bool
}

// The names of the drafted legs.
const (
	DryLeg     = "a dry run works"
	RealLeg    = "a real run works"
	CompareLeg = "the copy behaves as the original"
)

// New starts a draft of a manifest in dir, whose legs start in workDir.
func New(script *Script, dir, workDir string, args []string) *Draft {
	d := &Draft{Script: script, Dir: dir, WorkDir: workDir, Args: slices.Clone(args), resolved: map[string]string{}}
	for _, helper := range script.Foreign {
		d.Note("%s is loaded from outside the script's tree, so it is neither rewritten nor fingerprinted", helper)
	}
	for _, flag := range sureFlags {
		if i := slices.Index(d.Args, flag); i >= 0 && !slices.Contains(d.Args[:i], "--") {
			d.Args = slices.Delete(d.Args, i, i+1)
			d.options = append(d.options, flag)
			d.Note("%s was taken out of the real leg's arguments", flag)
		}
	}
	d.resolveConstants()
	d.chooseVariables()
	d.chooseStubs()
	return d
}

// Note records, once, something that the reader must know.
func (d *Draft) Note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(d.Notes, note) {
		d.Notes = append(d.Notes, note)
	}
}

// Guarded lists the live paths that the draft protects.
func (d *Draft) Guarded() (paths []string) {
	for _, e := range slices.Concat(d.Rewrite, d.Protect) {
		paths = append(paths, e.Path)
	}
	return paths
}

// Argv is the command that runs the script itself, with a dry-run flag if dry is not nil.
func (d *Draft) Argv(dry *DryRun) []string { return d.command(d.Path, d.Args, dry) }

func (d *Draft) command(subject string, args []string, dry *DryRun) []string {
	start := append(slices.Clone(d.Interpreter), subject)
	if d.Module != "" {
		start = append(slices.Clone(d.Interpreter), "-m", d.Module)
	}
	switch {
	case dry == nil:
		return slices.Concat(start, args)
	case dry.Last:
		return slices.Concat(start, args, []string{dry.Flag})
	}
	return slices.Concat(start, []string{dry.Flag}, args)
}

// Demote protects a constant's live path and no longer rewrites it.
func (d *Draft) Demote(name string) {
	if i := d.indexOf(name); i >= 0 {
		d.protect(d.Rewrite[i].Path, d.Rewrite[i].Template)
		d.Rewrite = slices.Delete(d.Rewrite, i, i+1)
	}
	d.Expect = slices.DeleteFunc(d.Expect, func(e Expectation) bool { return e.Name == name })
}

// SeedAll starts every destination as its live path is. It reports whether that changed anything.
func (d *Draft) SeedAll() (changed bool) {
	for i, e := range d.Rewrite {
		if !e.Seed && !e.Huge && exists(e.Path) {
			d.Rewrite[i].Seed, changed = true, true
		}
	}
	return changed
}

// AddScrub adds the rules that the draft does not have yet.
func (d *Draft) AddScrub(keys, patterns []string) {
	d.ScrubKeys, d.ScrubPatterns = appendNew(d.ScrubKeys, keys...), appendNew(d.ScrubPatterns, patterns...)
}

func (d *Draft) indexOf(name string) int {
	return slices.IndexFunc(d.Rewrite, func(e Entry) bool { return e.Name == name })
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// some lists the first few of items.
func some(items []string) string {
	const most = 6
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}
