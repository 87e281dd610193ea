package legs

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/fence/registry"
	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/stub"
	"github.com/legate-ci/legate/watch/files"
)

// A Fence is how the kernel keeps a leg's writes off the real files. Code that
// depends on what a fence does asks for its [Fence.Traits].
type Fence string

// The fences, strongest first.
const (
	// Shadow sends writes to a throwaway layer, and lists them.
	Shadow Fence = "shadow"
	// Seccomp denies writes, signals and connections, and lists them. It works in a container.
	Seccomp Fence = "seccomp"
	// Landlock denies writes, but not changes of mode, owner and times.
	Landlock Fence = "landlock"
	// None holds nothing.
	None Fence = "none"
)

// Fences lists the fences, strongest first. The last holds nothing.
func Fences() (all []Fence) {
	for _, f := range registry.All() {
		all = append(all, Fence(f.Name()))
	}
	return all
}

// FenceNames is [Fences] as plain strings.
func FenceNames() (names []string) {
	for _, f := range registry.All() {
		names = append(names, f.Name())
	}
	return names
}

// impl is the fence's implementation. A name that is unknown holds nothing.
func (f Fence) impl() fence.Fence {
	impl, _ := registry.Named(string(f))
	return impl
}

// Traits say what a fence holds and sees. The zero value promises nothing.
type Traits struct {
	// HoldsContent: a leg cannot create, write or remove a protected file.
	HoldsContent bool
	// HoldsMetadata: nor can it change one's mode, owner or times.
	HoldsMetadata bool
	// HoldsNetwork: only what [Leg.Network] and [Config.Sockets] allow is reached.
	HoldsNetwork bool
	// SeesWrites: [Result.Writes] lists what a leg wrote, or tried to.
	SeesWrites bool
	// HasLayer: writes succeed, in a throwaway layer that [Runner.Files] shows.
	HasLayer bool
	// InPlace: [Config.Copies] and stubs stand at the paths of the files that they replace.
	InPlace bool
	// HoldsCommands: the real command behind a stub does not run, by whatever path it is called.
	HoldsCommands bool
	// OwnNetwork: legs have a loopback of their own, and a [Runner.Gateway] can be had.
	OwnNetwork bool
	// Notes tell people what the fence never does. [Runner.Gaps] adds what is particular to a host.
	Notes []string
	// Cure tells people how to get the fence where it does not work.
	Cure string
}

// Traits says what the fence holds and sees.
func (f Fence) Traits() Traits { return Traits(f.impl().Traits()) }

// Hints says how the fence may have caused a leg to fail, given what it printed on standard error.
func (f Fence) Hints(leg Leg, stderr string) []string {
	return f.impl().Hints(fence.View{Network: leg.Network}, stderr)
}

// Probe finds out whether the fence works here; if not, the error is a [*FenceError].
// A fence that only its building can prove calls open, which should [Open] a runner with it.
func (f Fence) Probe(scratch *Scratch, open func() error) error {
	switch conclusive, err := f.impl().Probe(scratch.dir); {
	case err != nil:
		return &FenceError{f, err}
	case !conclusive:
		return open()
	}
	return nil
}

// ProbeLandlock is [Fence.Probe] for [Landlock], which needs no runner.
func ProbeLandlock(scratch *Scratch) error { return Landlock.Probe(scratch, nil) }

// A FenceError says that a fence was tried and does not work here.
type FenceError struct {
	Fence Fence
	Err   error
}

func (e *FenceError) Error() string {
	return fmt.Sprintf("%s is not to be had here: %v", e.Fence, e.Err)
}

func (e *FenceError) Unwrap() error { return e.Err }

// Cure says how to get the fence.
func (e *FenceError) Cure() string { return e.Fence.Traits().Cure }

// spec tells the fence what to hold, in paths that are free of links.
func (r *Runner) spec() (fence.Spec, error) {
	c := r.config
	spec := fence.Spec{Scratch: c.Scratch.dir, Home: r.home, Private: r.fenceDir(), Anchors: slices.Clone(c.Protected.Roots())}
	spec.Protected, spec.Ports, spec.Services = c.Protected.Paths(), c.Ports, c.Services
	spec.Roots, spec.Mirror, spec.TempDir = slices.Clone(spec.Anchors), c.Mirror, c.TempDir
	spec.Watched = slices.Clone(spec.Roots)
	for _, path := range c.Anchors {
		spec.Watched = append(spec.Watched, files.Resolve(path))
	}
	for _, root := range spec.Anchors {
		if _, covered := c.Protected.Covers(root); c.Survey && covered { // a glob's folder is not
			spec.Survey = append(spec.Survey, root)
		}
	}
	for _, path := range append([]string{c.Dir, c.Subject.Original, os.Getenv("HOME")}, c.Anchors...) {
		if filepath.IsAbs(path) {
			spec.Anchors = append(spec.Anchors, files.Resolve(path))
		}
	}
	for _, path := range c.Writable {
		spec.Writable = append(spec.Writable, files.Resolve(path))
	}
	if !r.traits.HasLayer {
		spec.State, spec.Disposable, spec.OpenNetwork = c.State, c.Disposable, c.OpenNetwork
	}
	if r.traits.HoldsCommands {
		path, _ := proc.Getenv(c.startingEnv(), "PATH")
		spec.Stubs = stubCovers(&r.stubs, stub.Names(r.stubs.Common), path)
		r.covers = spec.Stubs
	}
	if r.traits.InPlace {
		for original, copied := range c.Copies {
			spec.Copies = append(spec.Copies, fence.Cover{At: files.Resolve(original), From: copied})
		}
	}
	for _, path := range c.Sockets {
		info, err := os.Stat(path)
		if err != nil || !r.traits.HoldsNetwork {
			continue // one that is missing is as absent for a leg as for anyone
		}
		if info.Mode().Type() != fs.ModeSocket {
			return spec, fmt.Errorf("%s is listed under sockets, but is not a socket", path)
		}
		spec.Sockets = append(spec.Sockets, files.Resolve(path))
	}
	spec.ReadsProc = c.ReadsProc
	return spec, r.shortcut(&spec)
}

// view says how a leg is to see the world, as far as the fence has a choice.
func (r *Runner) view(leg Leg, route Route) fence.View {
	return fence.View{
		Copy:    r.traits.InPlace && route != Original && len(r.config.Copies) > 0,
		Network: r.traits.HoldsNetwork && leg.Network,
	}
}
