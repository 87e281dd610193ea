package deploy

import (
	"cmp"
	"runtime"

	"golang.org/x/sys/unix"
)

// asRealUser runs do on a thread whose real ids are a's. Its effective ids stay,
// so it can change back; if it cannot, it stays locked and is not used again.
func (a identity) asRealUser(do func()) error {
	groups, err := unix.Getgroups()
	if err != nil {
		return err
	}
	caller := identity{unix.Getuid(), unix.Getgid(), groups}
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := a.assume()
		if err == nil {
			do()
		}
		if caller.assume() == nil {
			runtime.UnlockOSThread()
		}
		done <- err
	}()
	return <-done
}

// assume changes this thread alone, which the setresuid of Go's library would not.
func (a identity) assume() error {
	setReal := func(call uintptr, id int) error {
		const unchanged = ^uintptr(0)
		if _, _, errno := unix.RawSyscall(call, uintptr(id), unchanged, unchanged); errno != 0 {
			return errno
		}
		return nil
	}
	return cmp.Or(unix.Setgroups(a.groups), setReal(unix.SYS_SETRESGID, a.gid), setReal(unix.SYS_SETRESUID, a.uid))
}
