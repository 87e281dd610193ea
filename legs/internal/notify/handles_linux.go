package notify

import (
	"errors"
	"path"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// handles are the open folders through which a listener looks at its callers. A leg
// waits while its call is decoded, and most of that time would go on walking the same paths again.
type handles struct {
	root      string         // as in [Listener]
	pid, proc int            // the last caller, or zero, and its folder under /proc
	folders   map[string]int // those that the present call has needed
	buffer    [unix.PathMax]byte
}

// ProcLink reads one of the links in the caller's folder under /proc.
func (c *Call) ProcLink(name string) (target string, err error) {
	read := func() {
		var n int
		n, err = unix.Readlinkat(c.proc, name, c.buffer[:])
		target = string(c.buffer[:max(n, 0)])
	}
	if c.pid == c.PID {
		if read(); err == nil { // else the folder may be that of an earlier process with this number
			return target, nil
		}
	}
	c.closeProc()
	if c.proc, err = unix.Open(c.root+"/proc/"+strconv.Itoa(c.PID), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0); err == nil {
		c.pid = c.PID
		read()
	}
	switch {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ESRCH):
		return "", unix.EBADF
	case err != nil:
		return "", ErrUnreadable
	}
	return target, nil
}

func (h *handles) closeProc() {
	if h.pid != 0 {
		_ = unix.Close(h.proc)
	}
	h.pid = 0
}

// Folder opens a folder of the legs' view by a clean, absolute path that must have no link
// in it. The descriptor is the call's, and lasts until it is answered or [Call.CloseFolders] is called.
func (c *Call) Folder(name string) (fd int, err error) {
	fd, open := c.folders[name]
	if !open {
		if fd, err = files.OpenFolder(unix.AT_FDCWD, c.root+name); err == nil {
			c.folders[name] = fd
		}
	}
	return fd, err
}

// CloseFolders closes all that [Call.Folder] has opened.
func (c *Call) CloseFolders() {
	for _, fd := range c.folders {
		_ = unix.Close(fd)
	}
	clear(c.folders)
}

// lstat stamps a clean, absolute path of the legs' view. One that is too long to be
// used whole is an error, since the policies could not look at it.
func (c *Call) lstat(name string) (files.Stamp, error) {
	if fd, open := c.folders[path.Dir(name)]; open && name != "/" && len(c.root)+len(name) < unix.PathMax {
		return files.StatAt(fd, path.Base(name))
	}
	return files.Lstat(c.root + name)
}
