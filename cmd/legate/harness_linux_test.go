package main_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// tools are the programs that the test binary stands in for, by the name it is called.
var tools = map[string]func(args []string) error{"deny": deny, "try-mounts": tryMounts, "in-cgroup": inCgroup, "hog": hog}

// probeFence says why a fence cannot be raised here, and whether the kernel has
// the feature all the same.
func probeFence(fence string) (inKernel bool, err error) {
	if fence == "shadow" {
		_, noNamespaces := os.Stat("/proc/self/ns/user")
		err := probeShadow()
		return noNamespaces == nil && !errors.Is(unix.MountSetattr(-1, "", 0, &unix.MountAttr{}), unix.ENOSYS), err
	}
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	switch {
	case errno != 0:
		return errno == unix.EPERM, errno
	case fence == "seccomp":
		return true, probeListener()
	case abi < 3:
		return false, fmt.Errorf("the kernel has only ABI %d", abi)
	}
	return true, nil
}

// probeListener installs a filter that has a listener and matches nothing, on a thread that then ends.
var probeListener = sync.OnceValue(func() error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		listener, err := installListener([]unix.SockFilter{{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}})
		if err == nil {
			err = unix.Close(listener)
		}
		result <- err
	}()
	return <-result
})

// installListener puts a seccomp filter on the calling thread, which must stay locked.
func installListener(filter []unix.SockFilter) (listener int, err error) {
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // if it fails, so does the next call
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}

var probeShadow = sync.OnceValue(func() error {
	probe := exec.Command(staged("bin/try-mounts"), staged("fixtures"))
	probe.Env = []string{"GORACE=atexit_sleep_ms=0"}
	probe.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if out, err := probe.CombinedOutput(); err != nil {
		return fmt.Errorf("%w %s", err, out)
	}
	return nil
})

// tryMounts makes, in the namespaces that it was started in, each kind of mount that shadow needs.
func tryMounts(args []string) error {
	if os.Getpid() != 1 {
		return errors.New("try-mounts must have namespaces of its own")
	}
	if err := errors.Join(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), unix.Mount("tmpfs", args[0], "tmpfs", 0, ""), os.Chdir(args[0])); err != nil {
		return err
	}
	return errors.Join(
		os.Mkdir("lower", 0o700), os.Mkdir("upper", 0o700), os.Mkdir("work", 0o700), os.Mkdir("proc", 0o700),
		unix.Mount("overlay", "lower", "overlay", 0, "userxattr,lowerdir=lower,upperdir=upper,workdir=work"),
		unix.MountSetattr(unix.AT_FDCWD, "lower", 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}),
		unix.Mount("proc", "proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""),
	)
}

// deny becomes the program args[1:], under a seccomp filter against what args[0] lists.
func deny(args []string) error {
	const (
		load, ret     = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_RET | unix.BPF_K
		ifIs, ifHas   = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K
		number, first = 0, 16 // offsets of the call's number and of its first argument
	)
	var filter []unix.SockFilter
	fail := func(errno unix.Errno, calls ...uint32) {
		for _, call := range calls {
			filter = append(filter, unix.SockFilter{Code: load, K: number}, unix.SockFilter{Code: ifIs, K: call, Jf: 1},
				unix.SockFilter{Code: ret, K: unix.SECCOMP_RET_ERRNO | uint32(errno)})
		}
	}
	for what := range strings.SplitSeq(args[0], ",") {
		switch what {
		case "landlock":
			fail(unix.ENOSYS, unix.SYS_LANDLOCK_CREATE_RULESET)
		case "listener":
			fail(unix.ENOSYS, unix.SYS_SECCOMP)
		case "mount":
			fail(unix.EPERM, unix.SYS_MOUNT, unix.SYS_FSOPEN, unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_MOUNT_SETATTR)
		case "userns":
			fail(unix.ENOSYS, unix.SYS_CLONE3)
			fail(unix.EPERM, unix.SYS_UNSHARE)
			filter = append(filter, unix.SockFilter{Code: ifIs, K: unix.SYS_CLONE, Jf: 3},
				unix.SockFilter{Code: load, K: first}, unix.SockFilter{Code: ifHas, K: unix.CLONE_NEWUSER, Jf: 1},
				unix.SockFilter{Code: ret, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)})
		default:
			return fmt.Errorf("deny knows userns, mount, listener and landlock, not %q", what)
		}
	}
	filter = append(filter, unix.SockFilter{Code: ret, K: unix.SECCOMP_RET_ALLOW})

	program, err := exec.LookPath(args[1])
	runtime.LockOSThread()
	if err := errors.Join(err, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	loaded := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&loaded))); errno != 0 {
		return errno
	}
	return unix.Exec(program, args[1:], os.Environ())
}
