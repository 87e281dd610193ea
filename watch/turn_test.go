package watch_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/legate-ci/legate/watch"
)

func TestOnlyOverlappingRunsWait(t *testing.T) {
	s := newSite(t, standard+"ln -s data alias; ln data/held/one hard")
	for _, c := range []struct {
		a, b string
		wait bool
	}{
		{"data/state", "data/state", true},
		{"data", "data/held/absent", true},
		{"alias/state", "data/state", true},
		{"hard", "data/held", true},
		{"data/link", "elsewhere", true},
		{"data/*.json", "data/later.json", true},
		{"data/*.json", "data/a*", true},
		{"data/**/*.json", "data/held", true},
		{"data/state", "data/beside", false},
		{"data/*.json", "data/state", false},
		{"data/*.json", "data/*.csv", false},
		{"data except=held", "data/held", false},
	} {
		for _, order := range [][2]string{{c.a, c.b}, {c.b, c.a}} {
			first := s.armed(watch.RestoreMetadata, order[0])
			ctx, cancel := context.WithCancel(t.Context())
			second, err := watch.Start(ctx, s.set(order[1]), watch.Options{
				StateDir: s.state, Restore: watch.RestoreMetadata, Waiting: func(watch.Run) { cancel() },
			})
			cancel()
			if errors.Is(err, context.Canceled) != c.wait {
				t.Errorf("%q: %v", order, err)
			}
			if err == nil {
				s.must(second.Close())
			}
			s.expect(first.Check)
			s.must(first.Close())
		}
	}
}

func TestWaiterStartsFromRestoredFiles(t *testing.T) {
	s := newSite(t, standard)
	first := s.armed(watch.RestoreAll, "data")
	s.sh("echo new >data/state")
	second, err := watch.Start(t.Context(), s.set("data/state"), watch.Options{
		StateDir: s.state, Restore: watch.RestoreAll,
		Waiting: func(watch.Run) {
			s.expect(first.Check, "modified data/state breach")
			s.restore(first)
			s.must(first.Close())
		},
	})
	s.must(err)
	defer second.Close()
	if second.Before()[0].Size != int64(len("live\n")) {
		t.Errorf("%+v", second.Before())
	}
}

func TestRunKilledWhileAnotherWaits(t *testing.T) {
	s := newSite(t, standard)
	kill, _ := s.child(errand{Paths: s.paths("data"), Mode: watch.RestoreAll, Time: time.Hour})
	_, err := watch.Start(t.Context(), s.set("data/state"), watch.Options{
		StateDir: s.state, Restore: watch.RestoreAll, Waiting: func(watch.Run) { kill() },
	})
	if pending := new(watch.PendingError); !errors.As(err, &pending) {
		t.Errorf("Start gave %v", err)
	}
}
