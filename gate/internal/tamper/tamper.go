// Package tamper notices what legs do to the files that they really can write.
//
// [Files] guards the copy of the subject, [Summary] tells whether a destination
// was written, and [Search] finds rewritten bytes in writable folders.
package tamper

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A stamp moves when a file changes, unless both happen within one clock tick.
type stamp struct {
	inode, links uint64
	mode         uint32
	size         int64
	mtime, ctime int64
}

// tick is longer than any file system's that a sandbox would lie on.
const tick = 20 * time.Millisecond

// read returns a file's stamp, and whether that is old enough to be relied on.
func read(path string) (s stamp, settled bool, err error) {
	var st unix.Stat_t
	if err := unix.Lstat(path, &st); err != nil {
		return stamp{}, false, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	//nolint:unconvert // the fields' types differ between systems
	s = stamp{st.Ino, uint64(st.Nlink), uint32(st.Mode), st.Size, st.Mtim.Nano(), st.Ctim.Nano()}
	return s, time.Since(time.Unix(0, s.ctime)) > tick, nil
}

func open(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
}

// Files is a list of files that must keep their bytes. The zero value is empty.
type Files struct{ list []*file }

type file struct {
	path  string
	data  []byte
	proof stamp // one under which the bytes were right, or the zero stamp
}

// Add expects the file at path to hold data.
func (files *Files) Add(path string, data []byte) {
	files.list = append(files.list, &file{path: path, data: data})
}

// Changed returns the first file that does not hold its bytes, and the error
// if it could not be read. It reads only those whose stamps have moved.
func (files *Files) Changed() (path string, err error) {
	for _, f := range files.list {
		now, settled, err := read(f.path)
		if err != nil {
			return f.path, err
		}
		if now == f.proof {
			continue
		}
		if same, err := f.intact(); !same {
			return f.path, err
		}
		if settled {
			f.proof = now
		}
	}
	return "", nil
}

func (f *file) intact() (bool, error) {
	r, err := open(f.path)
	if err != nil {
		return false, err
	}
	defer r.Close()
	data := make([]byte, len(f.data)+1)
	n, _ := io.ReadFull(r, data)
	return bytes.Equal(data[:n], f.data), nil
}

// Summary is a value that changes when anything at or below path is written.
func Summary(path string) string {
	digest := sha256.New()
	_ = filepath.WalkDir(path, func(name string, _ fs.DirEntry, err error) error {
		if s, _, statErr := read(name); err == nil && statErr == nil {
			fmt.Fprintf(digest, "%q %v\n", name, s)
		}
		return nil
	})
	return string(digest.Sum(nil))
}
