package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/watch/files"
)

// Users holds the users that a run's commands name, by the manifest's word for each.
type Users map[string]*legs.User

// isOther reports whether a user, which may be nil, is not the caller.
func isOther(u *legs.User) bool { return u != nil && u.UID != os.Geteuid() }

// others lists the numbers of those who are not the caller.
func (users Users) others() (uids []int) {
	for u := range maps.Values(users) {
		if isOther(u) && !slices.Contains(uids, u.UID) {
			uids = append(uids, u.UID)
		}
	}
	return uids
}

// Give hands a file or a tree that legate has just made outside the sandbox to the script's
// user. That is the manifest's, or else the first leg's that is not the caller.
func (users Users) Give(m *manifest.Manifest, path string) error {
	return users.giveSome(m, path, func(string) bool { return true })
}

// giveSome is [Users.Give] for a tree of which legate has made only a part.
func (users Users) giveSome(m *manifest.Manifest, path string, made func(path string) bool) error {
	u := users[m.User]
	for i := 0; !isOther(u) && i < len(m.Legs); i++ {
		u = users[m.Legs[i].User]
	}
	if !isOther(u) {
		return nil
	}
	return filepath.WalkDir(path, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !made(path) {
			return err
		}
		return os.Lchown(path, u.UID, u.GID)
	})
}

// listOwnFiles notes what legate has put in the sandbox, for [Workspace.handOver].
// A live seed keeps its owners, so that a leg may do with it what it could on the host.
func (w *Workspace) listOwnFiles() error {
	if len(w.base.Users.others()) == 0 {
		return nil
	}
	live := map[string]bool{}
	for _, c := range w.base.Manifest.Rewrite {
		live[files.Resolve(w.Sandbox.Destinations()[c.Name])] = c.SeedLive
	}
	return filepath.WalkDir(w.Sandbox.Dir(), func(path string, entry fs.DirEntry, err error) error {
		switch name, _ := files.Below(path, w.Sandbox.Dir()); {
		case err != nil:
			return err
		case !live[path]:
			w.ownFiles = append(w.ownFiles, name)
		case entry.IsDir():
			return fs.SkipDir
		}
		return nil
	})
}

// handOver gives what legate put in the sandbox to the user of the next command. What
// commands have made stays theirs, as on the host, and root needs nothing given.
func (w *Workspace) handOver(u *legs.User) error {
	if !isOther(u) || w.owner == u.UID {
		return nil
	}
	root, err := os.OpenRoot(w.Sandbox.Dir()) // an earlier leg may have put a link in the place of a folder
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range w.ownFiles {
		// A second name could be that of a live file.
		if info, missing := root.Lstat(name); missing == nil && (info.IsDir() || info.Sys().(*syscall.Stat_t).Nlink == 1) {
			err = cmp.Or(err, root.Lchown(name, u.UID, u.GID))
		}
	}
	if len(w.base.Users.others()) > 1 { // a service may be running as the last owner
		err = errors.Join(err, root.Chmod(".", 0o777))
	}
	if w.owner = u.UID; err != nil {
		return fmt.Errorf("cannot give the sandbox to the user %s: %w", u.Name, err)
	}
	return w.Absorb(legs.Result{})
}
