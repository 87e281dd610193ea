package proc

import (
	"errors"
	"maps"
	"os"
	"slices"
	"syscall"
	"time"
)

// killPatience bounds the wait for a process that SIGKILL does not end: one
// that became another user, or is stuck in the kernel.
const killPatience = 10 * time.Second

// reap collects the dead without waiting, and reports whether any child lives.
func (c *child) reap() (living bool) {
	target := c.pid
	if c.Reaper {
		target = -1
	}
	for c.Reaper || !c.reaped {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(target, &status, syscall.WNOHANG, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return false
		case pid == 0:
			return true
		case pid == c.pid:
			c.status, c.reaped = status, true
		}
	}
	return false
}

// reapOwn is reap, but takes no spared child for a living one.
func (c *child) reapOwn() (living bool) {
	if living = c.reap(); !living || !c.reaped || len(c.Spared) == 0 {
		return living
	}
	// One listing can miss a process that forks and exits while it is made.
	for range 2 {
		if len(descendants(os.Getpid(), c.Spared)) > 0 {
			return true
		}
	}
	return false
}

// terminate asks the command's processes to end, and moves their bytes until they have, or until the deadline.
func (c *child) terminate(deadline time.Time) {
	c.fds[slotStop].Fd = -1
	c.close(slotExit)
	askedGroup, asked := !c.reaped, map[int]bool{}
	if askedGroup {
		_ = syscall.Kill(-c.pid, syscall.SIGTERM)
	}
	// A process outside the group is its parent's to end, and is asked once that has died.
	for c.reap() && time.Now().Before(deadline) {
		for _, p := range descendants(os.Getpid(), c.Spared) {
			if group, _ := syscall.Getpgid(p.pid); p.ours && !asked[p.pid] && (!askedGroup || group != c.pid) {
				asked[p.pid] = true
				_ = syscall.Kill(p.pid, syscall.SIGTERM)
			}
		}
		c.pump(5 * time.Millisecond)
	}
}

// KillChildren ends all that descends from this process, which must be a reaper, and counts what would not die.
func KillChildren() (survivors int) {
	if adoptsOrphans {
		_, survivors = (&child{Parent: Parent{Reaper: true}, reaped: true}).killAll()
	}
	return survivors
}

// IsChildless reports whether it is known that nothing lives below a process.
func IsChildless(pid int) bool { return adoptsOrphans && len(descendants(pid, nil)) == 0 }

// leftSome reports whether anything lives that the command, which has ended, started.
func (c *child) leftSome() bool {
	if c.Reaper && adoptsOrphans {
		return c.reapOwn()
	}
	return syscall.Kill(-c.pid, 0) == nil
}

// killAll ends the command and all that it started. It names each process
// once, and leaves the command's own out.
func (c *child) killAll() (killed []string, survivors int) {
	if c.Reaper && adoptsOrphans && c.reaped && !c.reapOwn() {
		return nil, 0
	}
	seen := map[int]string{}
	giveUp := time.Now().Add(killPatience)
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, reapEvery) {
		var family []relative
		if c.Reaper {
			family = descendants(os.Getpid(), c.Spared)
		}
		// A child's number cannot be reused before it is reaped here, so only
		// children are signalled. Theirs become ours as they die.
		for _, p := range family {
			if p.pid != c.pid {
				seen[p.pid] = p.name
			}
			if p.ours {
				_ = syscall.Kill(p.pid, syscall.SIGKILL)
			}
		}
		if !c.reaped || !c.Reaper || !adoptsOrphans {
			_ = syscall.Kill(-c.pid, syscall.SIGKILL)
		}
		if !c.reapOwn() {
			return slices.Sorted(maps.Values(seen)), 0
		}
		if time.Now().After(giveUp) {
			return slices.Sorted(maps.Values(seen)), max(len(family), 1)
		}
		time.Sleep(pause)
	}
}

// A relative is a living descendant of this process.
type relative struct {
	pid  int
	name string // as the kernel has it: at most 15 bytes, and no arguments
	ours bool   // a direct child
}
