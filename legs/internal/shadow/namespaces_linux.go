package shadow

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// rootKeeps is what root needs to treat files and its own children as it would
// outside. Nothing in it can mount, trace a process or make a device.
const rootKeeps = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_SETFCAP |
	1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_NET_RAW | 1<<unix.CAP_SYS_CHROOT

const namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC

// Start has the process that will call [World.Build] started, and says what it
// will be able to do. That process must wait until it is given the clones, which
// are descriptors.
//
// start creates it with the given attributes, and undo ends it again.
func Start(start func(*syscall.SysProcAttr) (pid int, err error), undo func()) (rights Rights, clones []int, err error) {
	_, caps, err := capabilities()
	if err != nil {
		return rights, nil, err
	}
	has := func(bits uint32) bool { return os.Geteuid() == 0 && caps[0].Effective&bits == bits }
	ids, err := mappableIDs(has(1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID))
	if err != nil {
		return rights, nil, err
	}
	if !startQuickly(start, undo, ids) {
		attr := &syscall.SysProcAttr{Cloneflags: namespaces, UidMappings: ids.users, GidMappings: ids.groups, GidMappingsEnableSetgroups: ids.setgroups}
		if os.Geteuid() != 0 {
			attr.AmbientCaps = neededCaps()
		}
		if _, err := start(attr); err != nil {
			return rights, nil, step("create a user namespace", err)
		}
	}
	rights.AllIDs = ids.users[0].Size > 1
	if os.Geteuid() == 0 {
		rights.Keep = rootKeeps & uint64(caps[0].Effective)
	}
	if has(1 << unix.CAP_SYS_ADMIN) {
		rights.Clones, clones = cloneMounts()
	}
	return rights, clones, nil
}

// startQuickly maps the ids after exec. Go would do so before it, and for that
// copy this whole process. This way can fail where Go's works: for root, if only
// another user may run this program.
func startQuickly(start func(*syscall.SysProcAttr) (int, error), undo func(), ids idMap) bool {
	pid, err := start(&syscall.SysProcAttr{Cloneflags: namespaces | unix.CLONE_VM | unix.CLONE_VFORK, AmbientCaps: neededCaps()})
	if err != nil {
		return false
	}
	if ids.write(pid) != nil {
		undo()
		return false
	}
	return true
}

// Started reports whether this process is one that [Start] created.
func Started() bool { return os.Getpid() == 1 }

// neededCaps lists what the process must keep at exec, where it is not root, or
// not yet. The overlays act with these too.
func neededCaps() (caps []uintptr) {
	if os.Geteuid() != 0 {
		return []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP, unix.CAP_SYS_PTRACE, unix.CAP_DAC_OVERRIDE,
			unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_CHOWN, unix.CAP_KILL,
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

// capabilities reads those of the calling thread.
func capabilities() (*unix.CapUserHeader, *[2]unix.CapUserData, error) {
	header, data := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, new([2]unix.CapUserData)
	return header, data, step("read capabilities", unix.Capget(header, &data[0]))
}

// step names the action that failed.
func step(action string, err error) error {
	if err != nil {
		return fmt.Errorf("cannot %s: %w", action, err)
	}
	return nil
}
