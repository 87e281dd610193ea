package shadow

import (
	"bytes"
	"fmt"
	"path"
	"slices"

	"github.com/legate-ci/legate/legs/internal/fence"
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
	beyondRoot        cause = "a call failed that root may make on the host: no leg can mount, make a device or a namespace, raise its priority, change the clock or the kernel, use chattr's i and a, or set a trusted.* or security.* attribute"
	kernelFile        cause = "a write failed: legs cannot change the kernel's settings, and have none of the host's devices or FIFOs"
	keyring           cause = "a change to a kernel keyring failed: root's legs share the host's keyrings, and may only read them"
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
