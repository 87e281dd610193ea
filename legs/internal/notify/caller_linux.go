package notify

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/proc"
)

// Decode runs work, which reads the call's arguments, and again as the caller if they
// were unreadable. Root in a container may not look into another user's process, but may become that user.
func (c *Call) Decode(work func() error) error {
	err := work()
	if errors.Is(err, ErrUnreadable) {
		c.AsCaller(func() { err = work() })
	}
	return err
}

// RetryAsOwner reads about a process, and if that fails again as its user. Root in a container may not
// look into another user's process. Root goes first, since under shadow the user can be refused where root is not.
func RetryAsOwner(root string, pid int, read func() (ok bool)) {
	if !read() {
		AsOwner(root, pid, func() { read() })
	}
}

// AsCaller is [AsOwner] for the caller.
func (c *Call) AsCaller(work func()) { AsOwner(c.root, c.PID, work) }

// AsOwner runs work with the user and groups of another process, if this one is root and that one is not.
func AsOwner(root string, pid int, work func()) {
	var owner unix.Stat_t
	if os.Geteuid() != 0 || unix.Stat(root+"/proc/"+strconv.Itoa(pid), &owner) != nil || owner.Uid == 0 {
		work()
		return
	}
	var theirs []int
	for field := range strings.FieldsSeq(proc.Status(root, pid)["Groups"]) {
		group, _ := strconv.Atoi(field)
		theirs = append(theirs, group)
	}
	ours, _ := unix.Getgroups()
	gid := os.Getegid()

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	setGroups(int(owner.Gid), theirs)
	setID(unix.SYS_SETRESUID, int(owner.Uid))
	defer setGroups(gid, ours)
	defer setID(unix.SYS_SETRESUID, 0) // the saved id is still root's, so this cannot be refused
	work()
}

// setID changes the real and effective id of this thread alone; Go's own calls change
// every thread. If it is refused, the work is merely done as root.
func setID(call uintptr, id int) {
	const unchanged = ^uintptr(0)
	_, _, _ = unix.RawSyscall(call, uintptr(id), uintptr(id), unchanged)
}

func setGroups(gid int, others []int) {
	list := make([]uint32, len(others)+1)
	for i, group := range others {
		list[i] = uint32(group)
	}
	_, _, _ = unix.RawSyscall(unix.SYS_SETGROUPS, uintptr(len(others)), uintptr(unsafe.Pointer(&list[0])), 0)
	setID(unix.SYS_SETRESGID, gid)
}

// Undecoded answers a call whose decoding ended in err. If that is [ErrUnreadable],
// it denies the call and tells unreadable.
func Undecoded(err error, unreadable func()) Answer {
	var errno unix.Errno
	if errors.As(err, &errno) {
		return Fail(errno)
	}
	unreadable()
	return Fail(unix.EACCES)
}
