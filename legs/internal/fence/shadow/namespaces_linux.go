package shadow

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/wire"
)

const namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC

// rights are what [Fence.Launch] could get for the warden.
type rights struct {
	Keep   uint64   // the capabilities that legs keep
	Clones []string // the mount points of the descriptors that are handed over
	AllIDs bool     // every user and group is mapped
	// RealRoot says that the warden has no user namespace, in which the kernel would allow its overlays less.
	RealRoot bool
	Groups   []uint32 // the user's secondary groups, which a user namespace cannot name
}

// Launch starts the warden in namespaces of its own, and tells it what it may do there.
func (Fence) Launch(warden fence.Launcher) (handover fence.Handover, err error) {
	_, caps, err := proc.Capabilities()
	if err != nil {
		return handover, err
	}
	has := func(bits uint32) bool { return os.Geteuid() == 0 && caps[0].Effective&bits == bits }
	ids, err := mappableIDs(has(1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID))
	if err != nil {
		return handover, err
	}
	got := rights{AllIDs: ids.users[0].Size > 1, RealRoot: has(realRootNeeds) && startAsRealRoot(warden)}
	if !got.RealRoot && !startQuickly(warden, ids) {
		attr := &syscall.SysProcAttr{Cloneflags: namespaces, UidMappings: ids.users, GidMappings: ids.groups, GidMappingsEnableSetgroups: ids.setgroups}
		if os.Geteuid() != 0 {
			attr.AmbientCaps = neededCaps()
		}
		if _, err := warden.Start(attr); err != nil {
			return handover, step("create a user namespace", err)
		}
	}
	groups, _ := os.Getgroups()
	for _, group := range groups {
		got.Groups = append(got.Groups, uint32(group))
	}
	if os.Geteuid() == 0 {
		got.Keep = proc.RootKeeps & uint64(caps[0].Effective)
	}
	if has(1 << unix.CAP_SYS_ADMIN) {
		got.Clones, handover.Files = cloneMounts()
	}
	handover.Data = wire.Append(nil, &got)
	return handover, nil
}

// realRootNeeds is what a warden must have if no user namespace is to give it everything.
const realRootNeeds = proc.RootKeeps | 1<<unix.CAP_SYS_ADMIN | 1<<unix.CAP_NET_ADMIN | 1<<unix.CAP_SETPCAP |
	1<<unix.CAP_SYS_PTRACE | 1<<unix.CAP_DAC_READ_SEARCH | 1<<unix.CAP_MKNOD

// startAsRealRoot starts the warden in the host's own user namespace, if this process is in it.
// Legs are then held as a container's processes are: by lacking the capabilities to leave.
func startAsRealRoot(warden fence.Launcher) bool {
	const initial = "user:[4026531837]" // the kernel's fixed number for it
	// Where a filter forbids namespaces, the other way of starting says so more plainly.
	if namespace, _ := os.Readlink("/proc/self/ns/user"); namespace != initial || unix.Unshare(0) != nil {
		return false
	}
	_, err := warden.Start(&syscall.SysProcAttr{Cloneflags: namespaces &^ unix.CLONE_NEWUSER})
	return err == nil
}

// startQuickly maps the ids after exec. Go would do so before it, and for that
// copy this whole process. This way can fail where Go's works: for root, if only
// another user may run this program.
func startQuickly(warden fence.Launcher, ids idMap) bool {
	pid, err := warden.Start(&syscall.SysProcAttr{Cloneflags: namespaces | unix.CLONE_VM | unix.CLONE_VFORK, AmbientCaps: neededCaps()})
	if err != nil {
		return false
	}
	if ids.write(pid) != nil {
		warden.Close()
		return false
	}
	return true
}

// inOwnNamespace reports whether this process is one that [Fence.Launch] created.
func inOwnNamespace() bool { return os.Getpid() == 1 }

// neededCaps lists what the process must keep at exec, where it is not root, or
// not yet. The overlays act with these too.
func neededCaps() (caps []uintptr) {
	if os.Geteuid() != 0 {
		return []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP, unix.CAP_SYS_PTRACE, unix.CAP_DAC_OVERRIDE,
			unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_CHOWN, unix.CAP_KILL, unix.CAP_NET_BIND_SERVICE,
		}
	}
	for c := range uintptr(unix.CAP_CHECKPOINT_RESTORE + 1) { // all that Linux 5.12 has
		caps = append(caps, c)
	}
	return caps
}

// cloneMounts copies, without them, each mount that has others below it. A
// user namespace may not do that for itself, and can overlay such a copy whole.
// A mount that cannot be copied is later taken apart instead.
func cloneMounts() (points []string, clones []int) {
	table, _ := readMounts() // Build reads it too, and reports the error
	for _, m := range table {
		if special(m.at) || !m.overlayable() || len(table.below(m.at)) == 0 {
			continue
		}
		if fd, err := detach(m.at, 0, unix.MOUNT_ATTR_RDONLY); err == nil {
			points, clones = append(points, m.at), append(clones, fd)
		}
	}
	return points, clones
}
