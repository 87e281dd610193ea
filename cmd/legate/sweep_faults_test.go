//go:build soak && linux

package main_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// failingCalls are the system calls that can be made to fail. For each, the value is
// the argument that holds its descriptor, or -1 if it takes a path.
var failingCalls = map[int32]int{
	unix.SYS_OPENAT: -1, unix.SYS_MKDIRAT: -1, unix.SYS_RENAMEAT: -1, unix.SYS_RENAMEAT2: -1, unix.SYS_LINKAT: -1,
	unix.SYS_SYMLINKAT: -1, unix.SYS_UNLINKAT: -1, unix.SYS_FCHMODAT: -1, unix.SYS_FCHOWNAT: -1, unix.SYS_UTIMENSAT: -1,
	unix.SYS_READ: 0, unix.SYS_PREAD64: 0, unix.SYS_GETDENTS64: 0, unix.SYS_WRITE: 0, unix.SYS_PWRITE64: 0,
	unix.SYS_FSYNC: 0, unix.SYS_FDATASYNC: 0, unix.SYS_SYNCFS: 0, unix.SYS_FTRUNCATE: 0, unix.SYS_FCHMOD: 0, unix.SYS_FCHOWN: 0,
	unix.SYS_COPY_FILE_RANGE: 2,
}

// A fault fails the nth file operation of one process, counted from 1, and none of its children's.
type fault struct {
	n     int
	errno unix.Errno
	dir   string // a call on a descriptor counts only if its file lies here

	hit string // the call that was failed, once there is one
}

// A notification is the kernel's struct seccomp_notif.
type notification struct {
	id       uint64
	tid, _   uint32
	call, _  int32
	_        uint64
	argument [6]uint64
}

// run runs cmd to its end under the fault. It uses a seccomp listener, so the
// command cannot have one of its own.
func (f *fault) run(cmd *exec.Cmd) error {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(ends[0])
	program, theirs := cmd.Path, os.NewFile(uintptr(ends[1]), "socket")
	cmd.Path, cmd.ExtraFiles = staged("bin/listened"), []*os.File{theirs}
	cmd.Args = append([]string{cmd.Path}, cmd.Args...)
	if err := errors.Join(cmd.Start(), theirs.Close()); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()

	attached := make([]byte, unix.CmsgSpace(4))
	if _, size, _, _, err := unix.Recvmsg(ends[0], make([]byte, 1), attached, unix.MSG_CMSG_CLOEXEC); size == 0 {
		return fmt.Errorf("no listener came: %v", errors.Join(err, <-ended)) //nolint:errorlint // the exit is not the command's
	}
	listener := int(binary.NativeEndian.Uint32(attached[unix.CmsgLen(0):]))
	defer unix.Close(listener)
	for len(ended) == 0 {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, _ = unix.Poll(ready, 1); ready[0].Revents&unix.POLLIN != 0 {
			f.answer(listener, program)
		}
	}
	return <-ended
}

func init() { tools["listened"] = listened }

// listened becomes the program args[0], having sent a listener for its file calls on descriptor 3.
func listened(args []string) error {
	const load, ifIs, ret = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	filter := []unix.SockFilter{{Code: load}}
	for call := range failingCalls {
		filter = append(filter, unix.SockFilter{Code: ifIs, K: uint32(call), Jf: 1}, unix.SockFilter{Code: ret, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	runtime.LockOSThread()
	listener, err := installListener(append(filter, unix.SockFilter{Code: ret, K: unix.SECCOMP_RET_ALLOW}))
	if err := errors.Join(err, unix.Sendmsg(3, []byte{0}, unix.UnixRights(listener), nil, 0), unix.Close(3)); err != nil {
		return err
	}
	return unix.Exec(args[0], args, os.Environ())
}

// answer lets one call go on, or fails it.
func (f *fault) answer(listener int, program string) {
	var n notification
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&n))); errno != 0 {
		return // a signal interrupted the call, which will be made again
	}
	response := struct {
		id, _ uint64
		errno int32
		flags uint32
	}{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	file, counts := f.counts(n, program)
	if counts && f.n == 1 {
		response.errno, response.flags = -int32(f.errno), 0
	}
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&response)))
	if errno == 0 && counts {
		if f.n--; f.n == 0 {
			f.hit = fmt.Sprintf("system call %d %s", n.call, file)
		}
	}
}

// counts reports whether a call is the program's own, and one that can fail with the fault's error.
func (f *fault) counts(n notification, program string) (file string, counts bool) {
	proc := fmt.Sprint("/proc/", n.tid)
	if f.n == 0 || !strings.HasPrefix(readText(proc+"/cmdline"), program+"\x00") {
		return "", false
	}
	reads := n.call == unix.SYS_READ || n.call == unix.SYS_PREAD64 || n.call == unix.SYS_GETDENTS64
	if reads && f.errno == unix.ENOSPC || n.call == unix.SYS_OPENAT && n.argument[2]&(unix.O_ACCMODE|unix.O_CREAT) == 0 {
		return "", false
	}
	if at := failingCalls[n.call]; at >= 0 {
		file, _ = os.Readlink(fmt.Sprint(proc, "/fd/", int32(n.argument[at])))
		return file, strings.HasPrefix(file, f.dir)
	}
	return "", true
}
