package seccomp

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/notify"
)

// This file works out what a call would have done on the host.

// isTemporary reports whether a call opens a file with no name in the folder that is its path.
func isTemporary(c notify.FileCall) bool {
	return c.Op == notify.Open && c.Flags&unix.O_TMPFILE == unix.O_TMPFILE
}

// onlyReads reports whether a call would create a file if need be, but finds it there and
// opens it to read. That is how flock opens a lock file.
func onlyReads(c notify.FileCall) bool {
	return c.Op == notify.Open && c.Path.IsFile() && c.Flags&(unix.O_ACCMODE|unix.O_TRUNC|unix.O_EXCL) == unix.O_RDONLY
}

// cachesBytecode reports whether a call is Python's first step in saving a module that it
// has compiled. If that fails, Python goes on as if nothing had happened.
func cachesBytecode(c notify.FileCall) bool {
	const cache = "__pycache__"
	folder, name := filepath.Split(c.Path.Name)
	return c.Op == notify.Mkdir && name == cache ||
		c.Op == notify.Open && !c.Path.Exists() && filepath.Base(folder) == cache && strings.Contains(name, ".pyc.")
}

// boundToFail returns the error of a call that would change nothing for anyone, such as
// the mkdir of a folder that exists. Scripts make many of those, and they are no attempt to write.
func boundToFail(c notify.FileCall) unix.Errno {
	creates := c.Op == notify.Mkdir || c.Op == notify.Mknod || c.Op == notify.Symlink || c.Op == notify.Link ||
		c.Op == notify.Open && c.Flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL ||
		c.Op == notify.Rename && c.Flags&unix.RENAME_NOREPLACE != 0
	mayCreate := creates || c.Op == notify.Open && c.Flags&unix.O_CREAT != 0 || c.Op == notify.Rename && c.Flags&unix.RENAME_EXCHANGE == 0
	replaces := c.Op == notify.Rename && c.Flags&unix.RENAME_EXCHANGE == 0 && c.Path.Exists() && c.Path.ID != c.From.ID
	switch p := c.Path; {
	case c.From.Name != "" && !c.From.Exists(), !p.Exists() && !mayCreate:
		return unix.ENOENT
	case p.Exists() && creates:
		return unix.EEXIST
	case c.Op == notify.Open && p.IsLink():
		return unix.ELOOP
	case p.IsDir() && (c.Op == notify.Open && !isTemporary(c) || c.Op == notify.Truncate || c.Op == notify.Unlink || replaces && !c.From.IsDir()):
		return unix.EISDIR
	case !p.IsDir() && (c.Op == notify.Rmdir || isTemporary(c) || replaces && c.From.IsDir()):
		return unix.ENOTDIR
	case p.IsDir() && (c.Op == notify.Rmdir || replaces) && hasEntries(p.Name):
		return unix.ENOTEMPTY
	}
	return 0
}

func hasEntries(name string) bool {
	folder, err := os.Open(name)
	if err != nil {
		return false
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(1)
	return len(names) > 0
}

// hostRefuses returns the error of a call that the calling thread's user could not make with no fence either.
func hostRefuses(c notify.FileCall) (errno unix.Errno) {
	uid, written := os.Geteuid(), []string{filepath.Dir(c.Path.Name)}
	mayChangeMetadata := uid == 0 || uid == int(c.Path.UID)
	switch c.Op {
	case notify.Chmod, notify.Chown:
		if !mayChangeMetadata {
			return unix.EPERM
		}
		return 0
	case notify.Rename:
		written = append(written, filepath.Dir(c.From.Name))
	case notify.Utime, notify.Xattr, notify.Truncate, notify.Open:
		if c.Op == notify.Utime && mayChangeMetadata {
			return 0
		} else if c.Path.Exists() {
			written = []string{c.Path.Name}
		}
	}
	for _, name := range written {
		if errors.As(unix.Access(name, unix.W_OK), &errno) {
			break
		}
	}
	return errno
}

// intended names the change that a call means to make to one of its paths.
func intended(c notify.FileCall, p notify.Path) string {
	source := p.Name == c.From.Name
	switch {
	case c.Op == notify.Unlink || c.Op == notify.Rmdir || c.Op == notify.Rename && source:
		return fence.Deleted
	case !p.Exists():
		return fence.Created
	case c.Op == notify.Open && c.Flags&(unix.O_WRONLY|unix.O_TRUNC|unix.O_APPEND) == 0:
		return fence.Touched // it may only have meant to read
	case c.Op == notify.Open || c.Op == notify.Truncate || c.Op == notify.Rename:
		return fence.Modified
	}
	return fence.Metadata
}
