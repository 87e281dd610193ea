package meter

import (
	"fmt"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/cgroup"
)

// A Reserve is the disk space and the memory that legs must leave to the host, whatever their limits.
type Reserve struct {
	floors map[string]int64 // by a path on each disk
	memory func() []pool    // found on first use, which a short leg never gets to
}

// A pool is memory that legs draw on: the host's, or that of a cgroup which legate is in.
type pool struct {
	name  string
	free  func() (bytes int64, known bool)
	least int64
}

func pools() []pool {
	total, free := HostMemory()
	found := []pool{{"the host's memory", func() (int64, bool) {
		total, free := HostMemory()
		return free, total > 0
	}, floor(total, free)}}
	for _, bound := range cgroup.Bounds(total) {
		left := func() (int64, bool) { return bound.Limit - bound.Used(), true }
		free, _ := left()
		found = append(found, pool{fmt.Sprintf("the %d MiB of memory that legate's cgroup allows", bound.Limit>>20), left, floor(bound.Limit, free)})
	}
	return found
}

// floor is how little may be left: a twentieth, and no more than 1 GiB. A host that is
// short already keeps half of what it has, so that a small leg can still run there.
func floor(total, free int64) int64 { return min(total/20, 1<<30, free/2) }

func space(path string) (total, free int64) {
	var fs unix.Statfs_t
	if unix.Statfs(path, &fs) != nil {
		return 0, 0
	}
	size := int64(fs.Bsize) //nolint:unconvert // it is narrower on macOS
	return int64(fs.Blocks) * size, int64(fs.Bavail) * size
}

// NewReserve sets aside part of what is now free on the disks that hold these paths.
func NewReserve(paths ...string) *Reserve {
	r := &Reserve{floors: map[string]int64{}, memory: sync.OnceValue(pools)}
	for _, path := range paths {
		r.floors[path] = floor(space(path))
	}
	return r
}

// CheckDisks fails if a disk has less left than its reserve.
func (r *Reserve) CheckDisks() error {
	for path, least := range r.floors {
		if total, free := space(path); total > 0 && free < least {
			return fmt.Errorf("it was stopped short of filling the disk that holds %s, which had %d MiB left; make room, or set TMPDIR to a larger disk", path, free>>20)
		}
	}
	return nil
}

// CheckMemory fails if the host, or a container, has less left than its reserve, which the first call sets.
func (r *Reserve) CheckMemory() error {
	for _, pool := range r.memory() {
		if free, known := pool.free(); known && free < pool.least {
			return fmt.Errorf("it was stopped short of filling %s, of which %d MiB were left", pool.name, free>>20)
		}
	}
	return nil
}
