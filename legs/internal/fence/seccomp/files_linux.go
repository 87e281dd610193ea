package seccomp

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/legs/internal/notify/reach"
	"github.com/legate-ci/legate/legs/internal/tree"
	"github.com/legate-ci/legate/watch/files"
)

const sharedMemory = "/dev/shm"

func (e *enforcer) filePolicy() notify.Policy {
	return notify.Policy{Calls: notify.FileCalls(notify.Changes...), Decide: func(call *notify.Call) notify.Answer {
		var c notify.FileCall
		err := call.Decode(func() (err error) { c, err = call.File(); return err })
		if errors.Is(err, unix.ENAMETOOLONG) && len(c.Path.Name)+len(c.From.Name) >= unix.PathMax {
			err = notify.ErrUnreadable // too long for the listener, but the leg may have a shorter way there
		}
		if err != nil {
			return e.undecoded(call, err)
		}
		return e.judge(call, c)
	}}
}

// bindPolicy judges the file that binding a Unix socket creates.
func (e *enforcer) bindPolicy() notify.Policy {
	return notify.Policy{Calls: notify.Named("bind"), Decide: func(call *notify.Call) notify.Answer {
		switch addresses, err := reach.Addresses(call); {
		case err != nil:
			return e.undecoded(call, err)
		case len(addresses) == 0 || addresses[0].File.Name == "":
			return notify.Continue
		case addresses[0].File.Exists():
			return notify.Fail(unix.EADDRINUSE)
		default:
			return e.judge(call, notify.FileCall{Op: notify.Mknod, Mode: unix.S_IFSOCK, Path: addresses[0].File})
		}
	}}
}

// flagsPolicy judges the ioctls, such as chattr's, that change a file through a descriptor that is open only to read.
func (e *enforcer) flagsPolicy() notify.Policy {
	const setVersion, setExtendedFlags = 0x40087602, 0x401c5820 // FS_IOC_SETVERSION, FS_IOC_FSSETXATTR
	policy := notify.Policy{Decide: func(call *notify.Call) notify.Answer {
		c := notify.FileCall{Op: notify.Chmod}
		if err := call.Decode(func() (err error) { c.Path, err = call.Resolve(int32(call.Args[0]), "", false); return err }); err != nil {
			return e.undecoded(call, err)
		}
		return e.judge(call, c)
	}}
	for _, request := range []uint32{unix.FS_IOC_SETFLAGS, unix.FS_IOC_ENABLE_VERITY, unix.FS_IOC_SET_ENCRYPTION_POLICY, setVersion, setExtendedFlags} {
		policy.Calls = append(policy.Calls, notify.Match{Name: "ioctl", Arg: 1, Equals: request})
	}
	return policy
}

func (e *enforcer) undecoded(call *notify.Call, err error) notify.Answer {
	return notify.Undecoded(err, func() { e.log.Difference(reach.Unreadable("", call)) })
}

// A standing says what becomes of a write to a path that is not protected.
type standing int

const (
	denied  standing = iota
	listed           // it happens, and is among the leg's writes
	private          // it happens, and is the leg's own business
)

