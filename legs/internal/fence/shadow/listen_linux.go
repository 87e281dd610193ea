package shadow

import (
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/watch/files"
)

// The layers show only what succeeded in them, and the view has mounts where the
// host has none. So the warden listens to each call that changes a file. It notes
// what the host would have allowed, checks afterwards that the layer took it, and
// makes the renames and links that the kernel would refuse. Nothing is enforced
// here: the mounts hold without it.

// A hearing is what the listener knows of the leg that is running.
type hearing struct {
	// mu is held while a call is decided. A thread behind the fence must not make a
	// call that is listened to while it holds mu.
	mu sync.Mutex
	legState
	interrupted atomic.Bool // a signal has cut a call of the leg short
}

// A legState is the part of a hearing that starts afresh for each leg.
type legState struct {
	heard       bool
	unheard     string // why some calls of the leg may have been missed, if they may
	restricted  bool   // the leg has limited its own rights, in a way that the warden cannot ask about
	pending     []attempt
	tried       map[string]bool // watched paths that the leg would have changed on the host
	failed      map[string]fence.Write
	moves       map[fence.Move]bool
	differences []difference
	copies      []copied
	sidecars    map[string]*sidecar
	hostMounts  map[string]string // of folders in the mirror
	spent       linkBudget
}

// listen subjects all that the calling thread starts to the fence's policies.
func (w *World) listen() error {
	otherABI := func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.heard, w.unheard = true, "the leg ran a 32-bit program"
	}
	return notify.Listener{Root: w.root, Policies: w.policies(), OtherABI: otherABI, Interrupted: func() { w.interrupted.Store(true) }}.Install()
}

func (w *World) policies() []notify.Policy {
	return []notify.Policy{
		w.reach.Services.Policy(),
		{Calls: notify.FileCalls(notify.Changes...), Decide: w.locked(w.hear)},
		{Calls: notify.FileCalls(notify.Statfs), Decide: w.hostSpace},
		{Calls: notify.Named("io_uring_setup", "landlock_restrict_self", "bind"), Decide: w.locked(w.hearOther)},
		w.keyrings(), w.privileges(), w.lockChanges(),
		w.diversion(), w.connections(), w.signals(), w.processLookups(),
	}
}

func (w *World) locked(decide func(*notify.Call) notify.Answer) func(*notify.Call) notify.Answer {
	return func(call *notify.Call) notify.Answer {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.heard = true
		return decide(call)
	}
}

// hearOther notes the calls that let a leg change files in ways that [World.hear] misses.
func (w *World) hearOther(call *notify.Call) notify.Answer {
	switch call.Name {
	case "io_uring_setup":
		w.unheard = "the leg used io_uring"
	case "landlock_restrict_self":
		w.restricted = true
	case "bind":
		var family uint16
		if _, err := call.Read(call.Args[1], bytesOf(&family)); err != nil || family == unix.AF_UNIX {
			for _, l := range w.layers {
				l.readWhole = true // the socket's file may be in any of them
			}
		}
	}
	return notify.Continue
}

// hear decides a call that changes a file.
func (w *World) hear(call *notify.Call) notify.Answer {
	c, err := call.File()
	w.verify(call.PID, c)
	if errors.Is(err, notify.ErrUnreadable) {
		w.unheard = "a process of the leg hid its system calls"
		if c.Op == notify.Rename || c.Op == notify.Link {
			w.differ(unreadableMove, "")
		}
		return notify.Continue
	}
	if c.Op == 0 {
		return notify.Continue
	}
	w.BeforeWrite(func() bool { return c.MayStore() && w.inMemory(c.Path.Name) })
	if w.catchUp(call, c) {
		c, err = call.File()
	}
	r := &request{FileCall: c, call: call}
	switch {
	case c.Op == notify.Rename || c.Op == notify.Link:
		return w.move(r, err)
	case err != nil:
		return notify.Continue
	}
	if answer := w.beyondRights(r); answer != notify.Continue {
		return answer
	}
	if w.changingBeneath(r); c.Path.Handle != "" || special(c.Path.Name) || files.Within(c.Path.Name, w.plan.Home) {
		return notify.Continue
	}
	return w.change(r)
}

// change decides a call on one path outside the sandbox.
func (w *World) change(r *request) notify.Answer {
	if !r.changes() || !w.prepareRequest(r) {
		return notify.Continue
	}
	if errno := w.hostRefuses(r); errno == unix.EPERM && w.ownsOnlyInView(r.to) || errno == 0 && r.isLocked() {
		return notify.Fail(unix.EPERM)
	} else if errno != 0 {
		return notify.Continue
	}
	if r.removes() && r.to.mountPoint {
		w.fail(r.write(), mountPoint)
	} else if !r.to.real && !w.isSQLiteReading(r) {
		w.keepLinked(r.to, r.Op)
		if l := r.to.layer; r.Op == notify.Open && r.Flags&unix.O_TRUNC == 0 && r.to.Exists() && l != nil && w.plan.RealRoot && l.lacksBytes(r.to.Name) {
			_ = copyUp(r.to) // the kernel would move the file's mtime; if this fails, so will the call
		}
		w.expect(r, r.to, r.write())
	}
	return notify.Continue
}

// catchUp reports whether a file that someone created during the run has just been
// brought into the view. An overlay goes on saying that a name is missing once it has said so.
func (w *World) catchUp(call *notify.Call, c notify.FileCall) (changed bool) {
	for _, p := range []notify.Path{c.Path, c.From} {
		if p.Name == "" || p.Exists() || files.Within(p.Name, w.plan.Home) {
			continue
		}
		l := w.layerAt(p.Name)
		if l == nil || !l.appeared(l.relative(p.Name)) {
			continue
		}
		call.CloseFolders()
		w.refresh(l)
		if _, err := files.Lstat(w.root + p.Name); err == nil {
			changed = true
		} else if c.Op == notify.Unlink || c.Op == notify.Rmdir {
			w.try(p.Name)
		}
	}
	return changed
}

// refresh makes an overlay forget the names that no process is using.
func (w *World) refresh(l *layer) {
	top, err := unix.Open(w.root+l.at, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(top)
	if id, _, err := mountOf(top, ""); err != nil || id != l.mount {
		return // something else is mounted there
	}
	if config, err := unix.Fspick(top, "", unix.FSPICK_EMPTY_PATH|unix.FSPICK_CLOEXEC); err == nil {
		_ = unix.FsconfigReconfigure(config) // the caller looks whether it helped
		_ = unix.Close(config)
	}
}
