package fsys

import (
	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// Chmod sets the mode of a name in an open folder, unless it is a symlink.
func Chmod(at int, name string, perm uint32) error {
	err := unix.Fchmodat(at, name, perm, unix.AT_SYMLINK_NOFOLLOW)
	if err == nil {
		return nil
	}
	// Linux before 6.6 lacks the flag, and system call filters may refuse it.
	if st, statErr := files.StatAt(at, name); statErr != nil || st.IsLink() {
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