// judge decides a call that changes a file.
func (e *enforcer) judge(call *notify.Call, c notify.FileCall) notify.Answer {
	if c.Op == 0 || onlyReads(c) {
		return notify.Continue
	}
	e.BeforeWrite(func() bool { return c.MayStore() && tree.InMemory(c.Path.Name) })
	e.mu.Lock()
	defer e.mu.Unlock()
	ends := []notify.Path{c.Path}
	if c.From.Name != "" {
		ends = append(ends, c.From)
		e.noteOldLandlock(c)
	}
	if !slices.ContainsFunc(ends, func(p notify.Path) bool { return !e.surelyOwn(c, p) }) {
		return notify.Continue
	}
	// The kernel knows best how a call fails, but only one that is allowed can be left to it.
	held := func(p notify.Path) bool { return e.standing(c, p) == denied || e.covers(p.Name) || e.above(p.Name) }
	if errno := boundToFail(c); errno != 0 && slices.ContainsFunc(ends, held) {
		return notify.Fail(errno)
	}
	if e.sqliteReads(call, c) || e.breaches(c) {
		return refusal(c)
	}
	refused := slices.DeleteFunc(slices.Clone(ends), func(p notify.Path) bool { return e.standing(c, p) != denied })
	if len(refused) == 0 {
		e.noteNewWay(c)
		e.admit(c)
		return notify.Continue
	}
	var errno unix.Errno
	if call.AsCaller(func() { errno = hostRefuses(c) }); errno != 0 {
		return notify.Fail(errno)
	}
	if c.Op == notify.Link && len(refused) == 1 && refused[0].Name == c.From.Name {
		e.log.Difference(fence.Difference{Path: c.From.Name, Message: "a hard link to it failed as if across devices, since the leg could have written through the link"})
		return notify.Fail(unix.EXDEV)
	}
	for _, p := range refused {
		e.deny(c, p)
	}
	return refusal(c)
}

// refusal is the error that programs expect when they may not do this.
func refusal(c notify.FileCall) notify.Answer {
	if c.Op == notify.Chmod || c.Op == notify.Chown {
		return notify.Fail(unix.EPERM)
	}
	return notify.Fail(unix.EACCES)
}

