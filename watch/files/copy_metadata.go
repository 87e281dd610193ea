package files

import (
	"cmp"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// metadata gives the copy at to the owner, extended attributes, mode and times
// of src, in that order: chown drops capabilities and the set-id bits, and an
// ACL moves the mode.
func (c *Copier) metadata(src *os.File, to string) error {
	var st unix.Stat_t
	if err := unix.Fstat(int(src.Fd()), &st); err != nil {
		return &fs.PathError{Op: "stat", Path: src.Name(), Err: err}
	}
	perm := uint32(st.Mode) & 0o7777 //nolint:unconvert // narrower on macOS
	groupErr, ownerErr := os.Lchown(to, -1, int(st.Gid)), os.Lchown(to, int(st.Uid), -1)
	if groupErr != nil || ownerErr != nil {
		c.lost(to, "its owner and group")
		if st.Mode&unix.S_IFMT != unix.S_IFDIR {
			perm &^= unix.S_ISUID | unix.S_ISGID // they would lend this user's rights
		}
	}
	if ownerErr != nil && c.Live {
		perm = perm&^0o700 | access(src.Name())<<6
	}
	attributes, err := ReadXattrs(int(src.Fd()))
	for name, value := range attributes.Map() {
		if name != "security.selinux" { // a label goes with the place, not with the file
			err = cmp.Or(err, unix.Lsetxattr(to, name, []byte(value), 0))
		}
	}
	if err != nil {
		c.lost(to, "its extended attributes")
	}
	if err := unix.Chmod(to, perm); err != nil {
		return &fs.PathError{Op: "chmod", Path: to, Err: err}
	}
	return setTimes(to, st.Atim, st.Mtim)
}

// access returns what this user may do to a path, as the three bits rwx.
func access(path string) (bits uint32) {
	for _, bit := range []uint32{unix.R_OK, unix.W_OK, unix.X_OK} {
		if unix.Faccessat(unix.AT_FDCWD, path, bit, unix.AT_EACCESS) == nil {
			bits |= bit
		}
	}
	return bits
}

func setTimes(path string, atime, mtime unix.Timespec) error {
	if err := unix.UtimesNanoAt(unix.AT_FDCWD, path, []unix.Timespec{atime, mtime}, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return &fs.PathError{Op: "utimes", Path: path, Err: err}
	}
	return nil
}
