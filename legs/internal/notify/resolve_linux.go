package notify

import (
	"errors"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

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
	start := "cwd"
	if path.IsAbs(name) {
		start = "root"
	} else if dir != unix.AT_FDCWD {
		start = "fd/" + strconv.Itoa(int(dir))
	}
	if c.start != start { // the two names of a rename mostly start in one place
		at, err := c.ProcLink(start)
		if err != nil {
			return Path{}, err
		}
		c.start, c.startsAt = start, at
	}
	at := c.startsAt
	if name == "" {
		if p, ok := c.nameless("/proc/"+strconv.Itoa(c.PID)+"/"+start, at); ok {
			return p, nil
		}
		at, name = path.Dir(at), strings.TrimPrefix(path.Base(at), "/")
	}
	const maxLinks = 40 // the kernel's own limit
	p, links := Path{Name: at}, 0
	for rest, tried := strings.Split(strings.TrimRight(name, "/"), "/"), -1; len(rest) > 0; {
		if last := len(rest) - 1; tried < links { // most paths have no link in their folders
			if tried = links; c.isPlainFolder(p.Name + "/" + strings.Join(rest[:last], "/")) {
				p.Name, rest = path.Join(p.Name, path.Join(rest[:last]...)), rest[last:]
			}
		}
		parent := p.Name
		p, rest = Path{Name: path.Join(parent, rest[0])}, rest[1:]
		if p.Name == "/proc/self" || p.Name == "/proc/thread-self" {
			p.Name = "/proc/" + strconv.Itoa(c.PID) // the link would lead to this process
		}
		var err error
		switch p.Stamp, err = c.lstat(p.Name); {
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
			if p.Name, err = c.ProcLink("root"); err != nil {
				return Path{}, err
			}
		}
	}
	return p, nil
}

// isPlainFolder reports whether a path leads to a folder without a link or a step back.
func (c *Call) isPlainFolder(name string) bool {
	if strings.Contains(name, "/..") {
		return false
	}
	_, err := c.Folder(path.Clean(name))
	return err == nil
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
