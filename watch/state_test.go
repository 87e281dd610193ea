package watch_test

import (
	"errors"
	"testing"
	"time"

	"github.com/legate-ci/legate/watch"
)

// withState starts an armed watch on data/state whose work may write the given paths.
func (s *site) withState(mode watch.Restore, specs ...string) *watch.Watch {
	s.Helper()
	w, err := watch.Start(s.Context(), s.set("data/state"), watch.Options{StateDir: s.state, Restore: mode, State: s.set(specs...)})
	s.must(err)
	s.Cleanup(func() { w.Close() })
	s.must(w.Arm("work", time.Now().Add(time.Hour)))
	return w
}

func (s *site) putBack(w *watch.Watch) watch.Restoration {
	s.Helper()
	result := w.PutBack()
	if !result.Complete() {
		s.Fatalf("not put back: %+v", result)
	}
	return result
}

// asBothUsers runs a test, which must not be parallel, as it is and then as an ordinary user.
func asBothUsers(t *testing.T, test func(*testing.T)) {
	t.Run("as is", test)
	t.Run("ordinary", func(t *testing.T) {
		needOrdinaryUser(t)
		test(t)
	})
}

func TestStateIsNoBreachAndIsPutBack(t *testing.T) {
	asBothUsers(t, func(t *testing.T) {
		for _, mode := range []watch.Restore{watch.RestoreNothing, watch.RestoreMetadata, watch.RestoreAll} {
			s := newSite(t, standard)
			before := s.picture("data/held", "new")
			w := s.withState(mode, "data/held", "new/er/state")
			s.sh("echo leg >data/held/one; rm data/held/sub/two")
			s.sh("mkdir -p new/er; echo leg >new/er/state")
			s.expect(w.Finish)

			result := s.putBack(w)
			s.same(before, s.picture("data/held", "new"))
			if kept := s.read(result.Displaced + "/1" + s.path("data/held/one")); kept != "leg\n" {
				t.Errorf("what was displaced reads %q", kept)
			}
			if was, is := w.Before(), w.After(); len(was) != 3 || was[1].SHA256 != is[1].SHA256 || is[2].Exists {
				t.Errorf("before %+v, after %+v", was, is)
			}
			if s.must(w.Close()); s.records() != 0 {
				t.Error("the record stayed open")
			}
		}
	})
}

func TestRecoverPutsStateBack(t *testing.T) {
	asBothUsers(t, func(t *testing.T) {
		for _, mode := range []watch.Restore{watch.RestoreNothing, watch.RestoreAll} {
			s := newSite(t, standard)
			before := s.picture("data/held")
			w := s.withState(mode, "data/held")
			s.must(w.Seed(s.path("data/held"), s.path("elsewhere")))
			s.sh("echo leg >data/held/new")
			s.expect(w.Finish)
			s.must(w.Close())

			_, err := watch.Start(t.Context(), s.set("data/held/one"), watch.Options{StateDir: s.state})
			if _, pending := errors.AsType[*watch.PendingError](err); !pending {
				t.Fatalf("a run on state that is not yet put back: %v", err)
			}
			s.recover(watch.Ask, false)
			s.same(before, s.picture("data/held"))
		}
	})
}

func TestSeedTakesThePlaceOfState(t *testing.T) {
	asBothUsers(t, func(t *testing.T) {
		s := newSite(t, standard+"echo mine >data/held/sub/a.log; echo seed >elsewhere/b.log; ln data/held/one data/held/twin")
		before := s.picture("data/held")
		w := s.withState(watch.RestoreNothing, "data/held except=*.log")
		for range 2 { // one sandbox after another
			s.must(w.Seed(s.path("data/held"), s.path("elsewhere")))
			s.sh(`test "$(find data/held -type f | sort | xargs)" = "data/held/far data/held/sub/a.log"`)
			s.putBack(w)
			s.same(before, s.picture("data/held"))
			s.sh("test data/held/one -ef data/held/twin")
		}
	})
}

func TestSeedRemovesNothingThatCannotComeBack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ state, seed, first, then string }{
		"protected inside": {state: "data", seed: "elsewhere"},
		"seed inside":      {state: "data/held", seed: "data/held/sub"},
		"missing seed":     {state: "data/held", seed: "none"},
		"special file":     {state: "data/held", seed: "elsewhere", first: "mkfifo data/held/a"},
		"changed since":    {state: "data/held", seed: "elsewhere", then: "echo theirs >data/held/sub/two"},
	} {
		s := newSite(t, standard+c.first)
		w := s.withState(watch.RestoreAll, c.state)
		s.sh(c.then)
		before := s.picture("data")
		if w.Seed(s.path(c.state), s.path(c.seed)) == nil {
			t.Errorf("%s: it was seeded", name)
		}
		s.same(before, s.picture("data"))
	}
}

func TestStateWithoutABackupIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, standard)
	for _, spec := range []string{"data/held busy", "data/held stamps"} {
		if _, err := watch.Start(t.Context(), s.set(), watch.Options{StateDir: s.state, State: s.set(spec)}); err == nil {
			t.Errorf("%s was taken", spec)
		}
	}
}
