// Package rootfs shows a whole file system, the host's or a leg's, as an [fs.FS].
package rootfs

import (
	"io/fs"
	"os"
	"syscall"
)

// Host is the real file system, from its root. Unlike [os.DirFS] it takes
// names that are not UTF-8, and does not hang on opening a FIFO.
type Host struct{}

func (Host) Open(name string) (fs.File, error) {
	f, err := os.OpenFile("/"+name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (Host) Stat(name string) (fs.FileInfo, error)      { return os.Stat("/" + name) }
func (Host) Lstat(name string) (fs.FileInfo, error)     { return os.Lstat("/" + name) }
func (Host) ReadLink(name string) (string, error)       { return os.Readlink("/" + name) }
func (Host) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir("/" + name) }
