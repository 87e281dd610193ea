package legs

import (
	"io/fs"
	"os"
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
