// Package notify is legate's one seccomp listener. The kernel stops a leg at a
// chosen system call; the listener decodes the call, resolves its paths, and asks
// a [Policy] whether it goes on, fails, or has been done in its stead.
//
// A call that goes on is read again by the kernel, and another thread of the leg
// could have changed its arguments meanwhile. So a listener sees what a script
// does, but holds a determined program only with another fence behind it.
package notify

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Policy judges some system calls.
type Policy struct {
	Calls []Match
	// Decide is called for one call at a time, on a thread outside every fence.
	Decide func(*Call) Answer
}

// A Match picks a system call by its name, which this architecture need not have.
type Match struct {
	Name string
	// If AnyBits is not zero, the argument numbered Arg must have one of them; if Equals
	// is not, it must be that. The kernel tests this, so other calls cost nothing.
	Arg             int
	AnyBits, Equals uint32
	// If Outside is not zero, the argument must instead be below its first number or above its second.
	Outside [2]uint32
}

// Named matches every call that has one of these names.
func Named(names ...string) (matches []Match) {
	for _, name := range names {
		matches = append(matches, Match{Name: name})
	}
	return matches
}

func (m Match) always() bool { return m.AnyBits == 0 && m.Equals == 0 && m.Outside[1] == 0 }

func (m Match) matches(c *Call) bool {
	arg := uint32(c.Args[m.Arg])
	outside := m.Outside[1] != 0 && (arg < m.Outside[0] || arg > m.Outside[1])
	return m.Name == c.Name && (m.always() || outside || arg&m.AnyBits != 0 || m.Equals != 0 && arg == m.Equals)
}

// An Answer settles a call. It is the end of the kernel's struct seccomp_notif_resp.
type Answer struct {
	value int64
	errno int32
	flags uint32
}

// Continue leaves the call to the next policy, and after the last to the kernel.
var Continue = Answer{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}

// Fail makes the call fail.
func Fail(errno unix.Errno) Answer { return Answer{errno: -int32(errno)} }

// Return makes the call succeed without the kernel: the policy has done the work.
func Return(value int64) Answer { return Answer{value: value} }

// A Listener asks its policies in order, until one does not say [Continue].
type Listener struct {
	// Root is where the legs' top folder is in this process's view, if it is not "/". It has no link in it.
	Root     string
	Policies []Policy
	// Foreign, if set, answers every call of another architecture; and calls that are
	// newer than this package fail with ENOSYS. If it is nil, both kinds go on unseen.
	Foreign func(*Call) Answer
	// Failed, if set, is told if the listener stops while a leg may still need it.
	Failed func(error)
	// OtherABI, if set where Foreign is not, is called as a 32-bit program starts or ends. Its other calls go on unheard.
	OtherABI func()
	// Interrupted, if set, is called when a signal has cut a call short before it could be
	// heard. The call is made again only if the signal's handler has SA_RESTART.
	Interrupted func()
}

// Install subjects the calling thread, which must stay locked for good, and all
// that it starts to the listener. A thread can have only one: under another, the
// error is EBUSY. If this process dies, every matched call fails with ENOSYS.
func (l Listener) Install() error {
	filter, err := l.assemble()
	if err != nil {
		return err
	}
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
	go l.listen(fd)
	return nil
}

func (l Listener) listen(fd uintptr) {
	defer unix.Close(int(fd)) // a call then fails, where it would have hung
	open := &handles{root: l.Root, folders: map[string]int{}}
	defer open.closeProc()
	// Waking on the caller's own core is quicker, where the kernel can.
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		var n struct { // the kernel's struct seccomp_notif
			id           uint64
			pid, _       uint32
			number, arch uint32
			_            uint64
			args         [6]uint64
		}
		switch errno := ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)); {
		case errno == unix.ENOENT && abandoned(fd):
			return
		case errno == unix.ENOENT: // its caller was interrupted
			if l.Interrupted != nil {
				l.Interrupted()
			}
			continue
		case errno != 0:
			if l.Failed != nil {
				l.Failed(errno)
			}
			return
		}
		call, decide := &Call{PID: int(n.pid), Args: n.args, handles: open}, l.Foreign
		if n.arch == uint32(native.ID) {
			call.Name, decide = native.SyscallNumbers[int(n.number)], l.decide
		} else if decide == nil {
			l.OtherABI()
			decide = l.decide // no policy matches a call with no name
		}
		response := struct {
			id uint64
			Answer
		}{n.id, decide(call)}
		call.CloseFolders()
		_ = ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)) // the caller may have died
	}
}

func (l Listener) decide(call *Call) Answer {
	for _, policy := range l.Policies {
		if slices.ContainsFunc(policy.Calls, func(m Match) bool { return m.matches(call) }) {
			if answer := policy.Decide(call); answer != Continue {
				return answer
			}
		}
	}
	return Continue
}

// abandoned reports whether the last thread under the filter has ended.
func abandoned(fd uintptr) bool {
	state := []unix.PollFd{{Fd: int32(fd)}}
	_, _ = unix.Poll(state, 0)
	return state[0].Revents&unix.POLLHUP != 0
}

func ioctl(fd, request uintptr, arg unsafe.Pointer) unix.Errno {
	for {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(arg)); errno != unix.EINTR {
			return errno
		}
	}
}
