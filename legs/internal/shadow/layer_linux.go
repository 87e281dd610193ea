package shadow

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A layer takes the writes to one part of the view.
type layer struct {
	at           string // where it is in the view
	lower, upper string // what it is over, and where its files are
	top          int    // a descriptor of upper, which a thread in the view has no path to
	made         int64  // when, in nanoseconds
	last         snapshot
}

// A snapshot holds a layer's entries by their path inside it: "" for its top
// folder, "/a/b" below.
type snapshot map[string]*entry

// An entry is a file of a layer, or of the folder below it.
type entry struct {
	stamp
	file   string // where it really is
	opaque bool   // a folder that was removed and made again, and hides the one below
	xattrs string
	digest []byte // for a small file of a layer, whose bytes a later leg may replace
}

// A stamp moves whenever a file is changed.
type stamp struct {
	mode, uid, gid uint32
	inode, device  uint64
	size           int64
	mtime, ctime   int64
}

func (e *entry) isDir() bool { return e != nil && e.mode&unix.S_IFMT == unix.S_IFDIR }

// isWhiteout reports whether e is the mark that a deletion leaves.
func (e *entry) isWhiteout() bool { return e.mode&unix.S_IFMT == unix.S_IFCHR && e.device == 0 }

func (l *layer) relative(p string) string {
	if p == l.at {
		return ""
	}
	return strings.TrimPrefix(p, strings.TrimSuffix(l.at, "/"))
}

func (l *layer) absolute(name string) string {
	if name == "" {
		return l.at
	}
	return strings.TrimSuffix(l.at, "/") + name
}

func stampOf(file string) (stamp, error) { return stampAt(unix.AT_FDCWD, file) }

func stampAt(dir int, file string) (stamp, error) {
	var st unix.Stat_t
	if err := unix.Fstatat(dir, file, &st, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH); err != nil {
		return stamp{}, &fs.PathError{Op: "lstat", Path: file, Err: err}
	}
	return stamp{st.Mode, st.Uid, st.Gid, st.Ino, st.Rdev, st.Size, st.Mtim.Nano(), st.Ctim.Nano()}, nil
}

func newEntry(file string, s stamp) *entry {
	e := &entry{stamp: s, file: file}
	names := xattr(func(buffer []byte) (int, error) { return unix.Llistxattr(file, buffer) })
	for _, name := range slices.Sorted(strings.SplitSeq(names, "\x00")) {
		if name == "" || name == "security.selinux" {
			continue // a label follows where the file lies, not what a leg did
		}
		value := xattr(func(buffer []byte) (int, error) { return unix.Lgetxattr(file, name, buffer) })
		if !strings.HasPrefix(name, "user.overlay.") {
			e.xattrs += name + "=" + value + "\x00"
		} else if name == "user.overlay.opaque" {
			e.opaque = value == "y"
		}
	}
	return e
}

// xattr makes a call that first tells how large its answer is.
func xattr(call func([]byte) (int, error)) string {
	size, err := call(nil)
	if err != nil || size == 0 {
		return ""
	}
	buffer := make([]byte, size)
	size, _ = call(buffer)
	return string(buffer[:max(size, 0)])
}

// unchanged reports whether the layer is as it was last read. A new name moves
// its folder's stamp, so no folder needs to be listed.
func (l *layer) unchanged() bool {
	for name, e := range l.last {
		if now, err := stampAt(l.top, strings.TrimPrefix(name, "/")); err != nil || now != e.stamp {
			return false
		}
	}
	return true
}

const smallFile = 1 << 20

// read takes a snapshot of the layer.
func (l *layer) read() (snapshot, error) {
	now := snapshot{}
	var visit func(name string) error
	visit = func(name string) error {
		file := l.upper + name
		s, err := stampOf(file)
		if err != nil {
			return err
		}
		e := l.last[name]
		if e == nil || e.stamp != s {
			if e = newEntry(file, s); s.size <= smallFile {
				e.digest = e.hash()
			}
		}
		if now[name] = e; !e.isDir() {
			return nil
		}
		children, err := os.ReadDir(file)
		for _, child := range children {
			err = errors.Join(err, visit(name+"/"+child.Name()))
		}
		return err
	}
	return now, step("read the layer over "+l.at, visit(""))
}

// hash returns a digest of a file's bytes or a link's target, or nil if there
// is none to be had.
func (e *entry) hash() []byte {
	digest := sha256.New()
	switch e.mode & unix.S_IFMT {
	case unix.S_IFLNK:
		target, err := os.Readlink(e.file)
		if err != nil {
			return nil
		}
		digest.Write([]byte(target))
	case unix.S_IFREG:
		f, err := os.OpenFile(e.file, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
		if err != nil {
			return nil
		}
		defer f.Close()
		if _, err := io.Copy(digest, f); err != nil {
			return nil
		}
	}
	return digest.Sum(nil)
}

// sameContent reports whether a path is known to hold what it held before.
func sameContent(before, after *entry) bool {
	if before.mode&unix.S_IFMT != after.mode&unix.S_IFMT || before.size != after.size {
		return false
	}
	old, fresh := before.digest, after.digest
	if old == nil && before.file == after.file {
		return before.inode == after.inode && before.mtime == after.mtime // the old bytes are gone
	}
	if old == nil {
		old = before.hash()
	}
	if fresh == nil {
		fresh = after.hash()
	}
	return old != nil && bytes.Equal(old, fresh)
}
