// Package shadow gives legs a copy-on-write view of the whole file system.
//
// legate creates a process with [Start]. That process calls [World.Build], has
// each thread that starts legs [World.Enter] the view and [World.Confine] itself,
// and asks [World.Changes] what a leg wrote. Its other threads keep the real view,
// which is what the layers are compared with.
//
// Only the paths in [Plan.Real] can be changed for real. A leg can still read
// all that its user can, and ask for anything through a socket it is given.
package shadow

// A Plan says what the view holds. Its paths are absolute and free of links.
type Plan struct {
	Dir     string   // an empty scratch folder for the layers
	Hide    string   // the folder above Dir and Room: only Room shows in it
	Room    string   // holds the sandbox, and is real
	Real    []string // other paths that are real
	Sockets []string // the host's sockets that stay reachable
	Mask    []string // sockets and FIFOs under Real that do not
	Anchors []string // paths where writes must reach a layer, whoever owns the folders above
	Stubs   []Cover  // shown in every view
	Copies  []Cover  // shown in the view for the copy

	Rights
}

// Rights are what [Start] could get for the process that builds the view.
type Rights struct {
	Keep   uint64   // the capabilities that legs keep
	Clones []string // the mounts that the clones stand for
	AllIDs bool     // every user and group is mapped
}

// A Cover shows the file From, read-only, in place of the file At.
type Cover struct{ At, From string }

// A View is one of the ways that a leg can see the world.
type View struct {
	Copy    bool // with Plan.Copies in place
	Network bool // with the host's network, not only loopback
}

// Gaps are the limits of one view.
type Gaps struct {
	// Blind are places where a write fails and leaves no trace in a layer. The
	// file is as safe there as anywhere, but the attempt is not seen.
	Blind []string
	// Porous are folders that could take no layer. They are read-only, which
	// does not shut a FIFO, nor a socket that the kernel did not list.
	Porous []string
	// OwnFilesOnly says that the layers cannot copy other users' files and folders.
	OwnFilesOnly bool
	// Deaf says why no [Move] is noted, if none is.
	Deaf string
}

// A Move is a name that a leg tried to change by a rename or a link, whether or not it could.
type Move struct {
	Path string
	Away bool // it was the old name
}

// A Change is what a leg did to one path.
type Change struct {
	Path string
	Kind string
	Dir  bool
}

// The kinds of change.
const (
	Created  = "created"
	Modified = "modified"
	Deleted  = "deleted"
	Metadata = "metadata"
	// Touched is a write that left no difference: a file opened for writing,
	// or a folder in which something came and went.
	Touched = "touched"
)
