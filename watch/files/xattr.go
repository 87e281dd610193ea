package files

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Xattrs are a file's extended attributes in a form that == compares: sorted
// "name=value" pairs, both in hex, parted by spaces.
type Xattrs string

// ReadXattrs returns the extended attributes of an open file.
func ReadXattrs(fd int) (Xattrs, error) {
	return readXattrs(
		func(buf []byte) (int, error) { return unix.Flistxattr(fd, buf) },
		func(name string, buf []byte) (int, error) { return unix.Fgetxattr(fd, name, buf) })
}

// PathXattrs returns the extended attributes of a path; of a link, its own.
// With an error it still returns those that could be read.
func PathXattrs(path string) (Xattrs, error) {
	return readXattrs(
		func(buf []byte) (int, error) { return unix.Llistxattr(path, buf) },
		func(name string, buf []byte) (int, error) { return unix.Lgetxattr(path, name, buf) })
}

func readXattrs(list func([]byte) (int, error), get func(string, []byte) (int, error)) (Xattrs, error) {
	names, err := sized(list)
	if errors.Is(err, unix.ENOTSUP) {
		return "", nil
	} else if len(names) == 0 {
		return "", err
	}
	var pairs []string
	for name := range strings.SplitSeq(strings.TrimSuffix(string(names), "\x00"), "\x00") {
		value, getErr := sized(func(buf []byte) (int, error) { return get(name, buf) })
		if getErr == nil {
			pairs = append(pairs, fmt.Sprintf("%x=%x", name, value))
		} else if !errors.Is(getErr, errNoXattr) {
			err = getErr
		}
	}
	slices.Sort(pairs)
	return Xattrs(strings.Join(pairs, " ")), err
}

// sized has get fill a buffer. If that is too small it asks for the size, again if that grew meanwhile.
func sized(get func([]byte) (int, error)) ([]byte, error) {
	size := 128 // enough for most
	for range 8 {
		buf := make([]byte, size)
		n, err := get(buf)
		if !errors.Is(err, unix.ERANGE) {
			return buf[:max(n, 0)], err
		}
		if size, err = get(nil); size <= 0 {
			return nil, err
		}
	}
	return nil, unix.ERANGE
}

// Apply gives an open file these attributes and no others.
func (x Xattrs) Apply(fd int) error {
	present, err := ReadXattrs(fd)
	if err != nil || present == x {
		return err
	}
	have, want := present.Map(), x.Map()
	for name := range have {
		if _, ok := want[name]; !ok {
			err = errors.Join(err, unix.Fremovexattr(fd, name))
		}
	}
	for name, value := range want {
		if old, ok := have[name]; !ok || old != value {
			err = errors.Join(err, unix.Fsetxattr(fd, name, []byte(value), 0))
		}
	}
	return err
}

// Map returns the values by name.
func (x Xattrs) Map() map[string]string {
	attrs := map[string]string{}
	for pair := range strings.FieldsSeq(string(x)) {
		hexName, hexValue, _ := strings.Cut(pair, "=")
		name, _ := hex.DecodeString(hexName) // ReadXattrs wrote it
		value, _ := hex.DecodeString(hexValue)
		attrs[string(name)] = string(value)
	}
	return attrs
}
