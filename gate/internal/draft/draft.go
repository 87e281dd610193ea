// Package draft works out a first manifest for a script.
//
// [Read] surveys a script and its helpers, and [New] starts a [Draft] from that.
// [Draft.Choose] picks the paths to guard and the checks, from the source and from
// what a run wrote, and [Draft.Text] renders the result.
//
// Nothing here starts a process or writes a file. All of it is guesswork, which
// the caller tries where it can and a person then reads.
package draft

import (
	"fmt"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/draft/job"
)

// A Draft is a manifest in the making. All paths in it are absolute.
type Draft struct {
	*Script
	// Job is how legs start the script. Its Dir is always set.
	Job job.Job
	// File is the manifest, and Dir its folder.
	File, Dir string
	Args      []string

	Data                    []string
	Rewrite, State, Protect []Entry
	// Allowed lists what the real leg may write beside State.
	Allowed []string
	Stubs   []string
	Routes  []Route
	// PassEnv and Secrets name the variables that legs inherit.
	PassEnv, Secrets []string

	ScrubKeys, ScrubPatterns []string

	// Checks are the changes to files that the real leg must make, and Calls the stubs that it must call.
	Checks []Check
	Calls  []string
	Dry    *DryRun // nil if the script has no flag for one

	// Ran says that the script was run, and Succeeded that it exited 0.
	Ran, Succeeded bool
	// Passed says that this draft passed as a gate, and went red without the script's work.
	Passed bool
	// Notes say what the reader must know. If the script ran and the draft has not passed, the first says why.
	Notes []string

	writes   []Write  // of a real run
	busy     []string // paths that something else writes
	resolved map[string]string
	broad    map[string]bool
}

// An Entry is a live path, and under Rewrite the constant that holds it.
type Entry struct {
	Name string
	Path string // under State it may hold wildcards
	// Template is how the script builds Path, if that is known.
	Template string
	Huge     bool // too big to copy or hash
	Log      bool // a dry run writes it too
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
	// Logs are the logs that it writes.
	Logs []Write
}

// The names of the drafted legs.
const (
	DryLeg     = "a dry run works"
	RealLeg    = "a real run works"
	CompareLeg = "the copy behaves as the original"
)

// New starts a draft of the manifest file, whose legs give the script args.
func New(script *Script, file string, start job.Job, args []string) *Draft {
	d := &Draft{Script: script, Job: start, File: file, Dir: parent(file), Args: slices.Clone(args), resolved: map[string]string{}, broad: map[string]bool{}}
	d.Notes = slices.Clone(start.Notes)
	for _, helper := range script.Foreign {
		d.Note("%s belongs to the host, so it is read where it lies, and neither rewritten, fingerprinted nor deployed", helper)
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
	d.Notes = appendNew(d.Notes, fmt.Sprintf(format, args...))
}

// Protected lists the live paths that no leg may write or name.
func (d *Draft) Protected() []string { return pathsOf(d.Rewrite, d.Protect) }

// Loads reports whether the draft names any live path, as a manifest must.
func (d *Draft) Loads() bool { return pathsOf(d.Rewrite, d.State, d.Protect) != nil }

// Argv is the command that runs the script itself.
func (d *Draft) Argv() []string { return d.command(d.Path, d.Args, nil) }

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

// AddScrub adds the rules that the draft does not have yet.
func (d *Draft) AddScrub(keys, patterns []string) {
	d.ScrubKeys, d.ScrubPatterns = appendNew(d.ScrubKeys, keys...), appendNew(d.ScrubPatterns, patterns...)
}

func pathsOf(lists ...[]Entry) (paths []string) {
	for _, e := range slices.Concat(lists...) {
		paths = append(paths, e.Path)
	}
	return paths
}

func appendNew[T comparable](list []T, items ...T) []T {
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
