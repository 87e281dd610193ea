package landlock

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// minABI is the first that holds truncation.
const minABI = 3

const (
	fileRights   = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	folderRights = fileRights | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO
	// Making a device is granted nowhere: a device file would reach the disk itself.
	handledRights = folderRights | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
)

// ABI returns the version of the kernel's Landlock.
func ABI() (int, error) {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0, fmt.Errorf("the kernel offers no Landlock: %w", errno)
	}
	return int(abi), nil
}

func restrict(allowed []string) error {
	abi, err := ABI()
	if err != nil {
		return err
	} else if abi < minABI {
		return fmt.Errorf("the kernel has Landlock ABI %d, which cannot stop truncation", abi)
	}
	return Rules{Folders: allowed}.Apply(abi)
}

// Rules say what a thread may still do. The harmless devices can always be written.
type Rules struct {
	Folders []string // all at or below these may be changed
	Files   []string // the files at or below these, if there are any, may be written
	// The scopes keep signals, and connections to abstract sockets, among what the thread starts.
	ScopeSignals, ScopeSockets bool
}

// Apply confines the calling thread, which must be locked, as far as the kernel's ABI can.
func (r Rules) Apply(abi int) error {
	const referABI, scopeABI = 2, 6
	attr := unix.LandlockRulesetAttr{Handled_access_fs: handledRights}
	if abi < minABI {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi < referABI {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if r.ScopeSignals && abi >= scopeABI {
		attr.Scoped |= unix.LANDLOCK_SCOPE_SIGNAL
	}
	if r.ScopeSockets && abi >= scopeABI {
		attr.Scoped |= unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return fmt.Errorf("cannot create a ruleset: %w", errno)
	}
	defer unix.Close(int(ruleset))

	for _, path := range append([]string{"/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"}, r.Files...) {
		if err := allow(ruleset, path, fileRights&attr.Handled_access_fs); err != nil && !errors.Is(err, unix.ENOENT) {
			return err
		}
	}
	for _, path := range r.Folders {
		if err := allow(ruleset, path, folderRights&attr.Handled_access_fs); err != nil {
			return err
		}
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot give up new privileges: %w", err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return fmt.Errorf("cannot apply the ruleset: %w", errno)
	}
	return nil
}

func allow(ruleset uintptr, path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot allow %s: %w", path, err)
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return fmt.Errorf("cannot allow %s: %w", path, errno)
	}
	return nil
}
