package shadow

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/notify"
	"github.com/legate-ci/legate/watch/files"
)

// This file works out what the host would have said to a call, in the order in
// which the kernel checks. Zero means that the call would have succeeded.

// first returns the first error that a check finds.
func first(checks ...func() unix.Errno) unix.Errno {
	for _, check := range checks {
		if errno := check(); errno != 0 {
			return errno
		}
	}
	return 0
}

func when(condition bool, errno unix.Errno) func() unix.Errno {
	return func() unix.Errno {
		if condition {
			return errno
		}
		return 0
	}
}

// hostRefuses judges a call on one path.
func (w *World) hostRefuses(r *request) unix.Errno {
	c, s := &r.caller, r.to
	switch {
	case r.Op == notify.Mkdir || r.Op == notify.Mknod || r.Op == notify.Symlink || r.Op == notify.Open && !s.Exists():
		return first(w.reachable(c, s), when(s.Exists(), unix.EEXIST), w.mayAdd(c, s))
	case !s.Exists():
		return unix.ENOENT
	case r.removes():
		return first(w.reachable(c, s), w.mayRemove(c, s, r.Op == notify.Rmdir), w.notHostMount(s), isEmpty(s))
	}
	const exclusive = unix.O_CREAT | unix.O_EXCL
	writable, owned := w.may(c, s, s.base, unix.W_OK), when(!w.owns(c, s.Name, s.Stamp), unix.EPERM)
	needs := owned
	switch r.Op {
	case notify.Open:
		if r.Flags&exclusive == exclusive || r.Flags&unix.O_DIRECTORY != 0 {
			return unix.EEXIST
		} else if needs = writable; r.Flags&unix.O_ACCMODE != unix.O_WRONLY {
			needs = w.may(c, s, s.base, unix.R_OK|unix.W_OK)
		}
	case notify.Truncate:
		needs = writable
	case notify.Utime: // whoever may write a file may set its times to now
		if r.Address == 0 && owned() != 0 {
			needs = writable
		}
	case notify.Xattr:
		if name, _ := r.call.Text(r.Address); strings.HasPrefix(name, "user.") {
			needs = writable
		}
	case notify.Chown:
		needs = when(!w.mayChown(r), unix.EPERM)
	}
	return first(w.reachable(c, s), when(w.mounts.holding(s.Name).readOnly, unix.EROFS), needs)
}

// hostRefusesMove judges a rename or a link. badName is the error for a name that the call does not take.
func (w *World) hostRefusesMove(r *request, badName unix.Errno) unix.Errno {
	c, from, to := &r.caller, r.from, r.to
	apart := when(w.apartOnHost(r), unix.EXDEV)
	if r.Op == notify.Link {
		return first(w.reachable(c, from), when(!from.Exists(), unix.ENOENT), w.reachable(c, to), when(to.Exists(), unix.EEXIST),
			when(badName != 0, badName), apart, w.mayLink(c, from), w.mayAdd(c, to), when(from.IsDir(), unix.EPERM))
	}
	exchange, target := r.Flags&unix.RENAME_EXCHANGE != 0, w.mayAdd(c, to)
	inTheWay := unix.ENOTEMPTY
	if exchange {
		target, inTheWay = w.mayRemove(c, to, to.IsDir()), unix.EINVAL
	} else if to.Exists() {
		target = w.mayRemove(c, to, from.IsDir())
	}
	errno := first(w.reachable(c, from), w.reachable(c, to), apart, when(badName == unix.EBUSY, badName), when(!from.Exists(), unix.ENOENT),
		when(to.Exists() && r.Flags&unix.RENAME_NOREPLACE != 0, unix.EEXIST), when(!to.Exists() && exchange, unix.ENOENT), when(badName != 0, badName),
		when(files.Within(path.Dir(to.Name), from.Name), unix.EINVAL), when(files.Within(path.Dir(from.Name), to.Name), inTheWay))
	if errno != 0 || w.sameFile(from, to) {
		return errno
	}
	checks := []func() unix.Errno{w.mayRemove(c, from, from.IsDir()), target}
	for _, s := range []*spot{from, to} {
		// A folder that gets another parent has its entry ".." written.
		if s.IsDir() && (s == from || exchange) && path.Dir(from.Name) != path.Dir(to.Name) {
			checks = append(checks, w.may(c, s, s.base, unix.W_OK))
		}
	}
	if checks = append(checks, w.notHostMount(from), w.notHostMount(to)); !exchange {
		checks = append(checks, isEmpty(to))
	}
	return first(checks...)
}

