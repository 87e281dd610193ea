package proc

import (
	"errors"
	"maps"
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

// leftSome reports whether anything lives that the command, which has ended, started.
func (c *child) leftSome() bool {
	if c.Reaper && adoptsOrphans {
		return c.reap()
	}
	return syscall.Kill(-c.pid, 0) == nil
}

// killAll ends the command and all that it started. It names each process
// once, and leaves the command's own out.
func (c *child) killAll() (killed []string, survivors int) {
	if c.Reaper && adoptsOrphans && c.reaped && !c.reap() {
		return nil, 0
	}
	seen := map[int]string{}
	giveUp := time.Now().Add(killPatience)
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, reapEvery) {
		var family []relative
		if c.Reaper {
			family = descendants()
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
		if !c.reap() {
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
