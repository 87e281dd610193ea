package fsys

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// An ID names an inode.
type ID struct{ Dev, Ino uint64 }

// A Stat is what lstat says. The zero value stands for nothing there.
type Stat struct {
	ID
	Size         int64 // of a device: its number
	Mtime, Ctime int64 // nanoseconds since 1970
	Mode         uint32
	UID, GID     uint32
	Links        uint32
}

// Kind returns the S_IFMT bits.
func (s Stat) Kind() uint32 { return s.Mode & unix.S_IFMT }

// Perm returns the bits that chmod sets.
func (s Stat) Perm() uint32 { return s.Mode & 0o7777 }

// IsDir reports whether it is a folder.
func (s Stat) IsDir() bool { return s.Kind() == unix.S_IFDIR }

// IsFile reports whether it is a regular file.
func (s Stat) IsFile() bool { return s.Kind() == unix.S_IFREG }

// IsLink reports whether it is a symlink.
func (s Stat) IsLink() bool { return s.Kind() == unix.S_IFLNK }

// IsDevice reports whether it is a character or block device.
func (s Stat) IsDevice() bool { return s.Kind() == unix.S_IFCHR || s.Kind() == unix.S_IFBLK }

// Tick bounds the step of the clock from which a kernel takes file times.
const Tick = 20 * time.Millisecond

// Young reports whether a change made at now could leave the ctime as it is.
func (s Stat) Young(now time.Time) bool {
	step := Tick
	if s.Ctime%int64(time.Second) == 0 {
		step = 2 * time.Second // the file system keeps whole seconds, or pairs of them
	}
	return s.Ctime > now.Add(-step).UnixNano()
}

// Lstat is lstat of a path; links above its last name are followed.
func Lstat(path string) (Stat, error) { return StatAt(unix.AT_FDCWD, path) }

// StatAt is lstat of a name in an open folder.
func StatAt(at int, name string) (Stat, error) {
	var st unix.Stat_t
	for {
		err := unix.Fstatat(at, name, &st, unix.AT_SYMLINK_NOFOLLOW)
		if err == nil {
			return fromSys(&st), nil
		} else if !errors.Is(err, unix.EINTR) {
			return Stat{}, err
		}
	}
}

// Fstat describes an open file.
func Fstat(fd int) (Stat, error) {
	var st unix.Stat_t
	err := unix.Fstat(fd, &st)
	return fromSys(&st), err
}

//nolint:unconvert // the fields' widths differ between platforms
func fromSys(st *unix.Stat_t) Stat {
	s := Stat{
		ID:   ID{uint64(st.Dev), st.Ino},
		Size: st.Size, Mtime: st.Mtim.Nano(), Ctime: st.Ctim.Nano(),
		Mode: uint32(st.Mode), UID: st.Uid, GID: st.Gid, Links: uint32(st.Nlink),
	}
	if s.IsDevice() {
		s.Size = int64(st.Rdev)
	}
	return s
}

// Chmod sets the mode of a name in an open folder, unless it is a symlink.
func Chmod(at int, name string, perm uint32) error {
	err := unix.Fchmodat(at, name, perm, unix.AT_SYMLINK_NOFOLLOW)
	if err == nil {
		return nil
	}
	// Linux before 6.6 lacks the flag, and system call filters may refuse it.
	if st, statErr := StatAt(at, name); statErr != nil || st.IsLink() {
		return err
	}
	return unix.Fchmodat(at, name, perm, 0)
}

// SetMtime sets the mtime of a name in an open folder and keeps its atime.
func SetMtime(at int, name string, mtime int64) error {
	var st unix.Stat_t
	if err := unix.Fstatat(at, name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return err
	}
	return unix.UtimesNanoAt(at, name, []unix.Timespec{st.Atim, unix.NsecToTimespec(mtime)}, unix.AT_SYMLINK_NOFOLLOW)
}
