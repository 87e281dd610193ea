package legs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/tree"
	"github.com/legate-ci/legate/watch/files"
)

// Shortcuts lists the short paths by which the legs in a room may be told of their
// sandbox, under [Config.ShortTemp]. The first is for a fence with a layer.
func (s *Scratch) Shortcuts(room string) []string {
	number, _ := s.rooms.LoadOrStore(room, s.roomCount.Add(1))
	name := strconv.FormatInt(number.(int64), 36)
	return []string{"/tmp/." + s.dir[len(s.dir)-2*scratchID:] + name, s.dir + "/" + name}
}

// StubDir is the folder of a room's stubs. Its name cannot be guessed, since the
// host's other users may be able to enter the room.
func (s *Scratch) StubDir(room string) string { return s.Room(room) + "/stubs/" + s.secret }

// shortcut plans the link through which TMPDIR is short: a Unix socket's whole path has
// only 107 bytes. Unlike a mount, a link leaves TMPDIR where a rename into the sandbox is a plain one.
// A fence with a layer makes it there; for any other it is made here.
func (r *Runner) shortcut(spec *fence.Spec) error {
	c := r.config
	if !c.ShortTemp {
		return nil
	}
	names := c.Scratch.Shortcuts(c.Room)
	if !r.traits.HasLayer {
		r.link = names[1]
		_ = os.Remove(r.link) // another fence may have been tried
		return os.Symlink(c.Sandbox, r.link)
	}
	if _, overlaps := c.Protected.Overlaps(names[0]); !overlaps && files.Resolve(names[0]) == names[0] {
		r.link, spec.Shortcut = names[0], fence.Cover{At: names[0], From: c.Sandbox}
		spec.Anchors = append(spec.Anchors, r.link)
	}
	return nil
}

// tempEnv spells the leg's temporary folder by the shortcut, if that stands.
func (r *Runner) tempEnv() []string {
	dir, inside := files.Rebase(r.config.TempDir, r.config.Sandbox, r.link)
	if r.link == "" || !inside {
		return nil
	}
	if target, _ := fs.ReadLink(r.Files(), r.link[1:]); target != r.config.Sandbox {
		return nil
	}
	return tempVariables(dir)
}

func tempVariables(dir string) []string {
	return []string{"TMPDIR=" + dir, "TMP=" + dir, "TEMP=" + dir}
}

// admitOthers lets in the users that root's legs may become. Behind a layer they reach
// the room by a way of their own, and the real scratch folder shuts out all others. With
// none, nothing tells them from the host's users: they get to the stubs, and the sandbox stays shut.
// Only [Config.Users] are known beforehand: with those, they alone get into the scratch folder.
func (r *Runner) admitOthers(leg Leg) error {
	c := r.config
	if r.admitted || os.Geteuid() != 0 || !r.traits.HasLayer && len(c.Stubs)+len(leg.Stubs)+len(c.Users) == 0 {
		return nil
	}
	r.admitted = true
	widen := func(path string, add fs.FileMode) error {
		info, err := os.Lstat(path)
		if err != nil || !info.IsDir() || !files.Within(path, c.Scratch.dir) {
			return nil // the caller has no such folder, or keeps it elsewhere
		}
		return os.Chmod(path, info.Mode()|add)
	}
	const pass, share = 0o011, 0o777 | fs.ModeSticky
	if !r.traits.HasLayer && len(c.Users) > 0 {
		if err := tree.Admit(c.Scratch.dir, c.Users); err != nil {
			return fmt.Errorf("cannot open the sandbox to the legs' user alone: %w; set TMPDIR to a folder on a Linux file system that has ACLs", err)
		}
	} else if !r.traits.HasLayer {
		return errors.Join(widen(r.home, pass), widen(c.Scratch.dir, pass))
	}
	err := errors.Join(widen(r.home, pass), widen(c.Sandbox, pass), widen(c.TempDir, share))
	if c.CacheDir != r.home {
		err = errors.Join(err, widen(c.CacheDir, share))
	}
	return err
}
