package deploy

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/legate-ci/legate/gate/internal/usertest"
)

// beChild, in a process that kill started, does the work and never returns.
func beChild(t *testing.T) {
	s := site{t, os.Getenv("DEPLOY_TEST_SITE")}
	if s.dir == "" {
		return
	}
	step := os.Getenv("DEPLOY_TEST_STEP")
	die := at(step, func() error {
		s.must(syscall.Kill(os.Getpid(), syscall.SIGKILL))
		select {}
	})
	var err error
	if strings.HasPrefix(step, "restore ") {
		_, err = recoverer{after: die}.recoverAll(t.Context(), s.path("state"))
	} else if target, ok := strings.CutPrefix(os.Getenv("DEPLOY_TEST_TARGET"), "rollback "); ok {
		_, err = s.rollBack(target, false, die)
	} else {
		_, err = s.install(os.Getenv("DEPLOY_TEST_TARGET"), die)
	}
	t.Fatalf("never reached %q: %v", step, err)
}

// kill starts a deployment, or for a restore step a recovery, that dies by SIGKILL after step.
// With "rollback " before the target, it starts a rollback.
func (s site) kill(target, step string) {
	s.Helper()
	self, err := os.Executable()
	s.must(err)
	cmd := exec.Command(self, "-test.run=^TestKilledAtAnyStep$")
	cmd.Env = append(os.Environ(), "DEPLOY_TEST_SITE="+s.dir, "DEPLOY_TEST_TARGET="+target, "DEPLOY_TEST_STEP="+step)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil || cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		s.Fatalf("the child was not killed: %v\n%s", err, out)
	}
}

func (s site) recoverOne(choice Choice) Recovery {
	s.Helper()
	all, err := Recover(s.Context(), s.path("state"), choice)
	s.must(err)
	if len(all) != 1 {
		s.Fatalf("got %+v, want one recovery", all)
	}
	s.equal(all[0].Closed, s.pending() == 0)
	return all[0]
}

func (s site) kept(r Recovery, name string) string {
	return s.read(filepath.Join(strings.TrimPrefix(r.Kept, s.dir), name))
}

func TestKilledAtAnyStep(t *testing.T) {
	beChild(t)
	for _, target := range targets() {
		s := newSite(t)
		before := s.snapshot("host")
		for _, step := range steps(t, target) {
			s.kill(target, step)
			// Until the record is saved, an existing target is untouched.
			if step != "enter" || target != "host/app" {
				s.equal(1, s.pending())
			}
			all, err := Recover(t.Context(), s.path("state"), Ask)
			s.must(err)
			if len(s.records()) > 0 {
				t.Fatalf("killed after %q: %+v", step, all)
			}
			s.equal(before, s.snapshot("host"))
		}
	}
}

func TestRecoveryKilledAtAnyStep(t *testing.T) {
	s := newSite(t)
	before := s.snapshot("host")
	s.kill("host/app", "place main.py")
	s.equal("new main", s.read("host/app/main.py"))
	for _, name := range []string{"main.py", oddName(), "link.py", "lib/deep/new.py"} {
		s.kill("", "restore "+name)
		s.equal(1, s.pending())
	}
	s.equal(true, s.recoverOne(Ask).Closed)
	s.equal(before, s.snapshot("host"))
}

func TestPendingBlocksOverlappingTargetsOnly(t *testing.T) {
	s := newSite(t)
	s.equal(0, s.pending())
	if _, err := os.Stat(s.path("state")); err == nil {
		t.Error("Pending created the state folder")
	}
	s.kill("host/app", "place link.py")
	s.link("current", "host/app")
	s.equal(1, s.pending(s.path("current/main.py")))
	for _, target := range []string{"host/app", "current", "host", "host/app/sub"} {
		if _, err := s.install(target, nil); !errors.As(err, new(*PendingError)) {
			t.Errorf("%s: got %v, want pending", target, err)
		}
	}
	_, err := s.install("host/app2", nil)
	s.must(err)
}

