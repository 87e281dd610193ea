package deploy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/gate/internal/account"
)

// An identity is the ids by which the kernel judges a user's access to files.
type identity struct {
	uid, gid int
	groups   []int
}

// Unwritable gives a warning for each live path that a user could not write, or
// not create. Legs write the sandbox in its place, so no leg can show that.
// The user is a name, a number, or "" for the caller. The kernel is asked, so
// ACLs and read-only mounts count, and nothing is opened.
func Unwritable(name string, paths []string) (warnings []string) {
	who := "this user"
	check := func() {
		for _, path := range paths {
			if err := writable(path); err != nil {
				warnings = append(warnings, fmt.Sprintf("once deployed, %s could not %v", who, err))
			}
		}
	}
	if name == "" || len(paths) == 0 {
		check()
		return warnings
	}
	who = "the user " + name
	u, err := account.LookUp(name)
	if err == nil && u.UID == os.Getuid() {
		check()
	} else if err == nil {
		err = identity{u.UID, u.GID, u.Groups}.asRealUser(check)
	}
	if err != nil {
		return []string{fmt.Sprintf("it is not known whether %s could write the live paths: %v", who, err)}
	}
	return warnings
}

// writable goes by the real user, as access(2) does.
func writable(path string) error {
	for at := path; ; at = filepath.Dir(at) {
		need := uint32(unix.W_OK)
		if info, err := os.Stat(at); err == nil && info.IsDir() {
			need |= unix.X_OK
		}
		switch err := unix.Access(at, need); {
		case err == nil:
			return nil
		case errors.Is(err, fs.ErrNotExist) && at != filepath.Dir(at):
		case at == path:
			return fmt.Errorf("write %s: %w", path, err)
		default:
			return fmt.Errorf("create %s in %s: %w", path, at, err)
		}
	}
}
