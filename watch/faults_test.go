package watch_test

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/legate-ci/legate/watch"
)

// withFullDisk runs do while no file can grow past 64 KiB. The limit holds for
// the whole process, so its callers are not parallel tests.
func (s *site) withFullDisk(do func()) {
	var old syscall.Rlimit
	s.must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	s.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 64 << 10, Max: old.Max}))
	defer func() { s.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)) }()
	do()
}

const big = "seq 30000 >data/state"

func TestDiskFullDuringBackup(t *testing.T) {
	s := newSite(t, standard+big)
	var err error
	s.withFullDisk(func() {
		_, err = watch.Start(t.Context(), s.set("data"), watch.Options{StateDir: s.state, Restore: watch.RestoreAll})
	})
	if !errors.Is(err, syscall.EFBIG) || s.records() != 0 {
		t.Errorf("Start gave %v, and left %d records", err, s.records())
	}
}

func TestDiskFullDuringRestore(t *testing.T) {
	for name, c := range map[string]struct {
		setup, harm string
		left        bool
	}{
		"keeping":     {"", big, true},
		"recreating":  {big, "rm data/state", true},
		"overwriting": {big, "echo new >data/state", false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, standard+c.setup)
			before, original := s.picture("data"), s.read("data/state")
			w := s.armed(watch.RestoreAll, "data")
			s.sh(c.harm + "; echo new >data/beside")
			harmed := s.picture("data/state")
			_, err := w.Check()
			s.must(err)
			var result watch.Restoration
			s.withFullDisk(func() { result = w.Restore() })
			if len(result.Outcomes) != 2 || result.Outcomes[0].Err != nil || !errors.Is(result.Outcomes[1].Err, syscall.EFBIG) {
				t.Fatalf("%+v", result)
			}
			if s.read(result.Backup+s.path("data/state")) != original {
				t.Error("the backup is wrong")
			}
			if c.left {
				s.same(harmed, s.picture("data/state"))
			}
			s.must(w.Close())
			s.recover(watch.Ask, false)
			s.same(before, s.picture("data"))
		})
	}
}

func TestWithoutASoundBackupNothingIsOverwritten(t *testing.T) {
	for spec, damage := range map[string]string{
		"data/state":        "for f in $(find ../state/runs -type f -name state); do echo evil >$f; done",
		"data":              "rm -r ../state/runs/*/backup",
		"data/state stamps": "",
	} {
		s := newSite(t, standard)
		w := s.armed(watch.RestoreAll, spec)
		s.sh("echo new >data/state; " + damage)
		s.expect(w.Check, "modified data/state breach")
		if result := w.Restore(); result.Complete() || s.read("data/state") != "new\n" {
			t.Errorf("%s: %+v", spec, result)
		}
		s.must(w.Close())
		s.recover(watch.Force, true)
	}
}

func TestUnusableStateFolder(t *testing.T) {
	scripts := []string{"touch ../state", "mkdir -p ../state/runs; chmod 777 ../state/runs"}
	if os.Geteuid() != 0 {
		scripts = append(scripts, "mkdir -m 500 ../state")
	}
	for _, script := range scripts {
		s := newSite(t, standard+script)
		_, err := watch.Start(t.Context(), s.set("data"), watch.Options{StateDir: s.state, Restore: watch.RestoreAll})
		if err == nil || !strings.Contains(err.Error(), "XDG_STATE_HOME") {
			t.Errorf("%s: Start gave %v", script, err)
		}
	}
}

func TestStateFolderInProtectedPath(t *testing.T) {
	s := newSite(t, standard)
	before := s.picture("data")
	_, err := watch.Start(t.Context(), s.set("data"), watch.Options{StateDir: s.path("data/st"), Restore: watch.RestoreAll})
	if overlap := new(watch.OverlapError); !errors.As(err, &overlap) {
		t.Errorf("Start gave %v", err)
	}
	s.same(before, s.picture("data"))
}
