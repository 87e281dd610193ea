// Package fence says what a fence is: a way to have the kernel keep legs off the
// real files. Each fence is a folder below this one, and a line in package registry.
//
// A fence has two sides. [Fence] is asked in legate's own process. [Enforcer]
// runs in the warden, the second process that starts the legs.
package fence

import (
	"syscall"

	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/watch"
)

// A Fence is legate's side of a fence.
type Fence interface {
	Name() string
	Traits() Traits
	// Hints says how the fence may have made a leg fail, given its standard error.
	Hints(view View, stderr string) []string
	// Probe tries the fence in this process, and may write in the folder scratch.
	// It returns false if nothing short of building the fence can tell.
	Probe(scratch string) (conclusive bool, err error)
	// Launch starts the warden in the way that this fence needs it started.
	Launch(Launcher) (Handover, error)
	// Enforcer returns the other side. It is called in the warden.
	Enforcer() Enforcer
}

// An Enforcer is the warden's side of a fence.
//
// Namespaces, Landlock and seccomp all belong to a thread, and a child inherits
// them from the thread that starts it. So the warden keeps one locked thread for
// each [View], and takes it through Isolate, Enter and Confine, in that order.
type Enforcer interface {
	// Isolate takes the calling thread off the host's network. It is skipped for a
	// view with the network. Being slow, it may be called before Configure.
	Isolate() error
	// Configure says what to hold. It must not take long.
	Configure(Spec, Handover) error
	// Build makes what all views share, on a thread outside the fence. The first
	// thread calls Enter meanwhile, and must wait there for what it needs.
	Build() error
	// Enter puts the calling thread behind the fence. An error from the first
	// thread means that the fence does not work here.
	Enter() error
	// Confine finishes the calling thread's view, before it starts its first leg.
	Confine(View) error
	// Describe is called once the fence is built and entered. If legs see other
	// files than the host does, root is a descriptor of their top folder, else -1.
	Describe() (root int, gaps []Gap)
	// Collect returns what the leg that has just ended did. It is called behind the
	// fence; outside runs a function on a thread that is not.
	Collect(outside func(func() error) error) (Seen, error)
	// Release is called as the warden ends. If legate was killed, it must also undo
	// whatever would keep the warden from removing the scratch folder.
	Release(killed bool) error
}

// An Overhearer is an [Enforcer] that is told what no system call of a leg shows it.
type Overhearer interface {
	// Starting is called behind the fence, before a leg's command starts. outside is as for Collect.
	Starting(cmd proc.Command, outside func(func() error) error)
	// Overhear is shown what legs print, in which some programs complain of the fence.
	Overhear(output []byte)
}

// Traits say what a fence holds and sees. Package legs documents each field.
type Traits struct {
	HoldsContent, HoldsMetadata, HoldsNetwork bool
	SeesWrites                                bool
	HasLayer, InPlace                         bool
	HoldsCommands                             bool
	OwnNetwork                                bool
	Notes                                     []string
	Cure                                      string
}

// A Launcher creates the warden's process.
type Launcher interface {
	Start(*syscall.SysProcAttr) (pid int, err error)
	// Close ends the process, so that Start can be tried in another way.
	Close()
}

// A Handover is what [Fence.Launch] passes to [Enforcer.Configure].
type Handover struct {
	Data  []byte
	Files []int // descriptors, which are closed in legate once they are sent
	// Services is added by the warden, if the spec has any. A fence with a listener puts their policy first.
	Services *Services
}

// A Spec says what a fence is to hold. Its paths are absolute and free of links.
type Spec struct {
	Scratch     string       // the run's folder
	Home        string       // the folder in it that holds this runner's sandbox; legs really write it
	Private     string       // a name in Scratch at which the fence may make a folder for itself
	Writable    []string     // other paths that legs really write
	Sockets     []string     // the host's sockets that legs may reach
	Anchors     []string     // paths that legs are expected to write
	Survey      []string     // protected paths in which to look for gaps
	Protected   []watch.Path // as declared; [watch.NewSet] knows them by any spelling
	Stubs       []Cover      // in place in every view
	State       watch.Extent // with no layer, legs really write this, and that is listed
	Ports       []int        // legate's own on loopback, which legs may reach
	Services    bool         // commands may go on beside the legs
	Disposable  bool         // with no layer, writes to what is not protected really happen
	OpenNetwork bool         // every server and socket may be reached
	Copies      []Cover      // in place in a view with Copy
	Bundles     []Cover      // the host's lists of authorities, with that of the routes added
	Shortcut    Cover        // with a layer, a link that is to stand in it
	ReadsProc   bool         // legs may look for the host's processes under /proc
	Gateway     bool         // a [Router] is to make its gateway

	Roots   []string // where the protected paths really are
	Watched []string // those, and the other paths at which even a write that leaves nothing is listed
	Mirror  string   // the folder in Home below which each path stands for the host's of the same name
	TempDir string   // the legs' temporary folder, which stands for the host's
}

// A Cover shows the file From, read-only, in place of the file At.
type Cover struct{ At, From string }

// A View is one of the ways in which a leg can see the world.
type View struct {
	Copy    bool   // with Spec.Copies in place
	Network bool   // with the host's network
	Stubs   string // those of this view alone, packed so that views can be compared; see [View.OwnStubs]
}

// A Gap tells people where a fence falls short on this host.
type Gap struct {
	Note string
	// OnlyListing says that nothing suffers but the list of a leg's writes.
	OnlyListing bool
}

// Seen is what a fence saw one leg do.
type Seen struct {
	Writes []Write
	Moves  []Move
	Full   bool // a layer ran out of room

	Effects        []Effect
	EffectsOmitted int
	Differences    []Difference
}

// A Write is what a leg did to one path.
type Write struct {
	Path    string
	Change  string
	Dir     bool
	Blocked bool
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

// A Move is a name that a leg tried to change by a rename or a link, whether or not it could.
type Move struct {
	Path string
	Away bool // it was the old name
}
