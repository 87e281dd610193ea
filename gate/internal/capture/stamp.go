package capture

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

// A stamp is what the kernel says of a file without reading it.
type stamp struct {
	identity
	mode         uint32
	uid, gid     uint32
	size         int64
	mtime, ctime int64
}

type identity struct{ device, inode uint64 }

//nolint:unconvert // the fields' widths differ between systems
func stampOf(st *unix.Stat_t) stamp {
	return stamp{
		identity: identity{uint64(st.Dev), st.Ino},
		mode:     uint32(st.Mode),
		uid:      st.Uid,
		gid:      st.Gid,
		size:     st.Size,
		mtime:    st.Mtim.Nano(),
		ctime:    st.Ctim.Nano(),
	}
}

func (s stamp) isDir() bool     { return s.mode&unix.S_IFMT == unix.S_IFDIR }
func (s stamp) isLink() bool    { return s.mode&unix.S_IFMT == unix.S_IFLNK }
func (s stamp) isRegular() bool { return s.mode&unix.S_IFMT == unix.S_IFREG }

// typeName names a file that is not regular.
func (s stamp) typeName() string {
	switch s.mode & unix.S_IFMT {
	case unix.S_IFDIR:
		return "folder"
	case unix.S_IFIFO:
		return "FIFO"
	case unix.S_IFSOCK:
		return "socket"
	default:
		return "device"
	}
}

// youngAt reports whether a change made at now could share the stamp's ctime,
// in which case an equal stamp proves nothing.
func (s stamp) youngAt(now time.Time) bool {
	tick := 50 * time.Millisecond
	if s.ctime%int64(10*time.Millisecond) == 0 {
		tick = 2 * time.Second // a round time suggests a file system with a coarse clock
	}
	return now.UnixNano() < s.ctime+int64(tick)
}

func lstat(path string) (stamp, error) { return lstatAt(unix.AT_FDCWD, path) }

func lstatAt(dir int, name string) (stamp, error) {
	var st unix.Stat_t
	err := uninterrupted(func() error { return unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW) })
	return stampOf(&st), err
}

func fstat(fd int) (stamp, error) {
	var st unix.Stat_t
	err := uninterrupted(func() error { return unix.Fstat(fd, &st) })
	return stampOf(&st), err
}

// openAt never follows a link in name's last component, and never waits for the
// other end of a FIFO.
func openAt(dir int, name string, flags int) (fd int, err error) {
	err = uninterrupted(func() error {
		fd, err = unix.Openat(dir, name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
		return err
	})
	return fd, err
}

// uninterrupted repeats a call that a signal cut short, as happens on network
// and FUSE file systems.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
