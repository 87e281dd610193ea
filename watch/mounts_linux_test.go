package watch_test

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch"
)

// ownMounts gives the test's thread mounts of its own, which end with it. A scan
// stays on that thread as long as it has fewer than 64 entries.
func (s *site) ownMounts() {
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNS); errors.Is(err, os.ErrPermission) {
		s.Skip("needs the right to mount")
	} else {
		s.must(err)
	}
	s.must(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
}

// mount binds from, or else a new file system, until the test ends or unmounts it.
func (s *site) mount(from, at string) {
	s.Helper()
	if from == "" {
		s.must(unix.Mount("scratch", s.path(at), "tmpfs", 0, ""))
	} else {
		s.must(unix.Mount(s.path(from), s.path(at), "", unix.MS_BIND, ""))
	}
	s.Cleanup(func() { _ = unix.Unmount(s.path(at), unix.MNT_DETACH) })
}

func (s *site) unmount(at string) { s.must(unix.Unmount(s.path(at), unix.MNT_DETACH)) }

func TestBindMountsAreAliases(t *testing.T) {
	s := newSite(t, standard+"mkdir parent inner; touch file")
	s.ownMounts()
	set := s.set("data/future", "data/held")
	for _, c := range [][3]string{{"data", "parent", "parent/future"}, {"data/held/sub", "inner", "inner/new"}, {"data/held/one", "file", "file"}} {
		_, early := set.Covers(s.path(c[2]))
		s.mount(c[0], c[1])
		_, covered := set.Covers(s.path(c[2]))
		s.unmount(c[1])
		if early || !covered {
			t.Errorf("%s: covered %v before the mount, %v after", c[2], early, covered)
		}
	}
}

func TestMountedFileOverlapsALargeTree(t *testing.T) {
	s := newSite(t, standard+"touch point source other")
	for i := range 200 {
		s.must(os.Mkdir(s.path(fmt.Sprint("data/held/", i)), 0o755))
	}
	s.ownMounts()
	s.mount("data/held/one", "point")
	s.mount("source", "data/held/sub/two")
	for path, want := range map[string]bool{"point": true, "source": true, "other": false} {
		if _, got := s.set("data/held").Overlaps(s.path(path)); got != want {
			t.Errorf("%s: overlaps is %v", path, got)
		}
	}
}

func TestNoRestoreWhereMountsHaveChanged(t *testing.T) {
	for name, c := range map[string]struct{ mounted, at, from string }{
		"new file system":      {"", "data/held", "spare"},
		"above":                {"", "data", "spare"},
		"same device":          {"", "data/held", "elsewhere"},
		"one file":             {"", "data/held/one", "elsewhere/far"},
		"over another":         {"data/held", "data/held", "spare"},
		"no longer mounted":    {"data/held", "data/held", ""},
		"no longer, and above": {"data", "data", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, standard+"mkdir spare real")
			s.ownMounts()
			s.mount("", "spare")
			if c.mounted != "" {
				s.mount("", c.mounted)
			}
			s.mount(c.mounted+"/.", "real")
			s.sh("echo theirs >spare/one; mkdir -p data/held; echo live >data/held/one")
			before := s.picture("data/held/one")
			w := s.armed(watch.RestoreAll, "data/held")
			s.sh("echo new >data/held/one")
			if c.from == "" {
				s.unmount(c.at)
			} else {
				s.mount(c.from, c.at)
			}
			inView := s.picture("data")
			result := w.Restore()
			if result.Complete() || !strings.Contains(result.Outcomes[0].Err.Error(), "mounted") {
				t.Errorf("%+v", result)
			}
			s.same(inView, s.picture("data"))
			s.must(w.Close())
			if name != "over another" { // to a recovery, that looks like a reboot
				s.recover(watch.Force, true)
				s.same(inView, s.picture("data"))
			}

			if c.from == "" {
				s.mount("real", c.at)
			} else {
				s.unmount(c.at)
			}
			s.recover(watch.Force, false)
			s.same(before, s.picture("data/held/one"))
		})
	}
}

func TestRestoreOnAMountThatStayed(t *testing.T) {
	s := newSite(t, standard)
	s.ownMounts()
	s.mount("", "data/held/sub")
	s.mount("elsewhere/far", "data/state")
	s.sh("echo live >data/held/sub/two")
	before := s.picture("data")
	w := s.armed(watch.RestoreAll, "data")
	s.sh("rm data/held/sub/two; mkdir data/held/sub/new; echo new >data/state")
	s.restore(w)
	s.same(before, s.picture("data"))
}