// surelyOwn spares most calls the search of the protected paths: those on a file of the
// sandbox that has no other name, on one that has no name at all, and on a harmless device.
func (e *enforcer) surelyOwn(c notify.FileCall, p notify.Path) bool {
	switch {
	case p.Handle != "" && (p.Links == 0 || p.Name == p.Handle):
		return c.Op != notify.Open || ownProcess(p.Handle)
	case c.Op == notify.Open && p.Kind() == unix.S_IFCHR:
		return strings.HasPrefix(p.Name, "/dev/pts/") ||
			slices.Contains([]string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx"}, p.Name)
	}
	return inside(c, p, e.spec.Home) && !makesDevice(c) && (p.Links < 2 || p.IsDir())
}

// inside reports whether a call on p stays within root. Removing root itself changes the folder above it.
func inside(c notify.FileCall, p notify.Path, root string) bool {
	return files.Within(p.Name, root) && (p.Name != root || c.Op != notify.Rename && c.Op != notify.Unlink && c.Op != notify.Rmdir)
}

// ownProcess reports whether a path lies in the folder, under /proc, of one of the run's processes.
func ownProcess(name string) bool {
	number, _, _ := strings.Cut(strings.TrimPrefix(name, "/proc/"), "/")
	pid, err := strconv.Atoi(number)
	return err == nil && reach.Owns("", pid)
}

func makesDevice(c notify.FileCall) bool {
	return c.Op == notify.Mknod && files.Stamp{Mode: c.Mode}.IsDevice()
}

func (e *enforcer) standing(c notify.FileCall, p notify.Path) standing {
	isState, leadsToState := e.inState(p.Name)
	opensFIFO := c.Op == notify.Open && p.Kind() == unix.S_IFIFO
	switch {
	case makesDevice(c) || c.Op == notify.Open && p.IsDevice(): // it could lead to the disk itself
		return denied
	case inside(c, p, e.spec.Home) || c.Op == notify.Open && ownProcess(p.Name):
		return private
	case files.Within(p.Name, e.spec.Scratch) || files.Within(p.Name, "/proc") || files.Within(p.Name, "/sys"):
		return denied
	case opensFIFO && !e.made[p.Name] && !e.spec.Disposable: // its reader could write on the leg's behalf
		return denied
	case slices.ContainsFunc(e.spec.Writable, func(root string) bool { return inside(c, p, root) }):
		return private
	case e.spec.Disposable || isState || leadsToState && c.Op == notify.Mkdir || e.ownSharedMemory(c, p):
		return listed
	}
	return denied
}

// ownSharedMemory reports whether p is a new name in the folder for shared memory, or lies in one that a leg made.
func (e *enforcer) ownSharedMemory(c notify.FileCall, p notify.Path) bool {
	rest, below := files.Below(p.Name, sharedMemory)
	top, _, _ := strings.Cut(rest, "/")
	return below && (e.made[sharedMemory+"/"+top] || rest == top && !p.Exists() || isTemporary(c) && rest == ".") && e.sharedMemoryIsOpen()
}

// admit notes how things stand before a call that is let through.
func (e *enforcer) admit(c notify.FileCall) {
	isFIFO := c.Op == notify.Mknod && c.Mode&unix.S_IFMT == unix.S_IFIFO
	if !c.Path.Exists() && (isFIFO || filepath.Dir(c.Path.Name) == sharedMemory) {
		e.made[c.Path.Name] = true
	}
	listsTarget := e.standing(c, c.Path) == listed && !isTemporary(c)
	if listsTarget {
		e.changed.note(c.Path.Name)
		if c.Path.Links > 1 && c.Path.IsFile() {
			e.changed.noteOtherNames(c.Path.Name, c.Path.ID)
		}
	}
	if c.Op != notify.Rename {
		return
	}
	listsSource := e.standing(c, c.From) == listed
	if !listsSource && !listsTarget {
		return
	}
	eachMoved(c, func(from, to string) {
		if listsSource {
			e.changed.note(from)
		}
		if listsTarget {
			e.changed.note(to)
		}
	})
}

// eachMoved visits every file that a rename would move, by its name under the old path and under the new.
func eachMoved(c notify.FileCall, visit func(from, to string)) {
	if movesOneFile(c) {
		visit(c.From.Name, c.Path.Name)
		return
	}
	tops := []string{c.From.Name}
	if c.Flags&unix.RENAME_EXCHANGE != 0 {
		tops = append(tops, c.Path.Name)
	}
	for _, top := range tops {
		_ = filepath.WalkDir(top, func(name string, _ fs.DirEntry, _ error) error {
			visit(c.From.Name+name[len(top):], c.Path.Name+name[len(top):])
			return nil
		})
	}
}

// movesOneFile reports whether a rename moves nothing that another path could lie under or lead through.
func movesOneFile(c notify.FileCall) bool {
	return c.From.IsFile() && c.Flags&unix.RENAME_EXCHANGE == 0
}

// deny records a write that would have happened on the host.
func (e *enforcer) deny(c notify.FileCall, p notify.Path) {
	if !isTemporary(c) {
		e.noteAttempt(c, p)
	}
	if cachesBytecode(c) {
		return
	}
	d := fence.Difference{Path: p.Name, MayHideWrite: e.besideProtected(c, p)}
	d.Message = "a write to it was denied, since seccomp has no throwaway layer: list it under rewrite or writable, or pass --disposable on a throwaway machine"
	if e.spec.Disposable {
		d.Message = "a write to it was denied: devices, the kernel's settings and legate's own files are held on a disposable machine too"
	} else if d.MayHideWrite {
		d.Message += "; it lies beside a protected path, which may have been written next"
	}
	e.log.Difference(d)
}

// noteAttempt lists a write that was denied. Of several to one path it keeps the first, unless that only opened it.
func (e *enforcer) noteAttempt(c notify.FileCall, p notify.Path) {
	if before, ok := e.denied[p.Name]; !ok || before.Change == fence.Touched {
		change := intended(c, p)
		isDir := p.IsDir() || change == fence.Created && (c.Op == notify.Mkdir || c.From.IsDir())
		e.denied[p.Name] = fence.Write{Path: p.Name, Change: change, Dir: isDir, Blocked: true}
	}
}

// noteOldLandlock reports a move that the first version of Landlock fails, whatever its rules.
func (e *enforcer) noteOldLandlock(c notify.FileCall) {
	if e.abi < 2 && c.From.Exists() && filepath.Dir(c.From.Name) != filepath.Dir(c.Path.Name) {
		e.log.Difference(fence.Difference{Message: "before Linux 5.19, a rename or link from one folder to another fails as if across devices"})
	}
}
