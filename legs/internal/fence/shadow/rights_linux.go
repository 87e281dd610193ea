package shadow

import (
	"cmp"
	"encoding/binary"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/watch/files"
)

// beyondRights notes the calls that the host allows and a leg's namespace does not.
func (w *World) beyondRights(r *request) notify.Answer {
	if w.plan.RealRoot && needsMoreThanFiles(r) && w.isRoot(r.call) {
		w.try(r.Path.Name)
		w.differ(beyondRoot, r.Path.Name)
	}
	if r.Op == notify.Open && w.onlyHostWrites(r) {
		w.differ(kernelFile, r.Path.Name)
	}
	if w.plan.AllIDs || w.plan.Keep != 0 || !r.Path.Exists() || !namesUnmappedID(r) {
		return notify.Continue
	}
	var err error
	if r.caller, err = w.callerOf(r.call); err != nil {
		return notify.Continue
	}
	if r.Op == notify.Chown && !w.mayChown(r) {
		return notify.Fail(unix.EPERM) // not the kernel's EINVAL, which fakeroot and cp -p do not expect
	}
	if w.owns(&r.caller, r.Path.Name, r.Path.Stamp) {
		w.try(r.Path.Name)
		w.differ(otherGroup, r.Path.Name)
	}
	return notify.Continue
}

// keyrings keeps legs from changing the kernel's keys where no user namespace gives them their own.
func (w *World) keyrings() notify.Policy {
	if !w.plan.RealRoot {
		return notify.Policy{}
	}
	calls := notify.Named("add_key")
	for _, command := range []uint32{
		unix.KEYCTL_UPDATE, unix.KEYCTL_REVOKE, unix.KEYCTL_CHOWN, unix.KEYCTL_SETPERM, unix.KEYCTL_CLEAR,
		unix.KEYCTL_UNLINK, unix.KEYCTL_SET_TIMEOUT, unix.KEYCTL_INVALIDATE, unix.KEYCTL_MOVE,
	} {
		calls = append(calls, notify.Match{Name: "keyctl", Equals: command})
	}
	return notify.Policy{Calls: calls, Decide: w.locked(func(call *notify.Call) notify.Answer {
		// runuser and su revoke the keyring of their own session as they end, and do not mind if they cannot.
		if call.Name == "add_key" || call.Args[0] != unix.KEYCTL_REVOKE {
			w.differ(keyring, "")
		}
		return notify.Fail(unix.EPERM)
	})}
}

// onlyHostWrites reports whether an open is of a device or a setting that the caller may write on the host, and not in the view.
func (w *World) onlyHostWrites(r *request) bool {
	name := r.Path.Name
	setting := r.Path.IsFile() && (files.Within(name, "/sys") || files.Within(name, "/proc/sys"))
	// Outside /dev, as in a chroot, a device is shown but cannot be opened. One also covers each FIFO under a writable path.
	device := !special(name) && (r.Path.Kind() == unix.S_IFCHR || r.Path.Kind() == unix.S_IFBLK)
	if !setting && !device && (r.Path.Exists() || path.Dir(name) == "/dev/pts" || !files.Within(name, "/dev")) {
		return false
	}
	c, err := w.callerOf(r.call)
	return err == nil && c.access(unix.AT_FDCWD, name, unix.W_OK) == nil
}

func (w *World) isRoot(call *notify.Call) bool {
	c, err := w.callerOf(call)
	return err == nil && !c.lowered && c.uid == 0 && !c.has(unix.CAP_SYS_ADMIN) // the warden's own thread has it at first
}

// needsMoreThanFiles reports whether a call needs a capability that root's legs do not keep.
func needsMoreThanFiles(r *request) bool {
	if kind := r.Mode & unix.S_IFMT; r.Op == notify.Mknod {
		return !r.Path.Exists() && (kind == unix.S_IFCHR || kind == unix.S_IFBLK)
	} else if r.Op != notify.Xattr || !r.Path.Exists() || !strings.Contains(r.call.Name, "setxattr") {
		return false
	}
	name, _ := r.call.Text(r.Address)
	return strings.HasPrefix(name, "trusted.") || strings.HasPrefix(name, "security.") && name != "security.capability" && name != "security.selinux"
}

// namesUnmappedID reports whether a call gives a file to a user or a group that is not this process's own.
func namesUnmappedID(r *request) bool {
	unmapped := func(id int32, own int) bool { return id != -1 && int(uint32(id)) != own }
	if r.Op == notify.Chown {
		return unmapped(r.UID, os.Geteuid()) || unmapped(r.GID, os.Getegid())
	}
	if r.Op != notify.Xattr || !strings.HasSuffix(r.call.Name, "setxattr") {
		return false
	}
	if name, _ := r.call.Text(r.Address); !strings.HasPrefix(name, "system.posix_acl_") {
		return false
	}
	const header, entrySize, user, group = 4, 8, 2, 8 // an entry is a tag, permissions and an id
	var acl [header + 64*entrySize]byte
	n, _ := r.call.Read(r.call.Args[2], acl[:])
	for at := header; at+entrySize <= min(n, int(r.call.Args[3])); at += entrySize {
		tag, id := binary.LittleEndian.Uint16(acl[at:]), int32(binary.LittleEndian.Uint32(acl[at+4:]))
		if tag == user && unmapped(id, os.Geteuid()) || tag == group && unmapped(id, os.Getegid()) {
			return true
		}
	}
	return false
}

// privileges is the policy that notes the calls, on other things than files, for which root's legs lack the capability.
func (w *World) privileges() notify.Policy {
	if !w.plan.RealRoot {
		return notify.Policy{}
	}
	calls := notify.Named("mount", "fsopen", "unshare", "sethostname", "setdomainname", "settimeofday", "clock_settime",
		"swapon", "swapoff", "init_module", "finit_module", "delete_module", "setpriority", "ioprio_set", "sched_setscheduler")
	return notify.Policy{Calls: calls, Decide: w.locked(func(call *notify.Call) notify.Answer {
		if needsPrivilege(call) && w.isRoot(call) {
			w.differ(beyondRoot, "")
		}
		return notify.Continue
	})}
}

// needsPrivilege tells such calls from the uses of the same ones that are open to everyone.
func needsPrivilege(call *notify.Call) bool {
	switch args := call.Args; call.Name {
	case "unshare":
		return args[0]&unix.CLONE_NEWUSER == 0 && args[0]&^(unix.CLONE_FS|unix.CLONE_FILES|unix.CLONE_SYSVSEM) != 0
	case "setpriority":
		const neutral = 20 // the kernel gives a priority as this less the niceness
		now, err := unix.Getpriority(int(args[0]), cmp.Or(int(int32(args[1])), call.PID))
		return err == nil && neutral-int(int32(args[2])) > now
	case "ioprio_set":
		const classAt, realTime = 13, 1
		return uint32(args[2])>>classAt == realTime
	case "sched_setscheduler":
		policy := args[1] &^ unix.SCHED_RESET_ON_FORK
		return policy == unix.SCHED_FIFO || policy == unix.SCHED_RR
	}
	return true
}
