package shadow

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// mountOf returns the number of the mount that a name in a folder, or the folder itself, lies
// on, and the attributes that statx gives it.
func mountOf(dir int, name string) (id, attributes uint64, err error) {
	var st unix.Statx_t
	err = unix.Statx(dir, name, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT, unix.STATX_MNT_ID, &st)
	return st.Mnt_id, st.Attributes, err
}

// namesIn lists a folder. It is opened by the name "." if base is that.
func namesIn(dir int, base string) (names []string, err error) {
	fd, err := files.OpenAt(dir, base, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	buffer := make([]byte, 8<<10)
	for {
		n, err := unix.ReadDirent(fd, buffer)
		if n <= 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

// bytesOf shows a value of the kernel's as the memory that it is.
func bytesOf[T any](value *T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(value)), unsafe.Sizeof(*value))
}

func errnoOf(err error) (errno unix.Errno) {
	if err != nil && !errors.As(err, &errno) {
		return unix.EIO
	}
	return errno
}

// step names the action that failed.
func step(action string, err error) error {
	if err != nil {
		return fmt.Errorf("cannot %s: %w", action, err)
	}
	return nil
}

// put sets a key in a map that may not have been made yet.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
