package watch_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/legate-ci/legate/watch"
)

// stranger starts a watch with another state folder.
func (s *site) stranger(ctx context.Context, waiting func(), specs ...string) (*watch.Watch, error) {
	return watch.Start(ctx, s.set(specs...), watch.Options{
		StateDir: s.state + "2", Restore: watch.RestoreAll,
		Waiting: func(watch.Run) { waiting() }, Warn: func(err error) { s.Error(err) },
	})
}

func TestOnlyOverlappingStrangersWait(t *testing.T) {
	s := newSite(t, standard+"ln -s data alias")
	var many []string
	for i := range 300 {
		many = append(many, fmt.Sprint("data/held/", i))
	}
	for _, c := range []struct {
		a, b string
		wait bool
	}{
		{"data/state", "data/state", true},
		{"data", "data/held/absent", true},
		{"alias/state", "data/state", true},
		{"data/link", "elsewhere", true},
		{"data/*.json", "data/later.json", true},
		{strings.Join(many, ","), "data/held/299", true},
		{strings.Join(many, ","), "data/state", false},
		{"data/state", "data/beside", false},
		{"data/held", "data/held2", false},
	} {
		for _, order := range [][2]string{{c.a, c.b}, {c.b, c.a}} {
			first := s.armed(watch.RestoreMetadata, strings.Split(order[0], ",")...)
			ctx, cancel := context.WithCancel(t.Context())
			second, err := s.stranger(ctx, cancel, strings.Split(order[1], ",")...)
			cancel()
			if errors.Is(err, context.Canceled) != c.wait {
				t.Errorf("%.40q: %v", order, err)
			}
			if err == nil {
				s.must(second.Close())
			}
			s.expect(first.Check)
			s.must(first.Close())
		}
	}
}

func TestStrangerStartsFromRestoredFiles(t *testing.T) {
	s := newSite(t, standard)
	first := s.armed(watch.RestoreAll, "data")
	s.sh("echo new >data/state")
	second, err := s.stranger(t.Context(), func() {
		s.expect(first.Check, "modified data/state breach")
		s.restore(first)
		s.must(first.Close())
	}, "data/state")
	s.must(err)
	defer second.Close()
	if second.Before()[0].Size != int64(len("live\n")) {
		t.Errorf("%+v", second.Before())
	}
}

func TestTurnEndsWithItsProcessAndRecoveryTakesOne(t *testing.T) {
	s := newSite(t, standard)
	kill, _ := s.child(errand{Paths: s.paths("data"), Mode: watch.RestoreAll, Time: time.Hour})
	s.sh("echo new >data/state")
	second, err := s.stranger(t.Context(), kill, "data/state")
	s.must(err)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if done, _ := watch.Recover(ended, s.state, nil, watch.Force); len(done) != 1 || !done[0].Open || s.read("data/state") != "new\n" {
		t.Errorf("recovery went ahead under a running watch: %+v", done)
	}
	s.must(second.Close())
	s.recover(watch.Ask, false)
	s.sh("grep -qx live data/state")
}
