package main_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A failingCall says how a system call names its file.
type failingCall struct {
	fd, path int  // the arguments that hold them, counted from 1; or 0
	reads    bool // it cannot find the disk full
}

// failingCalls are the system calls that can be made to fail.
var failingCalls = map[int32]failingCall{
	unix.SYS_OPENAT: {fd: 1, path: 2}, unix.SYS_MKDIRAT: {fd: 1, path: 2}, unix.SYS_MKNODAT: {fd: 1, path: 2},
	unix.SYS_RENAMEAT: {fd: 3, path: 4}, unix.SYS_RENAMEAT2: {fd: 3, path: 4}, unix.SYS_LINKAT: {fd: 3, path: 4},
	unix.SYS_SYMLINKAT: {fd: 2, path: 3}, unix.SYS_UNLINKAT: {fd: 1, path: 2}, unix.SYS_UTIMENSAT: {fd: 1, path: 2},
	unix.SYS_FCHMODAT: {fd: 1, path: 2}, unix.SYS_FCHMODAT2: {fd: 1, path: 2}, unix.SYS_FCHOWNAT: {fd: 1, path: 2},
	unix.SYS_WRITE: {fd: 1}, unix.SYS_PWRITE64: {fd: 1}, unix.SYS_COPY_FILE_RANGE: {fd: 3}, unix.SYS_SENDFILE: {fd: 1},
	unix.SYS_FSYNC: {fd: 1}, unix.SYS_FDATASYNC: {fd: 1}, unix.SYS_SYNCFS: {fd: 1},
	unix.SYS_FTRUNCATE: {fd: 1}, unix.SYS_FALLOCATE: {fd: 1}, unix.SYS_FCHMOD: {fd: 1}, unix.SYS_FCHOWN: {fd: 1},
	unix.SYS_FSETXATTR: {fd: 1}, unix.SYS_FREMOVEXATTR: {fd: 1}, unix.SYS_LSETXATTR: {path: 1},

	unix.SYS_READ: {fd: 1, reads: true}, unix.SYS_PREAD64: {fd: 1, reads: true}, unix.SYS_GETDENTS64: {fd: 1, reads: true},
	unix.SYS_LSEEK: {fd: 1, reads: true}, unix.SYS_FLOCK: {fd: 1, reads: true}, unix.SYS_FSTAT: {fd: 1, reads: true},
	unix.SYS_NEWFSTATAT: {fd: 1, path: 2, reads: true}, unix.SYS_STATX: {fd: 1, path: 2, reads: true},
	unix.SYS_READLINKAT: {fd: 1, path: 2, reads: true},
	unix.SYS_FACCESSAT:  {fd: 1, path: 2, reads: true}, unix.SYS_FACCESSAT2: {fd: 1, path: 2, reads: true},
	unix.SYS_FLISTXATTR: {fd: 1, reads: true}, unix.SYS_FGETXATTR: {fd: 1, reads: true},
	unix.SYS_LLISTXATTR: {path: 1, reads: true}, unix.SYS_LGETXATTR: {path: 1, reads: true},
}

// A fault fails the nth file operation of one process, counted from 1, and none of its children's.
type fault struct {
	n     int
	errno unix.Errno // 0 kills the process instead
	dir   string     // a call counts only if its file lies below this
	only  []int32    // and, unless this is nil, if it is one of these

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
	cmd.Path, cmd.ExtraFiles = "/proc/self/exe", []*os.File{theirs}
	cmd.Args = append([]string{"listened", program}, cmd.Args[1:]...)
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
	// Those who outlive a killed process need their answers too.
	for gone := false; len(ended) == 0 || f.errno == 0 && !gone; {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, _ = unix.Poll(ready, 1); ready[0].Revents&unix.POLLIN != 0 {
			f.answer(listener, program)
		}
		gone = ready[0].Revents&unix.POLLHUP != 0
	}
	return <-ended
}

func init() {
	tools["listened"] = listened
	tools["io-error"] = func(args []string) error { return inject(unix.EIO, args) }
	tools["killed-at"] = func(args []string) error { return inject(0, args) }
}

// inject takes CALL N DIR PROGRAM ARG... It runs a program whose Nth such call below DIR
// fails, and exits as it does. If there is such a call, it ends by saying so.
func inject(errno unix.Errno, args []string) error {
	n, err := strconv.Atoi(args[1])
	if err != nil {
		return err
	}
	f := fault{n: n, errno: errno, dir: args[2], only: map[string][]int32{
		"stat": {unix.SYS_NEWFSTATAT}, "readlink": {unix.SYS_READLINKAT}, "list": {unix.SYS_GETDENTS64},
		"unlink": {unix.SYS_UNLINKAT}, "chown": {unix.SYS_FCHOWN, unix.SYS_FCHOWNAT},
	}[args[0]]}
	cmd := exec.Command(args[3], args[4:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := f.run(cmd); err != nil && !errors.As(err, new(*exec.ExitError)) {
		return err
	}
	if f.hit != "" {
		fmt.Fprintln(os.Stderr, "injected:", f.hit)
	}
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}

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
	if counts && f.n == 1 && f.errno == 0 {
		f.n, f.hit = 0, "a kill at "+file
		_ = unix.Kill(int(n.tid), unix.SIGKILL)
		return
	} else if counts && f.n == 1 {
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
	if f.n == 0 || f.only != nil && !slices.Contains(f.only, n.call) || !strings.HasPrefix(readText(proc+"/cmdline"), program+"\x00") {
		return "", false
	}
	call := failingCalls[n.call]
	if f.errno == unix.ENOSPC && (call.reads || n.call == unix.SYS_OPENAT && n.argument[2]&(unix.O_ACCMODE|unix.O_CREAT) == 0) {
		return "", false
	}
	if call.path > 0 {
		file = textAt(int(n.tid), n.argument[call.path-1])
	}
	if !filepath.IsAbs(file) {
		link := proc + "/cwd"
		if call.fd > 0 && int32(n.argument[call.fd-1]) != unix.AT_FDCWD {
			link = fmt.Sprint(proc, "/fd/", int32(n.argument[call.fd-1]))
		}
		from, _ := os.Readlink(link)
		file = filepath.Join(from, file)
	}
	if fd, byLink := strings.CutPrefix(file, "/proc/self/fd/"); byLink {
		fd, rest, _ := strings.Cut(fd, "/")
		from, _ := os.Readlink(proc + "/fd/" + fd)
		file = filepath.Join(from, rest)
	}
	return file, strings.HasPrefix(file, f.dir+"/")
}

func readText(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// textAt reads a C string from a thread's memory.
func textAt(tid int, address uint64) string {
	memory, err := os.Open(fmt.Sprint("/proc/", tid, "/mem"))
	if err != nil {
		return "" // it has been killed
	}
	defer memory.Close()
	text := make([]byte, unix.PathMax)
	_, _ = memory.ReadAt(text, int64(address)) // it may end with its page
	return unix.ByteSliceToString(text)
}
