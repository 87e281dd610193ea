package notify

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// A Call is a system call at which a leg waits.
type Call struct {
	Name string
	PID  int // of the calling thread
	Args [6]uint64
	root string
}

// ErrUnreadable means that the kernel hides the caller from this process, as it
// does one that is not dumpable or has become another user. What the call would do
// is unknown. Any other error in decoding is the [unix.Errno] that the call is bound to get.
var ErrUnreadable = errors.New("the arguments of a system call cannot be read")

// Read fills p from the caller's memory, and stops short where that ends.
func (c *Call) Read(address uint64, p []byte) (int, error) {
	local := unix.Iovec{Base: &p[0]}
	local.SetLen(len(p))
	n, err := unix.ProcessVMReadv(c.PID, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(p)}}, 0)
	if err != nil && !errors.Is(err, unix.EFAULT) && !errors.Is(err, unix.ESRCH) {
		err = ErrUnreadable
	}
	return max(n, 0), err
}

// Text reads a string that is no longer than a path.
func (c *Call) Text(address uint64) (string, error) {
	var buffer [unix.PathMax]byte
	n, err := c.Read(address, buffer[:])
	text, _, ended := bytes.Cut(buffer[:n], []byte{0})
	if err == nil && !ended {
		err = unix.ENAMETOOLONG
	}
	return string(text), err
}

// Write copies p into the caller's memory.
func (c *Call) Write(address uint64, p []byte) error {
	local := unix.Iovec{Base: &p[0]}
	local.SetLen(len(p))
	n, err := unix.ProcessVMWritev(c.PID, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(p)}}, 0)
	if err == nil && n < len(p) {
		return unix.EFAULT
	}
	return err
}

// A Path is a file as a call means it.
type Path struct {
	Name        string // absolute in the legs' view, with no link in its folders
	files.Stamp        // zero if there is no such file
	// Handle is set for an open file that has no name, such as a pipe or one that was
	// removed. It is the file's link under /proc, and Name is the last that it had, if any.
	Handle string
	given  string
}

// Resolve finds the file that the caller means by a name and the descriptor of a
// folder, or AT_FDCWD; an empty name means the descriptor's own file. Only the last
// part of the name may be missing, and follow says whether a link there is followed.
// If a folder on the way is missing, the error comes with the Name that was meant.
func (c *Call) Resolve(dir int32, name string, follow bool) (Path, error) {
	start := "fd/" + strconv.Itoa(int(dir))
	if path.IsAbs(name) {
		start = "root"
	} else if dir == unix.AT_FDCWD {
		start = "cwd"
	}
	at, err := c.procLink(start)
	if err != nil {
		return Path{}, err
	}
	if p, ok := c.nameless("/proc/"+strconv.Itoa(c.PID)+"/"+start, at); ok && name == "" {
		return p, nil
	}
	const maxLinks = 40 // the kernel's own limit
	p, links := Path{Name: at}, 0
	for rest, tried := strings.Split(strings.TrimRight(name, "/"), "/"), -1; len(rest) > 0; {
		if last := len(rest) - 1; last > 1 && tried < links { // most paths have no link in their folders
			if tried = links; c.isPlainFolder(p.Name + "/" + strings.Join(rest[:last], "/")) {
				p.Name, rest = path.Join(p.Name, path.Join(rest[:last]...)), rest[last:]
			}
		}
		parent := p.Name
		p, rest = Path{Name: path.Join(parent, rest[0])}, rest[1:]
		if p.Name == "/proc/self" || p.Name == "/proc/thread-self" {
			p.Name = "/proc/" + strconv.Itoa(c.PID) // the link would lead to this process
		}
		switch p.Stamp, err = files.Lstat(c.root + p.Name); {
		case err != nil && (len(rest) > 0 || !errors.Is(err, unix.ENOENT)):
			return Path{Name: path.Join(p.Name, path.Join(rest...))}, err
		case len(rest) > 0 && !p.IsDir() && !p.IsLink():
			return Path{}, unix.ENOTDIR
		case !p.IsLink() || len(rest) == 0 && !follow:
			continue
		}
		target, err := os.Readlink(c.root + p.Name)
		if links++; err != nil {
			return Path{}, errors.Unwrap(err)
		} else if links > maxLinks {
			return Path{}, unix.ELOOP
		}
		if open, ok := c.nameless(p.Name, target); ok && len(rest) == 0 {
			return open, nil
		}
		if p.Name, rest = parent, append(strings.Split(target, "/"), rest...); path.IsAbs(target) {
			if p.Name, err = c.procLink("root"); err != nil {
				return Path{}, err
			}
		}
	}
	return p, nil
}

// isPlainFolder reports whether a path leads to a folder without a link or a step back.
func (c *Call) isPlainFolder(name string) bool {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if strings.Contains(name, "/..") {
		return false
	}
	fd, err := unix.Openat2(unix.AT_FDCWD, c.root+name, &how)
	return err == nil && unix.Close(fd) == nil
}

// nameless reports whether link is a descriptor's, under /proc, and leads to a file with no name.
func (c *Call) nameless(link, target string) (p Path, ok bool) {
	name, removed := strings.CutSuffix(target, " (deleted)")
	if !strings.HasPrefix(link, "/proc/") || !strings.Contains(link, "/fd/") || path.IsAbs(target) && !removed {
		return p, false
	}
	fd, err := unix.Open(c.root+link, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return p, false
	}
	defer unix.Close(fd)
	p = Path{Name: name, Handle: link}
	if !removed {
		p.Name = link
	}
	p.Stamp, _ = files.Fstat(fd)
	named, _ := files.Lstat(c.root + target) // a name may really end so
	return p, !removed || named.ID != p.ID
}

// procLink reads one of the links in the caller's folder under /proc.
func (c *Call) procLink(name string) (string, error) {
	target, err := os.Readlink(c.root + "/proc/" + strconv.Itoa(c.PID) + "/" + name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", unix.EBADF
	case err != nil:
		return "", ErrUnreadable
	}
	return target, nil
}
