package meter

import (
	"fmt"
	"sync"

	"golang.org/x/sys/unix"
)

// A Reserve is the disk space and the memory that legs must leave to the host, whatever their limits.
type Reserve struct {
	floors map[string]int64 // by a path on each disk
	memory func() int64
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
	r := &Reserve{floors: map[string]int64{}, memory: sync.OnceValue(func() int64 { return floor(HostMemory()) })}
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

// CheckMemory fails if the host has less left than its reserve, which the first call sets.
func (r *Reserve) CheckMemory() error {
	if total, free := HostMemory(); total > 0 && free < r.memory() {
		return fmt.Errorf("it was stopped short of filling the host's memory, of which %d MiB were left", free>>20)
	}
	return nil
}