// reachable checks that the caller can get to a spot's folder, from the root or from where it is.
func (w *World) reachable(c *caller, s *spot) func() unix.Errno {
	return func() unix.Errno {
		dir := path.Dir(s.Name)
		if c.has(unix.CAP_DAC_OVERRIDE) || c.access(int(w.top.Fd()), "."+dir, unix.X_OK) == nil {
			return 0
		}
		cwd, _ := os.Readlink(w.procOf(c.pid) + "/cwd")
		if way, err := filepath.Rel(cwd, dir); err == nil {
			if here, err := files.OpenFolder(int(w.top.Fd()), "."+cwd); err == nil {
				defer unix.Close(here)
				return errnoOf(c.access(here, way, unix.X_OK))
			}
		}
		return unix.EACCES
	}
}

// may checks the caller's access to a name in a spot's folder. The view is stricter
// than the host where it is read-only, and for a file that can be written but not read.
func (w *World) may(c *caller, s *spot, name string, mode uint32) func() unix.Errno {
	return func() unix.Errno {
		err := c.access(s.dir, name, mode)
		file := path.Join(path.Dir(s.Name), name)
		if err != nil && !s.real && !files.Within(file, w.plan.Scratch) && (s.layer == nil || !s.layer.holds(file)) {
			shown, _ := files.StatAt(s.dir, name)
			if own, _ := files.Lstat(file); own.Ctime == shown.Ctime && own.Mode == shown.Mode {
				err = c.access(unix.AT_FDCWD, file, mode)
			}
		}
		return errnoOf(err)
	}
}

func (w *World) mayAdd(c *caller, s *spot) func() unix.Errno {
	return w.may(c, s, ".", unix.W_OK|unix.X_OK)
}

func (w *World) mayRemove(c *caller, s *spot, asFolder bool) func() unix.Errno {
	return func() unix.Errno {
		var guarded bool
		if !w.owns(c, s.Name, s.Stamp) {
			folder, _ := files.Fstat(s.dir)
			guarded = folder.Mode&unix.S_ISVTX != 0 && !w.owns(c, path.Dir(s.Name), folder)
		}
		return first(w.mayAdd(c, s), when(guarded, unix.EPERM), when(asFolder && !s.IsDir(), unix.ENOTDIR), when(!asFolder && s.IsDir(), unix.EISDIR))
	}
}

// protectedLinks says whether the kernel keeps users from linking what they cannot write.
var protectedLinks = sync.OnceValue(func() bool {
	setting, _ := os.ReadFile("/proc/sys/fs/protected_hardlinks")
	return string(setting) != "0\n"
})

func (w *World) mayLink(c *caller, s *spot) func() unix.Errno {
	return func() unix.Errno {
		if w.owns(c, s.Name, s.Stamp) || !protectedLinks() ||
			s.IsFile() && s.Mode&(unix.S_ISUID|unix.S_ISGID) == 0 && w.may(c, s, s.base, unix.R_OK|unix.W_OK)() == 0 {
			return 0
		}
		return unix.EPERM
	}
}

func (w *World) mayChown(r *request) bool {
	c := &r.caller
	if c.has(unix.CAP_CHOWN) || r.UID == -1 && r.GID == -1 {
		return true
	}
	groups := c.groups
	if !c.lowered {
		groups = w.plan.Groups
	}
	gid := uint32(r.GID)
	return w.owns(c, r.Path.Name, r.Path.Stamp) && (r.UID == -1 || uint32(r.UID) == c.uid) && (r.GID == -1 || gid == c.gid || slices.Contains(groups, gid))
}

// owns reports whether the host treats the caller as a file's owner.
func (w *World) owns(c *caller, name string, s files.Stamp) bool {
	return s.UID == c.uid && !w.standIns[name] || c.has(unix.CAP_FOWNER) && w.plan.AllIDs
}

// ownsOnlyInView reports whether a spot or its folder is a stand-in, which gives the user rights that the host does not.
func (w *World) ownsOnlyInView(s *spot) bool {
	return w.standIns[s.Name] || w.standIns[path.Dir(s.Name)]
}

func (w *World) notHostMount(s *spot) func() unix.Errno {
	return when(s.mountPoint && w.mounts.holding(s.Name).at == s.Name, unix.EBUSY)
}

func isEmpty(s *spot) func() unix.Errno {
	return func() unix.Errno {
		if !s.IsDir() {
			return 0
		}
		names, _ := namesIn(s.dir, s.base)
		return when(len(names) > 0, unix.ENOTEMPTY)()
	}
}
