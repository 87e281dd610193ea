// Package tamper notices what legs do to the files that they really can write.
//
// [Files] guards the copy of the subject, a [Tree] lists what changed
// in a folder, and [Search] finds rewritten bytes in writable folders.
package tamper

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/legate-ci/legate/watch/files"
)

// read returns a file's stamp, and whether that is old enough to be relied on.
func read(path string) (s files.Stamp, settled bool, err error) {
	if s, err = files.Lstat(path); err != nil {
		return s, false, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	return s, !s.Young(time.Now()), nil
}

func open(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
}

// Files is a list of files that must keep their bytes. The zero value is empty.
type Files struct{ list []*file }

type file struct {
	path  string
	data  []byte
	proof files.Stamp // one under which the bytes were right, or the zero stamp
}

// Add expects the file at path to hold data.
func (all *Files) Add(path string, data []byte) {
	all.list = append(all.list, &file{path: path, data: data})
}

// Changed returns the first file that does not hold its bytes, and the error
// if it could not be read. It reads only those whose stamps have moved.
func (all *Files) Changed() (path string, err error) {
	for _, f := range all.list {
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
