package legs

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
)

// hostFS is the real file system, from its root. Unlike [os.DirFS] it takes
// names that are not UTF-8, and does not hang on opening a FIFO.
type hostFS struct{}

func (hostFS) Open(name string) (fs.File, error) {
	f, err := os.OpenFile("/"+name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (hostFS) Stat(name string) (fs.FileInfo, error)      { return os.Stat("/" + name) }
func (hostFS) Lstat(name string) (fs.FileInfo, error)     { return os.Lstat("/" + name) }
func (hostFS) ReadLink(name string) (string, error)       { return os.Readlink("/" + name) }
func (hostFS) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir("/" + name) }

// resolveIn follows the links in an absolute path as files shows them, and
// keeps what does not exist.
func resolveIn(files fs.FS, name string) string {
	const maxLinks = 40 // the kernel's own limit
	resolved, links := "/", 0
	for rest := strings.Split(name, "/"); len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		target, err := fs.ReadLink(files, next[1:])
		if err != nil || links == maxLinks {
			resolved = next
			continue
		}
		if links++; path.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved
}
