package legs

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/legate-ci/legate/legs/internal/landlock"
	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/shadow"
	"github.com/legate-ci/legate/legs/internal/warden"
	"github.com/legate-ci/legate/watch"
)

// A Fence is how the kernel keeps a leg's writes off the real files.
type Fence string

// The fences, strongest first.
const (
	// Shadow sends writes to a throwaway layer, and lists them.
	Shadow Fence = "shadow"
	// Landlock denies writes, but not changes of mode, owner and times.
	Landlock Fence = "landlock"
	// None holds nothing.
	None Fence = "none"
)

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
func (e *FenceError) Cure() string {
	if e.Fence == Landlock {
		return "landlock needs Linux 6.2 or later, with landlock in the lsm= boot parameter and its system calls allowed; gVisor has none"
	}
	return "shadow needs Linux 5.12 or later, and user namespaces that may mount. " +
		"On Ubuntu: sysctl -w kernel.apparmor_restrict_unprivileged_userns=0. " +
		"In Docker: --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined. " +
		"Inside another sandbox it may not be had at all"
}

// ProbeLandlock tries the fence on a thread of its own, with a write to the
// scratch folder. Its error is a [*FenceError]. [Shadow] is probed by [Open].
func ProbeLandlock(scratch *Scratch) error {
	if err := landlock.Probe(scratch.dir); err != nil {
		return &FenceError{Landlock, err}
	}
	return nil
}

// setup describes the fence to its warden.
func (r *Runner) setup() (warden.Setup, error) {
	c := r.config
	setup := warden.Setup{Scratch: c.Scratch.dir, Keep: c.Scratch.keep}
	var writable []string
	for _, path := range c.Writable {
		writable = append(writable, watch.Resolve(path))
	}
	switch c.Fence {
	case None:
	case Landlock:
		setup.Landlock = append(writable, r.room)
	case Shadow:
		path, _ := proc.Getenv(c.startingEnv(), "PATH")
		roots := c.Protected.Roots()
		for _, root := range roots {
			if _, covered := c.Protected.Covers(root); c.Survey && covered { // a glob's folder is not
				setup.Watched = append(setup.Watched, root)
			}
		}
		setup.Shadow = &shadow.Plan{
			Dir: r.room + ".fence", Hide: c.Scratch.dir, Room: r.room, Real: writable,
			Mask: doors(writable), Stubs: r.stubs.covers(path),
		}
		return setup, r.completePlan(setup.Shadow, roots)
	default:
		return setup, fmt.Errorf("there is no fence named %q", c.Fence)
	}
	return setup, nil
}

func (r *Runner) completePlan(plan *shadow.Plan, protected []string) error {
	c := r.config
	plan.Anchors = protected
	for _, path := range append([]string{c.Dir, c.Subject.Original, os.Getenv("HOME")}, c.Anchors...) {
		if filepath.IsAbs(path) {
			plan.Anchors = append(slices.Clip(plan.Anchors), watch.Resolve(path))
		}
	}
	for _, path := range c.Sockets {
		info, err := os.Stat(path)
		if err != nil {
			continue // it is as absent for a leg as for anyone
		}
		if info.Mode().Type() != fs.ModeSocket {
			return fmt.Errorf("%s is listed under sockets, but is not a socket", path)
		}
		plan.Sockets = append(plan.Sockets, watch.Resolve(path))
	}
	for original, copied := range c.Copies {
		plan.Copies = append(plan.Copies, shadow.Cover{At: watch.Resolve(original), From: copied})
	}
	return os.Mkdir(plan.Dir, 0o700)
}

// doors lists the sockets and FIFOs in really writable folders. Whoever has
// the other end could write on a leg's behalf.
func doors(writable []string) (found []string) {
	for _, root := range writable {
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type()&(fs.ModeSocket|fs.ModeNamedPipe) != 0 {
				found = append(found, path)
			}
			return nil
		})
	}
	return found
}
