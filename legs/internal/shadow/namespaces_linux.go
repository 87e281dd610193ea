package shadow

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// rootKeeps is what root needs to treat files and its own children as it would
// outside. Nothing in it can mount, trace a process or make a device.
const rootKeeps = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_SETFCAP |
	1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_NET_RAW | 1<<unix.CAP_SYS_CHROOT

// Namespaces returns how to start the process that will call [Build], what it
// will be able to do, and the files to hand it.
func Namespaces() (attr *syscall.SysProcAttr, rights Rights, clones []*os.File, err error) {
	_, caps, err := capabilities()
	if err != nil {
		return nil, rights, nil, err
	}
	has := func(bits uint32) bool { return os.Geteuid() == 0 && caps[0].Effective&bits == bits }
	attr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
	}
	if os.Geteuid() == 0 {
		rights.Keep = rootKeeps & uint64(caps[0].Effective)
	} else {
		// Any other user would lose these at exec. The overlays act with them too.
		attr.AmbientCaps = []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETPCAP, unix.CAP_SYS_PTRACE, unix.CAP_DAC_OVERRIDE,
			unix.CAP_DAC_READ_SEARCH, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_CHOWN, unix.CAP_KILL,
		}
	}
	if has(1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID) {
		if attr.UidMappings, err = sameIDs("/proc/self/uid_map"); err != nil {
			return nil, rights, nil, err
		}
		if attr.GidMappings, err = sameIDs("/proc/self/gid_map"); err != nil {
			return nil, rights, nil, err
		}
		setgroups, _ := os.ReadFile("/proc/self/setgroups")
		attr.GidMappingsEnableSetgroups = strings.TrimSpace(string(setgroups)) == "allow"
		rights.AllIDs = attr.UidMappings[0].Size > 1
	}
	if has(1 << unix.CAP_SYS_ADMIN) {
		clones, err = cloneMounts(&rights)
	}
	return attr, rights, clones, err
}

// sameIDs maps each id that this process knows to itself.
func sameIDs(file string) ([]syscall.SysProcIDMap, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var ids []syscall.SysProcIDMap
	for line := range strings.Lines(string(text)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		ids = append(ids, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
	}
	if len(ids) == 0 {
		return nil, fmt.Errorf("%s is empty", file)
	}
	return ids, nil
}

// cloneMounts copies, without them, each mount that has others below it. A
// user namespace may not do that for itself, and can overlay such a copy whole.
// A mount that cannot be copied is later taken apart instead.
func cloneMounts(rights *Rights) ([]*os.File, error) {
	table, err := readMounts()
	if err != nil {
		return nil, err
	}
	var clones []*os.File
	for _, m := range table {
		if special(m.at) || !m.overlayable() || len(table.below(m.at)) == 0 {
			continue
		}
		if fd, err := detach(m.at, 0, unix.MOUNT_ATTR_RDONLY); err == nil {
			rights.Clones = append(rights.Clones, m.at)
			clones = append(clones, os.NewFile(uintptr(fd), m.at))
		}
	}
	return clones, nil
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
