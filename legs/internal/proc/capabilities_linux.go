package proc

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// RootKeeps is what root needs to treat files and its own children as it would outside
// a fence. Nothing in it can mount, trace a process, make a device or set the clock.
const RootKeeps = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID |
	1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_SETFCAP |
	1<<unix.CAP_NET_BIND_SERVICE | 1<<unix.CAP_NET_RAW | 1<<unix.CAP_SYS_CHROOT

// Capabilities reads those of the calling thread.
func Capabilities() (*unix.CapUserHeader, *[2]unix.CapUserData, error) {
	header, data := &unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, new([2]unix.CapUserData)
	if err := unix.Capget(header, &data[0]); err != nil {
		return header, data, fmt.Errorf("cannot read capabilities: %w", err)
	}
	return header, data, nil
}

// HasCapability reports whether the calling thread can use one of the first 32 capabilities.
func HasCapability(c int) bool {
	_, caps, _ := Capabilities()
	return caps[0].Effective&(1<<c) != 0
}

// KeepCapabilities leaves the calling thread, and all that it starts, none but those in keep.
func KeepCapabilities(keep uint32) error {
	header, caps, err := Capabilities()
	if err != nil {
		return err
	}
	*caps = [2]unix.CapUserData{{Effective: caps[0].Effective & keep, Permitted: caps[0].Permitted & keep}}
	if err = unix.Capset(header, &caps[0]); err == nil {
		err = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // or root would get them back at exec
	}
	if err != nil {
		return fmt.Errorf("cannot drop capabilities: %w", err)
	}
	return nil
}
