package proc

import (
	"errors"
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

// killAll ends the command and all that it started. It counts each process
// once, and leaves the command's own out.
func (c *child) killAll() (killed, survivors int) {
	if c.Reaper && adoptsOrphans && c.reaped && !c.reap() {
		return 0, 0
	}
	seen := map[int]bool{}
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
				seen[p.pid] = true
			}
			if p.ours {
				_ = syscall.Kill(p.pid, syscall.SIGKILL)
			}
		}
		if !c.reaped || !c.Reaper || !adoptsOrphans {
			_ = syscall.Kill(-c.pid, syscall.SIGKILL)
		}
		if !c.reap() {
			return len(seen), 0
		}
		if time.Now().After(giveUp) {
			return len(seen), max(len(family), 1)
		}
		time.Sleep(pause)
	}
}

// A relative is a living descendant of this process.
type relative struct {
	pid  int
	ours bool // a direct child
}