func TestFileChangedSinceTheKill(t *testing.T) {
	for choice, want := range map[Choice]struct{ live, kept string }{
		Force:  {"old main", "hotfix"},
		Accept: {"hotfix", "old main"},
	} {
		s := newSite(t)
		before := s.snapshot("host")
		s.kill("host/app", "place main.py")
		s.write("host/app/main.py", "hotfix", 0o755)
		killed := s.snapshot("host")

		r := s.recoverOne(Ask)
		s.equal([]any{false, []string{s.path("host/app/main.py")}}, []any{r.Closed, r.Conflicts})
		s.equal(killed, s.snapshot("host"))

		r = s.recoverOne(choice)
		s.must(r.Err)
		s.equal(want.live, s.read("host/app/main.py"))
		s.equal(want.kept, s.kept(r, "main.py"))
		s.equal("new helper", s.kept(r, "lib/deep/new.py"))
		if choice == Accept {
			before["host/app/main.py"] = killed["host/app/main.py"]
		}
		s.equal(before, s.snapshot("host"))
	}
}

func TestCreatedFolderThatIsNowInUseStays(t *testing.T) {
	s := newSite(t)
	s.kill("host/new/app", "place main.py")
	s.write("host/new/app/lib/theirs", "theirs", 0o644)
	s.equal(true, s.recoverOne(Ask).Closed)
	s.equal(4, len(s.snapshot("host/new")))
	s.equal("theirs", s.read("host/new/app/lib/theirs"))
}

func TestTargetRemovedSinceTheKill(t *testing.T) {
	s := newSite(t)
	s.kill("host/app", "place main.py")
	s.must(os.RemoveAll(s.path("host/app")))
	s.equal(3, len(s.recoverOne(Ask).Conflicts))
	s.must(s.recoverOne(Force).Err)
	s.equal("old main", s.read("host/app/main.py"))
}

func TestRecoveryThatCannotBeTrustedStaysOpen(t *testing.T) {
	for want, spoil := range map[string]func(s site, record string){
		"damaged":       func(s site, record string) { s.write(record+"/record.json", `{"version": 1`, 0o600) },
		"is missing or": func(s site, record string) { s.write(record+"/record.json", `{}`, 0o600) },
		"newer legate":  func(s site, record string) { s.write(record+"/record.json", `{"version": 3, "files": 0}`, 0o600) },
		"not the expected": func(s site, record string) {
			s.write(record+"/backup-3", "rot", 0o600)
		},
		"replaced by a link": func(s site, _ string) {
			s.must(os.Rename(s.path("host/app"), s.path("host/moved")))
			s.link("host/app", "moved")
		},
		"move it away": func(s site, _ string) {
			s.must(os.Remove(s.path("host/app/main.py")))
			s.write("host/app/main.py/theirs", "", 0o644)
		},
	} {
		s := newSite(t)
		s.kill("host/app", "place main.py")
		spoil(s, strings.TrimPrefix(s.records()[0], s.dir))
		before := s.snapshot("host/app/main.py")
		s.fails(s.recoverOne(Force).Err, want)
		s.equal(1, s.pending())
		s.equal(before, s.snapshot("host/app/main.py"))
	}
}

func TestStateFolderOutOfReachHoldsNoRecords(t *testing.T) {
	usertest.Ordinary(t)
	s := newSite(t)
	s.must(os.Mkdir(s.path("home"), 0))
	_, err := Pending(s.path("home/state"))
	s.must(err)

	s.must(os.Mkdir(s.path(recordsFolder), 0))
	_, err = Pending(s.dir)
	s.fails(err, "permission denied")
}

func TestRecordsThatOthersCouldPlantAreNotObeyed(t *testing.T) {
	s := newSite(t)
	s.write("state/deploys/planted/record.json", "{}", 0o600)
	s.must(os.Chmod(s.path("state/deploys"), 0o777))
	_, err := Recover(t.Context(), s.path("state"), Force)
	s.fails(err, "others can write it")
}
