package watch_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/legate-ci/legate/watch"
)

// otherUser starts a watch with another state folder.
func (s *site) otherUser(ctx context.Context, waiting func(), specs ...string) (*watch.Watch, error) {
	return watch.Start(ctx, s.set(specs...), watch.Options{
		StateDir: s.state + "2", Restore: watch.RestoreAll,
		Waiting: func(watch.Run) { waiting() }, Warn: func(err error) { s.Error(err) },
	})
}

func TestOnlyOverlappingOtherUsersWait(t *testing.T) {
	s := newSite(t, standard+"ln -s data alias")
	var many []string
	for i := range 300 {
		many = append(many, fmt.Sprint("data/held/", i))
	}
	s.expectTurns(s.otherUser, []pairing{
		{"data/state", "data/state", true},
		{"data", "data/held/absent", true},
		{"alias/state", "data/state", true},
		{"data/link", "elsewhere", true},
		{"data/*.json", "data/later.json", true},
		{strings.Join(many, ","), "data/held/299", true},
		{strings.Join(many, ","), "data/state", false},
		{"data/state", "data/beside", false},
		{"data/held", "data/held2", false},
	})
}

func TestOtherUserStartsFromRestoredFiles(t *testing.T) {
	s := newSite(t, standard)
	s.expectRestoredStart(s.otherUser)
}

func TestTurnEndsWithItsProcessAndRecoveryTakesOne(t *testing.T) {
	s := newSite(t, standard)
	kill, _ := s.child(errand{Paths: s.paths("data"), Mode: watch.RestoreAll, Time: time.Hour})
	s.sh("echo new >data/state")
	second, err := s.otherUser(t.Context(), kill, "data/state")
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
