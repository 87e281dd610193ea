package meter

import (
	"math"

	"github.com/legate-ci/legate/legs/internal/cgroup"
)

// Ceilings are those of a cgroup that stops a runaway between two readings. The kernel
// counts more than the limits do, so each leaves room: for some page cache and
// the first of the kernel's own memory, and for threads.
func (l Limits) Ceilings() (c cgroup.Ceilings) {
	if 0 < l.Memory && l.Memory < vast {
		c.Memory = l.Memory + l.Memory/4 + 16<<20
	}
	if 0 < l.Processes && l.Processes < vast {
		c.Tasks = 16*l.Processes + 4096
	}
	return c
}

// vast is more than any host has, and small enough to reckon with.
const vast = math.MaxInt64 / 32

// CeilingWithFiles is the ceiling on memory for a leg that writes files which are kept
// in memory. The kernel counts those too, where legate counts them as disk. It is 0 for none.
func (m *Meter) CeilingWithFiles() int64 {
	if m.limits.Disk == 0 || m.limits.Disk >= vast {
		return 0
	}
	return m.limits.Ceilings().Memory + m.limits.Disk + max(m.before, 0) // it may replace what was there
}

// AtCeiling is the excess of a leg that has hit these ceilings.
func (l Limits) AtCeiling(hit cgroup.Ceilings) Excess {
	switch {
	case hit.Memory > 0:
		return Excess{Limit: "memory", Used: hit.Memory, Allowed: l.Memory, AtCeiling: true}
	case hit.Tasks > 0:
		return Excess{Limit: "processes", Used: hit.Tasks, Allowed: l.Processes, AtCeiling: true}
	}
	return Excess{}
}
