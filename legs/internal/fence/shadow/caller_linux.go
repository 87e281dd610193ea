package shadow

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/watch/files"
)

// A caller is the thread of a leg that made a call, with the rights that it has over files.
type caller struct {
	pid      int
	caps     uint32
	uid, gid uint32
	groups   []uint32
	// lowered says that it is root's and has given rights up, so that the warden must too before it asks for them.
	lowered bool
}

// rootOverFiles are the capabilities with which no file's mode or owner matters.
const rootOverFiles = 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_CHOWN

var errOwnNamespace = errors.New("the caller has a user namespace of its own")

func (w *World) procOf(pid int) string { return w.root + "/proc/" + strconv.Itoa(pid) }

// callerOf fails for a caller in another user namespace, whose capabilities and paths are not what they seem.
func (w *World) callerOf(call *notify.Call) (caller, error) {
	pid := call.PID
	c := caller{pid: pid, uid: uint32(os.Geteuid()), gid: uint32(os.Getegid())}
	if namespace, err := call.ProcLink("ns/user"); err != nil || namespace != w.userNamespace {
		return c, errors.Join(errOwnNamespace, err)
	}
	if w.plan.Keep == 0 && c.uid != 0 {
		return c, nil // no leg of an ordinary user's can become anyone else
	}
	var caps [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3, Pid: int32(pid)}, &caps[0]); err != nil {
		return c, err
	}
	if c.caps = caps[0].Effective; c.caps&rootOverFiles == rootOverFiles {
		return c, nil
	}
	status := proc.Status(w.root, pid)
	ids := func(key string) (list []uint32) {
		for field := range strings.FieldsSeq(status[key]) {
			id, _ := strconv.ParseUint(field, 10, 32)
			list = append(list, uint32(id))
		}
		return list
	}
	const forFiles = 3 // its place among the four ids
	uids, gids := ids("Uid"), ids("Gid")
	if len(uids) <= forFiles || len(gids) <= forFiles {
		return c, unix.ESRCH
	}
	c.uid, c.gid, c.groups, c.lowered = uids[forFiles], gids[forFiles], ids("Groups"), true
	return c, nil
}

func (c *caller) has(capability int) bool { return c.caps&(1<<capability) != 0 }

// access asks the kernel whether the caller may use a name in a folder in the given ways.
func (c *caller) access(dir int, name string, mode uint32) error {
	if !c.lowered {
		// This tests the real user, and for anyone but root leaves the warden's capabilities out.
		return unix.Faccessat(dir, name, mode, 0)
	}
	answer := make(chan error, 1)
	go func() {
		// The thread is given back only once it is the warden's again; else it ends with this goroutine.
		runtime.LockOSThread()
		own, err := ownRights()
		if err == nil {
			err = c.become()
		}
		if err == nil {
			err = files.Uninterrupted(func() error { return unix.Faccessat2(dir, name, mode, unix.AT_EACCESS) })
		}
		if own.become() == nil {
			runtime.UnlockOSThread()
		}
		answer <- err
	}()
	return <-answer
}

func ownRights() (caller, error) {
	own := caller{uid: uint32(os.Geteuid()), gid: uint32(os.Getegid())}
	groups, err := unix.Getgroups()
	for _, group := range groups {
		own.groups = append(own.groups, uint32(group))
	}
	_, caps, capsErr := proc.Capabilities()
	own.caps = caps[0].Effective
	return own, errors.Join(err, capsErr)
}

// become gives the calling thread alone the caller's rights over files, and the means to take its own back.
func (c *caller) become() error {
	_, _, errno := unix.RawSyscall(unix.SYS_SETGROUPS, uintptr(len(c.groups)), uintptr(unsafe.Pointer(unsafe.SliceData(c.groups))), 0)
	if errno != 0 && errno != unix.EPERM { // where no one may set groups, the caller has the warden's
		return errno
	}
	if err := errors.Join(unix.Setfsgid(int(c.gid)), unix.Setfsuid(int(c.uid))); err != nil {
		return err
	}
	header, caps, err := proc.Capabilities()
	if err != nil {
		return err
	}
	caps[0].Effective = (c.caps | 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID) & caps[0].Permitted
	return unix.Capset(header, &caps[0])
}
