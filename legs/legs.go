// Package legs is the chokepoint: every process that legate starts, starts here.
//
// A [Runner] holds one sandbox and one fence. [Runner.Run] applies the three
// [Rules] to a [Leg] itself, so no caller can go round them:
//
//  1. A leg whose arguments name a protected path, or carry a refused flag, is refused.
//  2. A leg that passes a dry-run flag to the subject runs the original.
//  3. Any other leg that names the subject, and every import, runs the copy.
//
// The rules read arguments only. What a leg works out at run time is for the
// fence to hold, and for the caller's watch to find.
//
// Legs are started by a second process, which is the calling program run again
// under another name. This package's initialisation takes that process over,
// so the program's main never runs in it.
package legs

import (
	"io"
	"syscall"
	"time"
)

// A Leg is one command. It has exactly one of Argv, Shell and Import.
type Leg struct {
	Argv   []string
	Shell  string  // text for sh -e
	Import *string // code to run once the copy is loaded; it may be empty

	// Vars are NAME=value pairs that Shell sees and does not export.
	Vars []string
	// Env holds NAME=value pairs, on top of what [Rules.Inherited] holds.
	Env []string
	// Dir is absolute. The default is [Rules.Dir].
	Dir   string
	Stdin string
	// Timeout ends the leg and its children. The default is two minutes.
	Timeout time.Duration
	// Linger is how long, within the timeout, the processes that the leg leaves behind
	// get to finish. What they print and write is the leg's.
	Linger time.Duration
	// Network gives the leg the host's network, under a fence that would hold it.
	Network bool
	// Routing, if set, leads its HTTP requests to the caller.
	Routing *Routing
	// Stubs are this leg's alone. They replace those of [Rules.Stubs] that have their names.
	Stubs []Stub
	// Inputs has a writer for each stub whose input is wanted. That stub reads even
	// what it shares with its caller.
	Inputs map[string]io.Writer
	// User, if set, is who the leg runs as.
	User *User
	// Limits stop the leg. [Result.Exceeded] then says which did.
	Limits Limits
	// NeverOriginal sends even a dry run to the copy.
	NeverOriginal bool
}

const defaultTimeout = 2 * time.Minute

// MaxOutput is how many bytes a leg may print on each stream.
const MaxOutput = 256 << 20

// A Route says what a leg runs.
type Route string

// The routes.
const (
	Original Route = "original"
	Copy     Route = "copy"
	Tool     Route = "tool" // it does not name the subject
)

// A Launch is a leg that the rules have let through.
type Launch struct {
	Route Route
	Argv  []string // as it is run
}

// A Result is how a leg ended.
type Result struct {
	Launch
	Exit     int // -1 after a signal
	Signal   syscall.Signal
	TimedOut bool
	Duration time.Duration
	Exceeded Excess
	// Services is what the runner's services did meanwhile.
	Services Services
	// Killed counts the processes that the leg left behind, and KilledNames names each, in order.
	Killed      int
	KilledNames []string
	// Writes lists, if the fence sees writes, what the leg wrote outside the sandbox.
	Writes []Write
	// Moves lists, under [Shadow], the names outside the sandbox that it tried to
	// change by a rename or a link. Across layers these fail, and write nothing.
	Moves []Move
	// Effects lists what else the fence saw it do to the host, or try to. The list
	// is bounded, and EffectsOmitted counts the occurrences that are not in it.
	Effects        []Effect
	EffectsOmitted int
	// Differences lists where the fence could not do what the host would have done.
	Differences []Difference
	// Calls holds, for each stub that was called, a line of arguments per call.
	Calls map[string][]byte
	// Unmatched names the stubs that had no rule for a call.
	Unmatched []string
}

// An Effect is something other than a write that a leg did to the host, or tried to.
type Effect struct {
	// Kind is "command", "request", "signal", "socket" or "connection".
	Kind, Target string
	Blocked      bool
	Count        int
}

// A Difference is a place where the fence could not do what the host would have done.
type Difference struct {
	Path, Message string // Path may be empty
	// MayHideWrite says that a write to a protected path may have gone unseen
	// because of it. The run must then not pass.
	MayHideWrite bool
}

// A Write is a change that a leg made outside its sandbox, or tried to.
type Write struct {
	Path string
	// Change is "created", "modified", "deleted", "metadata" or [Touched].
	Change string
	Dir    bool
	// Blocked says that the call failed, and the leg did not see its change made.
	Blocked bool
}

// A Move is one end of a rename, or the new name of a link.
type Move struct {
	Path string
	Away bool // it was the old name
}

// Touched is a write that left no difference: a file opened for writing, or a
// folder in which something came and went.
const Touched = "touched"
