package files

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// An ID names an inode.
type ID struct{ Dev, Ino uint64 }

// A Stamp is what the kernel says of a file without reading it. Every change to
// the file changes its stamp, unless the stamp was still [Stamp.Young].
// The zero value stands for nothing there.
type Stamp struct {
	ID
	Size         int64 // of a device: its number
	Mtime, Ctime int64 // nanoseconds since 1970
	Mode         uint32
	UID, GID     uint32
	Links        uint32
}

// Exists reports whether the stamp describes a file of any kind.
func (s Stamp) Exists() bool { return s.Mode != 0 }

// Kind returns the S_IFMT bits.
func (s Stamp) Kind() uint32 { return s.Mode & unix.S_IFMT }

// Perm returns the bits that chmod sets.
func (s Stamp) Perm() uint32 { return s.Mode & 0o7777 }

// IsDir reports whether it is a folder.
func (s Stamp) IsDir() bool { return s.Kind() == unix.S_IFDIR }

// IsFile reports whether it is a regular file.
func (s Stamp) IsFile() bool { return s.Kind() == unix.S_IFREG }

// IsLink reports whether it is a symlink.
func (s Stamp) IsLink() bool { return s.Kind() == unix.S_IFLNK }

// IsDevice reports whether it is a character or block device.
func (s Stamp) IsDevice() bool { return s.Kind() == unix.S_IFCHR || s.Kind() == unix.S_IFBLK }

// IsPrivate reports whether it belongs to this user, and no other may write it.
func (s Stamp) IsPrivate() bool { return int(s.UID) == os.Geteuid() && s.Perm()&0o022 == 0 }

// Tick bounds the step of the clock from which a kernel takes file times.
const Tick = 20 * time.Millisecond

// Young reports whether a change made at now could leave the ctime as it is.
// Finding a stamp unchanged proves nothing if it was young when it was taken.
func (s Stamp) Young(now time.Time) bool { return s.Ctime > now.Add(-s.clockStep()).UnixNano() }

// Outwait returns once the stamp is no longer young, so that any further change
// to the file has to move it. It takes about two seconds at most.
func (s Stamp) Outwait() {
	time.Sleep(min(time.Until(time.Unix(0, s.Ctime)), 0) + s.clockStep())
}

// clockStep bounds how long the file's clock can stand still. Some file systems
// round times down, to as much as two seconds; a round ctime gives them away.
func (s Stamp) clockStep() time.Duration {
	for _, unit := range []time.Duration{2 * time.Second, time.Second, 100 * time.Millisecond, 10 * time.Millisecond} {
		if s.Ctime%int64(unit) == 0 {
			return unit + Tick
		}
	}
	return Tick
}

// Lstat stamps a path. Only the links above its last name are followed.
// Like [StatAt] and [Fstat], it returns the bare errno as its error.
func Lstat(path string) (Stamp, error) { return StatAt(unix.AT_FDCWD, path) }

// StatAt is [Lstat] of a name in an open folder.
func StatAt(dir int, name string) (Stamp, error) {
	return stamp(func(st *unix.Stat_t) error { return unix.Fstatat(dir, name, st, unix.AT_SYMLINK_NOFOLLOW) })
}

// Fstat stamps an open file.
func Fstat(fd int) (Stamp, error) {
	return stamp(func(st *unix.Stat_t) error { return unix.Fstat(fd, st) })
}

//nolint:unconvert // the fields' widths differ between platforms
func stamp(stat func(*unix.Stat_t) error) (Stamp, error) {
	var st unix.Stat_t
	if err := Uninterrupted(func() error { return stat(&st) }); err != nil {
		return Stamp{}, err
	}
	s := Stamp{
		ID:   ID{uint64(st.Dev), st.Ino},
		Size: st.Size, Mtime: st.Mtim.Nano(), Ctime: st.Ctim.Nano(),
		Mode: uint32(st.Mode), UID: st.Uid, GID: st.Gid, Links: uint32(st.Nlink),
	}
	if s.IsDevice() {
		s.Size = int64(st.Rdev)
	}
	return s, nil
}

// Uninterrupted repeats a system call that a signal cut short, as happens on
// network and FUSE file systems.
func Uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// OpenAt opens a name in an open folder. It never follows a link that is the
// last name, and never waits for the other end of a FIFO. A new file is private.
func OpenAt(dir int, name string, flags int) (fd int, err error) {
	err = Uninterrupted(func() error {
		fd, err = unix.Openat(dir, name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0o600)
		return err
	})
	return fd, err
}

// OpenToRead is [OpenAt] for reading. It leaves the atime alone where this user may ask for that.
func OpenToRead(dir int, name string) (int, error) {
	fd, err := OpenAt(dir, name, unix.O_RDONLY|noAtime)
	if errors.Is(err, unix.EPERM) {
		return OpenAt(dir, name, unix.O_RDONLY)
	}
	return fd, err
}
