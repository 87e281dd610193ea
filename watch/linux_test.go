//go:build linux

package watch_test

import (
	"errors"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch"
)

func TestOddEntriesSurviveTheRecord(t *testing.T) {
	s := newSite(t, standard+`cd data/held; mkfifo pipe; ln -s a b; ln -s b a; ln -s . self
		odd=$(printf '\377\376'); mkdir "$odd"; echo odd >"$odd/$odd"; ln -s "$odd" "to$odd"`)
	s.must(unix.Mknod(s.path("socket"), unix.S_IFSOCK|0o600, 0))
	before := s.picture("data/held")
	s.crash(watch.RestoreAll, "rm -r data/held", "data/held/\xff\xfe", "data/held", "socket")
	s.recover(watch.Ask, false)
	s.same(before, s.picture("data/held"))

	w := s.armed(watch.RestoreAll, "socket")
	s.sh("rm socket")
	if w.Restore().Complete() {
		t.Error("a socket was called restored")
	}
}

func TestXattrsComeBack(t *testing.T) {
	for _, mode := range []watch.Restore{watch.RestoreMetadata, watch.RestoreAll} {
		s := newSite(t, standard)
		path := s.path("data/state")
		if err := unix.Setxattr(path, "user.kept", []byte("\x00\xff"), 0); errors.Is(err, unix.ENOTSUP) {
			t.Skip("the temporary folder has no extended attributes")
		}
		w := s.armed(mode, "data/state")
		s.must(unix.Removexattr(path, "user.kept"))
		s.must(unix.Setxattr(path, "user.added", nil, 0))
		s.expect(w.Check, "metadata data/state breach")
		if mode == watch.RestoreAll {
			s.sh("rm data/state")
		}
		s.restore(w)
		value := make([]byte, 2)
		_, err := unix.Getxattr(path, "user.kept", value)
		if _, added := unix.Getxattr(path, "user.added", nil); err != nil || added == nil || string(value) != "\x00\xff" {
			t.Errorf("kept: %q, %v; added: %v", value, err, added)
		}
	}
}

func TestReadingLeavesAtime(t *testing.T) {
	s := newSite(t, standard)
	var before, after unix.Stat_t
	s.must(unix.Stat(s.path("data/state"), &before))
	s.expect(s.armed(watch.RestoreAll, "data").Finish)
	s.must(unix.Stat(s.path("data/state"), &after))
	if before != after {
		t.Errorf("was %+v, is %+v", before, after)
	}
}
