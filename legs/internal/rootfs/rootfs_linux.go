package rootfs

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// At reads the files below root, a descriptor of a leg's top folder. Links
// resolve as they do for the leg.
func At(root *os.File) fs.FS { return viewFS{root} }

type viewFS struct{ root *os.File }

func (v viewFS) open(name string, flags uint64) (*os.File, error) {
	how := unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT}
	fd, err := unix.Openat2(int(v.root.Fd()), name, &how)
	// The kernel gives up on ".." if a rename happens anywhere meanwhile.
	for tries := 0; errors.Is(err, unix.EAGAIN) && tries < 100; tries++ {
		fd, err = unix.Openat2(int(v.root.Fd()), name, &how)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(fd), path.Join("/", name)), nil
}

func (v viewFS) Open(name string) (fs.File, error) {
	f, err := v.open(name, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (v viewFS) Stat(name string) (fs.FileInfo, error) { return v.stat(name, 0) }

func (v viewFS) Lstat(name string) (fs.FileInfo, error) { return v.stat(name, unix.O_NOFOLLOW) }

func (v viewFS) stat(name string, flags uint64) (fs.FileInfo, error) {
	f, err := v.open(name, unix.O_PATH|flags)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Stat()
}

func (v viewFS) ReadLink(name string) (string, error) {
	f, err := v.open(name, unix.O_PATH|unix.O_NOFOLLOW)
	if err != nil {
		return "", err
	}
	defer f.Close()
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(int(f.Fd()), "", target)
	if err != nil {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: err}
	}
	return string(target[:n]), nil
}

// ReadDir stats each entry in the view. The entries of an os.File would do so
// by their path, in the real file system.
func (v viewFS) ReadDir(name string) ([]fs.DirEntry, error) {
	dir, err := v.open(name, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	slices.Sort(names)
	entries := make([]fs.DirEntry, 0, len(names))
	for _, child := range names {
		info, statErr := v.Lstat(path.Join(name, child))
		if statErr == nil {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		} else if !errors.Is(statErr, fs.ErrNotExist) {
			err = statErr
		}
	}
	return entries, err
}
