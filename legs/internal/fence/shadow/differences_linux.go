package shadow

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/watch/files"
)

// A cause is a way in which the view differs from the host, told to people.
type cause string

const (
	noRoom            cause = "the throwaway layer had no room for the leg's writes; set TMPDIR to a larger file system"
	noLayer           cause = "a write failed because no copy-on-write layer can be put here, and the path is read-only for legs"
	otherOwner        cause = "a write failed with EOVERFLOW: without root, the layer cannot take what has an owner or a group other than your own, nor what lies below it; run legate as root, or list the path under rewrite or writable"
	securityAttribute cause = "a write failed: without root, the layer cannot take a file that has a security.* attribute; run legate as root, or list the path under rewrite"
	noAttributes      cause = "removing or replacing a folder failed with EIO: the layer's file system has no user.* attributes, as tmpfs before Linux 6.6; set TMPDIR to a folder on a disk"
	notCopied         cause = "a write failed because the kernel could not copy the file into the throwaway layer"
	covered           cause = "a change failed because a stub or the subject's rewritten copy stands here, read-only"
	mountPoint        cause = "removing or replacing it failed with EBUSY: for legs it is a mount point, as every writable path is; work inside a writable folder instead"
	notMoved          cause = "a rename or a link that the host allows failed, because it crosses the fence's mounts and could not be done by a copy"
	leftBehind        cause = "the folder was renamed by moving what it held, and a process that was in it or had it open stayed behind"
	ownerLost         cause = "the file was moved by a copy, which could not keep its owner, group or attributes"
	writeLost         cause = "the file was renamed or linked by a copy, and what was written to it afterwards did not reach the new name"
	linksParted       cause = "the file's hard links have parted in the throwaway layer: a write to one name does not show in the others, and their counts are off"
	otherGroup        cause = "giving it a secondary group, or another user's or group's ACL entry, failed with EINVAL: without root, legs know only your own user and primary group"
	beyondRoot        cause = "a call failed that root may make on the host: no leg can mount, make a device, or set a trusted.* or security.* attribute"
	kernelFile        cause = "a write failed: legs cannot change the kernel's settings, and have none of the host's devices"
	unreadableMove    cause = "a process of the leg hid the paths of a rename or a link, which may have been meant for a protected path"
	shownAsNobody     cause = "a program refused a file for its owner: without root, legs see every other user, root too, as nobody"
	interrupted       cause = "a signal failed a call with EINTR while it waited for legate, which hears each call that changes a file; on the host it would not have waited"
	noSetuid          cause = "sudo was refused: a leg cannot gain rights; stub it"
)

// stops reports whether a cause keeps a write from happening, and so perhaps the writes that were to follow.
func (c cause) stops() bool {
	return slices.Contains([]cause{noRoom, noLayer, otherOwner, securityAttribute, noAttributes, notCopied, notMoved}, c)
}

// A difference is one cause, with the first path that it befell and the number of others.
type difference struct {
	cause        cause
	paths        map[string]bool
	first        string
	mayHideWrite bool
}

// differ notes that the view did not do what the host would have done.
func (w *World) differ(why cause, name string) {
	i := slices.IndexFunc(w.differences, func(d difference) bool { return d.cause == why })
	if i < 0 {
		i, w.differences = len(w.differences), append(w.differences, difference{cause: why, first: name, paths: map[string]bool{}})
	}
	d := &w.differences[i]
	d.paths[name] = true
	d.mayHideWrite = d.mayHideWrite || why == unreadableMove && len(w.plan.Roots) > 0 || why.stops() && w.nearProtected(name)
}

// nearProtected reports whether a path lies beside a protected one, as the first half of a replacement does.
func (w *World) nearProtected(name string) bool {
	return slices.ContainsFunc(w.plan.Roots, func(root string) bool { return path.Dir(root) == path.Dir(name) || files.Within(name, root) })
}

// logDifferences hands the leg's differences to the fence's log.
func (w *World) logDifferences() {
	for _, d := range w.differences {
		message := string(d.cause)
		if others := len(d.paths) - 1; others > 0 {
			message += fmt.Sprintf(" (also for %d more)", others)
		}
		w.log.Difference(fence.Difference{Path: d.first, Message: message, MayHideWrite: d.mayHideWrite})
	}
}

// beyondRights notes the calls that the host allows and a leg's namespace does not.
func (w *World) beyondRights(r *request) notify.Answer {
	if w.plan.RealRoot && needsMoreThanFiles(r) && w.isRoot(r.call.PID) {
		w.try(r.Path.Name)
		w.differ(beyondRoot, r.Path.Name)
	}
	if r.Op == notify.Open && special(r.Path.Name) && w.onlyHostWrites(r) {
		w.differ(kernelFile, r.Path.Name)
	}
	if w.plan.AllIDs || w.plan.Keep != 0 || !r.Path.Exists() || !namesStranger(r) {
		return notify.Continue
	}
	var err error
	if r.caller, err = w.callerOf(r.call.PID); err != nil {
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

// onlyHostWrites reports whether an open is of a device or a setting that the caller may write on the host, and not in the view.
func (w *World) onlyHostWrites(r *request) bool {
	name := r.Path.Name
	setting := r.Path.IsFile() && (files.Within(name, "/sys") || files.Within(name, "/proc/sys"))
	if !setting && (r.Path.Exists() || path.Dir(name) == "/dev/pts" || !files.Within(name, "/dev")) {
		return false
	}
	c, err := w.callerOf(r.call.PID)
	return err == nil && c.access(unix.AT_FDCWD, name, unix.W_OK) == nil
}

func (w *World) isRoot(pid int) bool {
	c, err := w.callerOf(pid)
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

// namesStranger reports whether a call gives a file to a user or a group that is not this process's own.
func namesStranger(r *request) bool {
	strange := func(id int32, own int) bool { return id != -1 && int(uint32(id)) != own }
	if r.Op == notify.Chown {
		return strange(r.UID, os.Geteuid()) || strange(r.GID, os.Getegid())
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
		if tag == user && strange(id, os.Geteuid()) || tag == group && strange(id, os.Getegid()) {
			return true
		}
	}
	return false
}

// Overhear finds, in what a leg prints, the complaints of programs about the fence that no system call shows.
func (w *World) Overhear(output []byte) {
	says := func(text string) bool { return bytes.Contains(output, []byte(text)) }
	switch {
	case w.interrupted.Load() && says("nterrupted system call"):
		w.log.Difference(fence.Difference{Message: string(interrupted)})
	case w.plan.Keep != 0:
	case says("Bad owner or permissions on "), says("is owned by uid 65534, should be 0"), says("must be owned by uid 0"):
		w.log.Difference(fence.Difference{Message: string(shownAsNobody)})
	case says(`"no new privileges" flag is set`):
		w.log.Difference(fence.Difference{Message: string(noSetuid)})
	}
}
