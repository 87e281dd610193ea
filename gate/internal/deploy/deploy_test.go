package deploy

import (
	"context"
	"errors"
	"os"
	"syscall"
	"testing"
)

// targets are an existing folder, and one whose parent does not exist either.
func targets() []string { return []string{"host/app", "host/new/app"} }

func TestInstall(t *testing.T) {
	s := newSite(t)
	req, before := s.request("host/app"), s.snapshot("host")
	s.write("src/main.py", "edited after the capture", 0o777)

	result, err := Install(t.Context(), req)
	s.must(err)
	s.equal(&Result{
		Target:    s.path("host/app"),
		Installed: []string{"lib/deep/new.py", "link.py", oddName(), "main.py"},
		Unchanged: []string{"same.py"},
	}, result)
	s.assertInstalled("host/app", req.Files)
	s.equal("new main", s.read("host/app/main.py"))
	after := s.snapshot("host")
	for _, name := range []string{"host/app/same.py", "host/app/local.conf", "host/outside.py"} {
		s.equal(before[name], after[name])
	}
	s.equal(len(before)+3, len(after)) // lib, lib/deep and new.py: no litter
	s.equal(0, len(s.records()))
	if os.Geteuid() == 0 {
		var st syscall.Stat_t
		s.must(syscall.Stat(s.path("host/app/main.py"), &st))
		s.equal([]uint32{1234, 5678}, []uint32{st.Uid, st.Gid})
	}

	result, err = Install(t.Context(), req)
	s.must(err)
	s.equal(0, len(result.Installed))
	s.equal(after, s.snapshot("host"))
}

func TestSubjectIsPlacedLast(t *testing.T) {
	s := newSite(t)
	var last string
	_, err := s.install("host/app", func(step string) error {
		if last = step; step != "place main.py" {
			s.equal("old main", s.read("host/app/main.py"))
		}
		return nil
	})
	s.must(err)
	s.equal("place main.py", last)
}

func TestFailureOrCancellationAtAnyStepRollsBack(t *testing.T) {
	for _, target := range targets() {
		s := newSite(t)
		before := s.snapshot("host")
		for _, step := range steps(t, target) {
			ctx, cancel := context.WithCancel(t.Context())
			for want, act := range map[error]func() error{
				syscall.ENOSPC:   func() error { return syscall.ENOSPC },
				context.Canceled: func() error { cancel(); return nil },
			} {
				use := t.Context()
				if errors.Is(want, context.Canceled) {
					use = ctx
				}
				_, err := (&deployment{after: at(step, act)}).install(use, s.request(target))
				var failed *Error
				if !errors.As(err, &failed) || !errors.Is(err, want) || failed.Rollback != nil {
					t.Fatalf("%v after %q: got %v", want, step, err)
				}
				s.equal(before, s.snapshot("host"))
				s.equal(0, len(s.records()))
			}
			cancel()
		}
	}
}

func TestObstaclesAreFoundBeforeAnythingIsWritten(t *testing.T) {
	for want, arrange := range map[string]func(site){
		"outside the target": func(s site) { s.link("host/app/lib", "..") },
		"a link to nothing":  func(s site) { s.link("host/app/lib", "../absent") },
		"not a":              func(s site) { s.write("host/app/lib", "", 0o644) },
		"a folder or":        func(s site) { s.write("host/app/lib/deep/new.py/x", "", 0o644) },
		"special file":       func(s site) { s.write("src/pipe", "", 0o644); s.must(syscall.Mkfifo(s.path("host/app/pipe"), 0o644)) },
		"two different":      func(s site) { s.write("src/here/main.py", "", 0o644); s.link("host/app/here", ".") },
		"state folder":       func(s site) { s.write("state", "", 0o644) },
	} {
		s := newSite(t)
		arrange(s)
		before := s.snapshot("host")
		_, err := s.install("host/app", at("record", func() error { return errors.New("went ahead") }))
		s.fails(err, want)
		s.equal(before, s.snapshot("host"))
	}
}

func TestLinksThatStayInsideAreFollowed(t *testing.T) {
	s := newSite(t)
	s.write("host/app/lib64/other", "", 0o644)
	s.link("host/app/lib", s.path("host/app/lib64"))
	s.link("current", "host/app")

	paths, err := Targets(s.path("current"), s.files()[:2])
	s.must(err)
	s.equal([]string{s.path("host/app/lib64/deep/new.py"), s.path("host/app/link.py")}, paths)
	_, err = s.install("current", nil)
	s.must(err)
	s.equal("new helper", s.read("host/app/lib64/deep/new.py"))
}

func TestLinkThatAppearsLaterLeadsNothingOut(t *testing.T) {
	s := newSite(t)
	s.write("elsewhere/deep/new.py", "live", 0o644)
	before := s.snapshot("elsewhere")
	_, err := s.install("host/app", at("record", func() error { return os.Symlink(s.path("elsewhere"), s.path("host/app/lib")) }))
	s.fails(err, "the target is as it was")
	s.equal(before, s.snapshot("elsewhere"))
}

func TestTargetMovedMeanwhile(t *testing.T) {
	s := newSite(t)
	_, err := s.install("host/app", at("record", func() error { return os.Rename(s.path("host/app"), s.path("host/moved")) }))
	s.fails(err, "moved or replaced")
	s.equal("old main", s.read("host/moved/main.py"))
}

func TestSomeoneElsesWriteIsNeverLost(t *testing.T) {
	s := newSite(t)
	_, err := s.install("host/app", at("place link.py", func() error { s.write("host/app/main.py", "hotfix", 0o755); return nil }))
	s.fails(err, "someone else changed main.py")
	s.equal("hotfix", s.read("host/app/main.py"))
	s.equal(0, s.pending())

	_, err = s.install("host/app", at("place main.py", func() error { s.write("host/app/main.py", "second", 0o755); return syscall.EIO }))
	s.fails(err, "legate recover")
	s.equal("second", s.read("host/app/main.py"))
	s.equal(1, s.pending())
}

func TestDeploymentsTakeTurns(t *testing.T) {
	for _, state := range []string{"state", "another user's state"} {
		s := newSite(t)
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		req := s.request("host/app")
		req.StateDir = s.path(state)
		second := make(chan error, 1)

		_, err := s.install("host/app", at("place link.py", func() error {
			s.equal(0, s.pending()) // its owner is alive
			_, err := Install(cancelled, req)
			s.fails(err, "waiting for another deployment")
			go func() {
				_, err := Install(t.Context(), req)
				second <- err
			}()
			return syscall.EIO
		}))
		s.fails(err, "the target is as it was")
		s.must(<-second)
		s.assertInstalled("host/app", req.Files)
	}
}

// A limit on file size makes the kernel fail a write halfway, as a full disk does.
func TestWriteThatFailsHalfway(t *testing.T) {
	const limit = 1 << 20
	for large, want := range map[string]string{"host/app/main.py": "back up main.py", "src/main.py": "write main.py"} {
		s := newSite(t)
		s.must(os.Truncate(s.path(large), 2*limit))
		before := s.snapshot("host")

		var usual syscall.Rlimit
		s.must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
		s.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: usual.Max}))
		_, err := s.install("host/app", nil)
		s.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))

		s.fails(err, want)
		s.equal(before, s.snapshot("host"))
		s.equal(0, len(s.records()))
	}
}
