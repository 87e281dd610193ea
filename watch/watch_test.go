package watch_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch"
)

// nextTick returns once new file times are later than the present moment.
func nextTick(s *site) {
	for start, probe := time.Now(), s.root+".tick"; ; {
		s.must(os.WriteFile(probe, []byte("x"), 0o600))
		if info, err := os.Stat(probe); err != nil || info.ModTime().After(start) {
			return
		}
	}
}

func TestOthersChangesAreReportedOnceAndLeft(t *testing.T) {
	for _, harm := range harms {
		t.Run(harm.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, standard)
			w := s.armed(watch.RestoreNothing, protected...)
			s.sh(harm.script)
			harmed := s.picture(".")
			changes, err := w.Check()
			s.must(err)
			s.expect(func() ([]watch.Change, error) { return changes[:min(1, len(changes))], nil }, harm.first)
			s.restore(w)
			s.expect(w.Finish)
			s.same(harmed, s.picture("."))
			if _, err := os.Stat(s.state); err == nil {
				t.Error("a state folder was made")
			}
		})
	}
}

func TestRestoreMetadata(t *testing.T) {
	for _, c := range []struct {
		name, spec, work, others string
		want                     []string
	}{
		{"chmod", "data/state", "chmod 0 data/state", "", []string{"metadata data/state breach"}},
		{"utime", "data/held", "touch data/held", "", []string{"metadata data/held breach"}},
		{"write", "data/state", "", "echo cron >data/state", []string{"modified data/state"}},
		{"replace", "data/state", "", "cp -p data/state t; mv t data/state", []string{"modified data/state"}},
		{"hard link", "data/state", "", "ln data/state t", []string{"metadata data/state"}},
		{"unhashed write", "data/state stamps", "", "echo cron >data/state", []string{"modified data/state"}},
		{"busy times", "data/state busy", "", "touch data/state", []string{"metadata data/state busy"}},
		{"busy backdated", "data/state busy", "touch -t 200101010000 data/state", "", []string{"metadata data/state busy breach"}},
		{"busy and older bytes", "data/state busy", "", "echo cron >data/state; touch -t 200101010000 data/state", []string{"modified data/state busy"}},
		{"busy chmod", "data/state busy", "chmod 666 data/state", "echo cron >data/state", []string{"modified data/state busy breach"}},
		{"listing", "data/held", "chmod 777 data/held", "touch data/held/new", []string{"metadata data/held breach", "created data/held/new"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, standard)
			w := s.armed(watch.RestoreMetadata, c.spec)
			s.sh(c.others)
			want := s.picture("data")
			s.sh(c.work)
			s.expect(w.Check, c.want...)
			s.restore(w)
			s.same(want, s.picture("data"))
			s.expect(w.Finish)
		})
	}
}

func TestInnermostEntryWins(t *testing.T) {
	s := newSite(t, standard+"ln -s ../../state data/held/sub/pointer")
	w := s.armed(watch.RestoreNothing, "data", "data/held busy", "data/held/one", "data/beat busy")
	s.sh("touch data/beat; echo x >data/held/sub/two")
	s.expect(w.Check, "created data/beat busy", "modified data/held/sub/two busy")
	s.sh("rm data/beat; touch data/beat; rm data/beat; echo x >data/held/one; echo x >data/state")
	s.expect(w.Check, "deleted data/beat busy", "modified data/held/one", "modified data/state")
	s.sh("touch data/beat; rm data/beat")
	s.expect(w.Finish)
}

func TestWatchFollowsALinkThatOthersMoved(t *testing.T) {
	s := newSite(t, standard)
	w := s.armed(watch.RestoreNothing, "data/link busy")
	s.sh("ln -sfn beside data/link")
	s.expect(w.Check, "modified data/link busy")
	s.sh("echo x >data/beside; echo x >elsewhere/far")
	s.expect(w.Check, "modified data/beside busy")
}

func TestChangeBeforeAnyWorkIsNoBreach(t *testing.T) {
	s := newSite(t, standard)
	w, err := watch.Start(t.Context(), s.set("data/state"), watch.Options{StateDir: s.state, Restore: watch.RestoreAll})
	s.must(err)
	defer w.Close()
	s.sh("echo cron >data/state")
	s.expect(w.Check, "modified data/state")
	s.must(w.Arm("work", time.Now()))
	s.sh("rm data/state")
	s.restore(w)
	s.sh("grep -qx cron data/state")
}

func TestBusyWriterIsNeverAnError(t *testing.T) {
	s := newSite(t, "mkdir spool")
	done := make(chan struct{})
	go func() {
		defer close(done)
		for i := range 1500 {
			dir := s.path(fmt.Sprint("spool/", i%3))
			_ = os.Mkdir(dir, 0o755)
			_ = os.WriteFile(dir+"/file", make([]byte, i*50), 0o644)
			_ = os.Symlink("file", dir+"/link")
			_ = os.RemoveAll(s.path(fmt.Sprint("spool/", (i+1)%3)))
		}
	}()
	defer func() { <-done }()
	w := s.armed(watch.RestoreMetadata, "spool busy")
	for running := true; running; {
		select {
		case <-done:
			running = false
		default:
		}
		changes, err := w.Check()
		s.must(err)
		for _, c := range changes {
			if !c.Busy || c.Breach {
				t.Fatalf("%+v", c)
			}
		}
	}
}

// A second store through a shared mapping moves no stamp: only a digest shows it.
func TestStoreThroughAMapping(t *testing.T) {
	for size, method := range map[int]watch.Method{4096: watch.HashedAlways, 2 << 20: watch.HashedOnChange} {
		s := newSite(t, "")
		s.must(os.WriteFile(s.path("db"), make([]byte, size), 0o644))
		f, err := os.OpenFile(s.path("db"), os.O_RDWR, 0)
		s.must(err)
		defer f.Close()
		memory, err := unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
		s.must(err)
		defer func() { s.must(unix.Munmap(memory)) }()
		memory[0] = 1
		want := fmt.Sprintf("%x", sha256.Sum256(memory))
		w := s.armed(watch.RestoreAll, "db")
		if got := w.Before()[0]; got.Method != method || got.SHA256 != want || got.Size != int64(size) {
			t.Errorf("%+v", got)
		}
		memory[0] = 2
		check := w.Finish
		if method == watch.HashedAlways {
			check = w.Check
		}
		s.expect(check, "modified db breach")
		s.restore(w)
		if got := fmt.Sprintf("%x", sha256.Sum256([]byte(s.read("db")))); got != want {
			t.Error("the bytes are not back")
		}
	}
}

func TestLargeTreeIsComparedAtTheEnd(t *testing.T) {
	s := newSite(t, standard+"mkdir big")
	for i := range 2100 {
		s.must(os.WriteFile(s.path(fmt.Sprint("big/", i)), nil, 0o644))
	}
	w := s.armed(watch.RestoreNothing, "big", "data/state", "data/held stamps", "absent")
	s.sh("echo x >big/7; echo x >data/state")
	s.expect(w.Check, "modified data/state")
	s.expect(w.Finish, "modified big/7")
	before, after := w.Before(), w.After()
	if before[0].Method != watch.StartAndEnd || before[0].Entries != 2101 || before[0].SHA256 == after[0].SHA256 ||
		before[2].Method != watch.StampsOnly || before[2].SHA256 != "" || before[2] != after[2] || before[3].Exists {
		t.Errorf("before %+v\nafter %+v", before, after)
	}
	w = s.armed(watch.RestoreAll, "big")
	s.sh("echo y >big/7")
	s.expect(w.Check, "modified big/7 breach")
}
