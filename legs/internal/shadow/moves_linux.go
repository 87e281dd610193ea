package shadow

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The view has mounts where the host has none, and the kernel fails a rename or
// a link across them before any layer knows of it. So these calls are overheard
// with seccomp. Each then goes on as it would have: nothing is enforced here.

// A call is a system call that gives a file a name.
type call struct {
	at    bool // each path follows a descriptor of its folder
	flags bool // the fifth argument holds RENAME_ flags
	link  bool // the old name stays
}

// namingCalls returns this architecture's name in seccomp, and its calls by number.
func namingCalls() (arch uint32, calls map[uint32]call) {
	calls = map[uint32]call{unix.SYS_RENAMEAT2: {at: true, flags: true}, unix.SYS_LINKAT: {at: true, link: true}}
	switch runtime.GOARCH {
	case "amd64":
		const rename, link, renameat = 82, 86, 264
		arch, calls[rename], calls[link], calls[renameat] = unix.AUDIT_ARCH_X86_64, call{}, call{link: true}, call{at: true}
	case "arm64":
		const renameat = 38
		arch, calls[renameat] = unix.AUDIT_ARCH_AARCH64, call{at: true}
	}
	return arch, calls
}

// overhear has the moves of all that the calling thread starts noted.
func (w *World) overhear() error {
	arch, calls := namingCalls()
	if arch == 0 {
		return errors.ErrUnsupported
	}
	const (
		load, ifIs, ret  = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
		numberAt, archAt = 0, 4
	)
	left := uint8(len(calls))
	filter := []unix.SockFilter{{Code: load, K: archAt}, {Code: ifIs, K: arch, Jf: left + 1}, {Code: load, K: numberAt}}
	for number := range calls {
		filter, left = append(filter, unix.SockFilter{Code: ifIs, K: number, Jt: left}), left-1
	}
	filter = append(filter, unix.SockFilter{Code: ret, K: unix.SECCOMP_RET_ALLOW}, unix.SockFilter{Code: ret, K: unix.SECCOMP_RET_USER_NOTIF})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}

	// Without SPEC_ALLOW, older kernels slow every leg down against Spectre.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, uintptr(unsafe.Pointer(&program)))
	if errno == unix.EINVAL { // before Linux 5.19
		fd, _, errno = unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	}
	if errno != 0 {
		return errno
	}
	go w.listen(fd, calls)
	return nil
}

// A notification is the kernel's struct seccomp_notif.
type notification struct {
	id        uint64
	pid, _    uint32
	number, _ uint32
	_         uint64
	args      [6]uint64
}

// listen notes each call, and lets it go on. It runs outside the view.
func (w *World) listen(fd uintptr, calls map[uint32]call) {
	defer unix.Close(int(fd)) // a call then fails, where it would have hung
	// Waking on the caller's own core is quicker, where the kernel can.
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		var n notification
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&n))); errno {
		case 0:
		case unix.EINTR, unix.ENOENT: // the latter: its caller was interrupted
			continue
		default:
			return
		}
		w.noteMove(int(n.pid), calls[n.number], n.args)
		response := struct {
			id, _    uint64
			_, flags uint32
		}{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		for errno := unix.EINTR; errno == unix.EINTR; {
			_, _, errno = unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&response)))
		}
	}
}

// noteMove notes the names that a call would change, unless it would fail on the host too.
func (w *World) noteMove(pid int, c call, args [6]uint64) {
	fromDir, from, toDir, to := int32(unix.AT_FDCWD), args[0], int32(unix.AT_FDCWD), args[1]
	if c.at {
		fromDir, from, toDir, to = int32(args[0]), args[1], int32(args[2]), args[3]
	}
	target, taken := w.locate(pid, toDir, to)
	// mv first tries its last argument so, even if that is a folder to move into.
	if keeps := c.link || c.flags && args[4]&unix.RENAME_NOREPLACE != 0; target == "" || keeps && taken {
		return
	}
	var source string
	if !c.link {
		var exists bool
		if source, exists = w.locate(pid, fromDir, from); !exists || source == target {
			return
		}
	}
	w.moving.Lock()
	defer w.moving.Unlock()
	if source != "" && !under(source, w.plan.Room) {
		w.moves[Move{Path: source, Away: true}] = true
	}
	if !under(target, w.plan.Room) {
		w.moves[Move{Path: target}] = true
	}
}

// locate returns the path, with no link in its folders, that a process means by
// a descriptor and the address of a name. It is empty if there is no such folder.
func (w *World) locate(pid int, dir int32, address uint64) (resolved string, exists bool) {
	name, base := readString(pid, uintptr(address)), "fd/"+strconv.Itoa(int(dir))
	if path.IsAbs(name) {
		base = "root"
	} else if dir == unix.AT_FDCWD {
		base = "cwd"
	}
	base, err := os.Readlink(w.root + "/proc/" + strconv.Itoa(pid) + "/" + base)
	if err != nil || name == "" {
		return "", false
	}
	parent, name := path.Split(base + "/" + strings.TrimRight(name, "/"))
	folder, err := viewFS{w.top}.open(parent, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return "", false
	}
	defer folder.Close()
	fd := int(folder.Fd())
	if parent, err = os.Readlink(w.root + "/proc/self/fd/" + strconv.Itoa(fd)); err != nil {
		return "", false
	}
	_, err = stampAt(fd, name)
	return path.Join("/", strings.TrimPrefix(parent, w.root), name), !errors.Is(err, fs.ErrNotExist)
}

// readString reads a path from another process. The read stops short where its memory ends.
func readString(pid int, address uintptr) string {
	var buffer [unix.PathMax]byte
	local := unix.Iovec{Base: &buffer[0]}
	local.SetLen(len(buffer))
	_, _ = unix.ProcessVMReadv(pid, []unix.Iovec{local}, []unix.RemoteIovec{{Base: address, Len: len(buffer)}}, 0)
	text, _, _ := bytes.Cut(buffer[:], []byte{0})
	return string(text)
}

// Moves lists what legs tried to rename or link since it was last asked.
func (w *World) Moves() []Move {
	w.moving.Lock()
	defer w.moving.Unlock()
	defer clear(w.moves)
	return slices.SortedFunc(maps.Keys(w.moves), func(a, b Move) int { return strings.Compare(a.Path, b.Path) })
}
