package fsys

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
	names, err := sized(func(buf []byte) (int, error) { return unix.Flistxattr(fd, buf) })
	if errors.Is(err, unix.ENOTSUP) {
		return "", nil
	} else if len(names) == 0 {
		return "", err
	}
	var pairs []string
	for name := range strings.SplitSeq(strings.TrimSuffix(string(names), "\x00"), "\x00") {
		value, err := sized(func(buf []byte) (int, error) { return unix.Fgetxattr(fd, name, buf) })
		if err == nil {
			pairs = append(pairs, fmt.Sprintf("%x=%x", name, value))
		} else if !errors.Is(err, errNoXattr) {
			return "", err
		}
	}
	slices.Sort(pairs)
	return Xattrs(strings.Join(pairs, " ")), nil
}

// sized asks get for the size and then the bytes, again if they grew meanwhile.
func sized(get func([]byte) (int, error)) ([]byte, error) {
	for range 8 {
		n, err := get(nil)
		if n <= 0 {
			return nil, err
		}
		buf := make([]byte, n)
		if n, err = get(buf); !errors.Is(err, unix.ERANGE) {
			return buf[:max(n, 0)], err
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
	have, want := present.decode(), x.decode()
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

func (x Xattrs) decode() map[string]string {
	attrs := map[string]string{}
	for pair := range strings.FieldsSeq(string(x)) {
		hexName, hexValue, _ := strings.Cut(pair, "=")
		name, _ := hex.DecodeString(hexName) // ReadXattrs wrote it
		value, _ := hex.DecodeString(hexValue)
		attrs[string(name)] = string(value)
	}
	return attrs
}
