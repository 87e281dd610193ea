package stub

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// A root is the folder that legs really write. No fence holds this process, so it
// follows no link that a leg has left there to a file outside. Its methods take
// absolute paths, and set modes whatever the umask.
type root struct{ *os.Root }

func (r root) relative(path string) string { return strings.TrimPrefix(path, r.Name()+"/") }

func (r root) chmod(path string, mode fs.FileMode) error { return r.Chmod(r.relative(path), mode) }

func (r root) makeFolder(path string) error {
	if path == r.Name() {
		return nil
	} else if _, err := r.Stat(r.relative(path)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(r.makeFolder(filepath.Dir(path)), r.Mkdir(r.relative(path), 0o700), r.chmod(path, 0o711))
}

// write puts a new file at path in one step: a service may be calling a stub meanwhile.
func (r root) write(path, text string, mode fs.FileMode) error {
	if err := r.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	draft, err := files.Draft(r.Root, 0o600, func(file *os.File) error {
		_, err := file.WriteString(text)
		return errors.Join(err, file.Chmod(mode))
	})
	if err != nil {
		return err
	}
	return r.Rename(draft, r.relative(path)) // a draft that stays goes with the folder
}

// maxCalls bounds the record of one stub's calls in one leg.
const maxCalls = 256 << 20

var errTooManyCalls = fmt.Errorf("its calls fill more than %d MiB, which is the most that can be checked", maxCalls>>20)

// take returns what a record holds, and empties it.
func (r root) take(path string) ([]byte, error) {
	file, err := r.OpenFile(r.relative(path), os.O_RDWR|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	stamp, err := files.Fstat(int(file.Fd()))
	switch {
	case err != nil:
		return nil, err
	case !stamp.IsFile() || stamp.Links > 1:
		return nil, fmt.Errorf("%s is no longer a file of its own", path)
	case stamp.Size == 0:
		return nil, nil
	case stamp.Size > maxCalls:
		return nil, errors.Join(errTooManyCalls, file.Truncate(0))
	}
	data := make([]byte, stamp.Size)
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, err
	}
	return data, file.Truncate(0)
}
