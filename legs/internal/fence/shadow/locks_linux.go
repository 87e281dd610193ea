package shadow

import (
	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/notify"
)

// The flags that chattr calls i and a lock a file against root too. They have the same numbers in statx and in the ioctl.
const (
	immutable, appendOnly = unix.STATX_ATTR_IMMUTABLE, unix.STATX_ATTR_APPEND
	locks                 = immutable | appendOnly
)

// isLocked reports whether those flags forbid a call. The overlay may copy the file up before it finds that out.
func (r *request) isLocked() bool {
	allowed := uint64(0)
	if r.Op == notify.Open && r.Flags&(unix.O_APPEND|unix.O_TRUNC) == unix.O_APPEND || r.Op == notify.Utime && r.Address == 0 {
		allowed = appendOnly
	}
	locked := func(s *spot) bool { return s != nil && s.locks&^allowed != 0 }
	return locked(r.to) || locked(r.from)
}

// lockChanges is the policy that notes root's setting or clearing one of those flags, which no leg may.
func (w *World) lockChanges() notify.Policy {
	calls := []notify.Match{{Name: "ioctl", Arg: 1, Equals: unix.FS_IOC_SETFLAGS}}
	return notify.Policy{Calls: calls, Decide: w.locked(func(call *notify.Call) notify.Answer {
		var wanted uint32
		if _, err := call.Read(call.Args[2], bytesOf(&wanted)); err != nil || !w.plan.RealRoot || !w.isRoot(call) {
			return notify.Continue
		}
		p, err := call.Resolve(int32(call.Args[0]), "", false)
		if err != nil {
			return notify.Continue
		}
		if _, attributes, _ := mountOf(unix.AT_FDCWD, w.root+p.Name); uint64(wanted)&locks != attributes&locks {
			w.try(p.Name)
			w.differ(beyondRoot, p.Name)
		}
		return notify.Continue
	})}
}
