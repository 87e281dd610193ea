package watch_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/legate-ci/legate/watch"
)

// A starter starts a second watch, and calls waiting if that has to wait.
type starter func(ctx context.Context, waiting func(), specs ...string) (*watch.Watch, error)

// neighbour starts watches that share the site's state folder.
func (s *site) neighbour(mode watch.Restore) starter {
	return func(ctx context.Context, waiting func(), specs ...string) (*watch.Watch, error) {
		return watch.Start(ctx, s.set(specs...), watch.Options{
			StateDir: s.state, Restore: mode, Waiting: func(watch.Run) { waiting() },
		})
	}
}

// A pairing is what two runs protect, each separated by commas, and whether one waits for the other.
type pairing struct {
	a, b string
	wait bool
}

// expectTurns tries each pairing in both orders.
func (s *site) expectTurns(start starter, pairings []pairing) {
	for _, c := range pairings {
		for _, order := range [][2]string{{c.a, c.b}, {c.b, c.a}} {
			first := s.armed(watch.RestoreMetadata, strings.Split(order[0], ",")...)
			ctx, cancel := context.WithCancel(s.Context())
			second, err := start(ctx, cancel, strings.Split(order[1], ",")...)
			cancel()
			if errors.Is(err, context.Canceled) != c.wait {
				s.Errorf("%.40q: %v", order, err)
			}
			if err == nil {
				s.must(second.Close())
			}
			s.expect(first.Check)
			s.must(first.Close())
		}
	}
}

// expectRestoredStart checks that a run which waited takes the restored files for its baseline.
func (s *site) expectRestoredStart(start starter) {
	first := s.armed(watch.RestoreAll, "data")
	s.sh("echo new >data/state")
	second, err := start(s.Context(), func() {
		s.expect(first.Check, "modified data/state breach")
		s.restore(first)
		s.must(first.Close())
	}, "data/state")
	s.must(err)
	defer second.Close()
	if second.Before()[0].Size != int64(len("live\n")) {
		s.Errorf("%+v", second.Before())
	}
}

func TestOnlyOverlappingRunsWait(t *testing.T) {
	s := newSite(t, standard+"ln -s data alias; ln data/held/one hard")
	s.expectTurns(s.neighbour(watch.RestoreMetadata), []pairing{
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
	})
}

func TestWaiterStartsFromRestoredFiles(t *testing.T) {
	s := newSite(t, standard)
	s.expectRestoredStart(s.neighbour(watch.RestoreAll))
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
