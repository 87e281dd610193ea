package watch_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/legate-ci/legate/watch"
)

func TestTooManyEntries(t *testing.T) {
	s := newSite(t, "mkdir a b; touch a/1 a/2 a/3.log b/1 b/2")
	for specs, fits := range map[string]bool{"a": true, "a,b": false, "*/*": false, "a except=*.log,b": true} {
		set := watch.Limit(s.set(strings.Split(specs, ",")...), 4)
		_, early := set.Existing()
		w, err := watch.Start(t.Context(), set, watch.Options{StateDir: s.state, Restore: watch.RestoreAll})
		if err == nil {
			s.must(w.Close())
		}
		if errors.Is(early, watch.ErrTooMany) == fits || errors.Is(err, watch.ErrTooMany) == fits || s.records() > 0 {
			t.Errorf("%s: Existing gave %v and Start %v, with %d records left", specs, early, err, s.records())
		}
	}
}

func TestGrowingPastTheLimitProvesNothing(t *testing.T) {
	s := newSite(t, "mkdir a; echo live >a/state")
	w, err := watch.Start(t.Context(), watch.Limit(s.set("a"), 4), watch.Options{StateDir: s.state, Restore: watch.RestoreAll})
	s.must(err)
	s.must(w.Arm("work", time.Now().Add(time.Hour)))
	s.sh("cd a; echo new >state; touch 1 2 3 4 5 6")
	if _, err := w.Check(); !errors.Is(err, watch.ErrTooMany) {
		t.Errorf("Check gave %v", err)
	}
	s.must(w.Close())
	s.recover(watch.Ask, false)
	s.sh(`grep -qx live a/state; test "$(ls a)" = state`)
}
