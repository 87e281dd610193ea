package legs

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/legate-ci/legate/legs/internal/cgroup"
	"github.com/legate-ci/legate/legs/internal/meter"
)

// Limits bound what a leg may use: bytes of memory, processes at one time, and bytes
// that it adds to the disk. Zero means that there is no limit.
type Limits struct{ Memory, Processes, Disk int64 }

// An Excess is the limit at which a leg was stopped. Its zero value is none.
type Excess struct {
	Limit         string // "memory", "processes" or "disk"
	Used, Allowed int64
	// AtCeiling says that the leg's cgroup stopped it. Used is then that ceiling, which
	// counts more than the limit does: threads, and all that the kernel holds for the leg.
	AtCeiling bool
}

// Unheld names those of the limits that a leg could pass unnoticed behind a fence.
func (l Limits) Unheld(fence Traits) (names []string) {
	if l.Memory > 0 && !meter.SeesProcesses {
		names = append(names, "memory")
	}
	if l.Processes > 0 && !meter.SeesProcesses {
		names = append(names, "processes")
	}
	if l.Disk > 0 && !fence.HoldsContent { // it may write anywhere
		names = append(names, "disk")
	}
	return names
}

// CgroupLimits names the limits for which a leg would get a cgroup here, as a hard ceiling. All limits are polled too.
func CgroupLimits() (names []string) {
	site, release := cgroup.Claim()
	defer release()
	works := func(l meter.Limits) bool {
		group := site.New(l.Ceilings())
		if group == nil {
			return false
		}
		admits := group.Admits()
		return group.Remove() == nil && admits
	}
	if works(meter.Limits{Memory: 1}) {
		names = append(names, "memory")
	}
	if works(meter.Limits{Processes: 1}) {
		names = append(names, "processes")
	}
	return names
}

// A claim is a runner's hold on the place where cgroups are made.
type claim struct {
	site    cgroup.Site
	release func()
}

// siteFor says where a leg's cgroup can be made. Nothing is looked at until a leg has a use for one.
func (c *claim) siteFor(l Limits) cgroup.Site {
	if c.release == nil && (l.Memory > 0 || l.Processes > 0) {
		c.site, c.release = cgroup.Claim()
	}
	return c.site
}

func (c *claim) close() {
	if c.release != nil {
		c.release()
		*c = claim{}
	}
}

// ErrHostFull means that a leg was stopped because the host was running out of disk space or memory.
var ErrHostFull = errors.New("the host is running out of room")

// newReserve sets room aside on each disk that legs can fill.
func (r *Runner) newReserve() *meter.Reserve {
	paths := append([]string{filepath.Dir(r.config.Scratch.dir)}, r.config.Writable...)
	if !r.traits.HasLayer {
		for _, state := range r.config.State.Paths {
			paths = append(paths, filepath.Dir(state.Path))
		}
	}
	return meter.NewReserve(paths...)
}

// keepReserve returns a context that ends if the host runs short. Calling last ends
// the watch, and says whether it has. A short leg costs one statfs.
func (r *Runner) keepReserve(ctx context.Context) (watched context.Context, last func() error) {
	const every = 20 * time.Millisecond
	watched, cancel := context.WithCancelCause(ctx)
	short := func(err error) {
		if err != nil {
			cancel(fmt.Errorf("%w: %w", ErrHostFull, err))
		}
	}
	timer := time.AfterFunc(every, func() {
		for ; watched.Err() == nil; time.Sleep(every) {
			short(errors.Join(r.reserve.CheckDisks(), r.reserve.CheckMemory()))
		}
	})
	return watched, func() error {
		timer.Stop()
		short(r.reserve.CheckDisks())
		if cancel(nil); errors.Is(context.Cause(watched), ErrHostFull) {
			return context.Cause(watched)
		}
		return nil
	}
}
