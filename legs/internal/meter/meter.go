// Package meter measures what a leg uses while it runs, and how much the host has left.
//
// It polls, so it needs no rights and changes nothing on the host. A leg can pass a
// limit by as much as it takes between two readings, up to its [Limits.Ceilings] if it has a cgroup.
package meter

import "time"

// Limits bound what a leg may use. Zero means that there is no limit.
type Limits struct{ Memory, Processes, Disk int64 }

// An Excess is a limit that was passed. Its zero value is none.
type Excess struct {
	Limit         string // "memory", "processes" or "disk"
	Used, Allowed int64
	AtCeiling     bool // the kernel stopped it, and Used is as the kernel counts
}

// A Meter holds one leg against its limits.
type Meter struct {
	limits Limits
	root   string
	stored func() int64
	before int64 // what was stored as the leg began

	diskDue time.Time
}

// New takes the first reading. root is the folder that holds the leg's /proc, and
// stored measures all the files that the leg can write.
func New(limits Limits, root string, stored func() int64) *Meter {
	m := &Meter{limits: limits, root: root, stored: stored}
	if limits.Disk > 0 {
		m.before = stored()
	}
	return m
}

// Read measures a leg that has these processes. With none, it is the last reading.
func (m *Meter) Read(pids []int) Excess {
	if used := int64(len(pids)); m.limits.Processes > 0 && used > m.limits.Processes {
		return Excess{Limit: "processes", Used: used, Allowed: m.limits.Processes}
	}
	if m.limits.Memory > 0 {
		if used := memory(m.root, pids, m.limits.Memory); used > m.limits.Memory {
			return Excess{Limit: "memory", Used: used, Allowed: m.limits.Memory}
		}
	}
	if began := time.Now(); m.limits.Disk > 0 && (len(pids) == 0 || began.After(m.diskDue)) {
		if used := m.stored() - m.before + unnamed(m.root, pids); used > m.limits.Disk {
			return Excess{Limit: "disk", Used: used, Allowed: m.limits.Disk}
		}
		m.diskDue = time.Now().Add(4 * time.Since(began)) // a large tree must not crowd the other readings out
	}
	return Excess{}
}
