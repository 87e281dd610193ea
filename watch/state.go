package watch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/journal"
	"github.com/legate-ci/legate/watch/internal/protect"
	"github.com/legate-ci/legate/watch/internal/restore"
	"github.com/legate-ci/legate/watch/internal/stamps"
)

// state is the paths that the work may really write, and that are put back afterwards.
type state struct {
	set    *protect.Set
	record *journal.Record
	plan   *protect.Plan
	base   stamps.Snapshot // what is put back
	last   stamps.Snapshot // as last seen
	dirty  bool            // it may differ from base
}

func newState(set *Set) (*state, error) {
	if set == nil || len(set.inner.Rules) == 0 {
		return nil, nil
	}
	for _, r := range set.inner.Rules {
		if r.Busy || r.StampsOnly {
			return nil, fmt.Errorf("state %s could not be put back, since it is busy or only its stamps are watched", r.Path)
		}
	}
	return &state{set: &set.inner}, nil
}

// takeBaseline stamps the state and backs it up.
func (s *state) takeBaseline(ctx context.Context) (err error) {
	if s.plan, err = s.set.Plan(); err != nil {
		return err
	}
	if s.base, err = (stamps.Scan{Plan: s.plan, Mode: stamps.ReachAll}).Run(ctx); err != nil {
		return err
	}
	if err := stamps.Unreadable(nil, s.base); err != nil {
		return err
	}
	s.last = s.base
	return s.record.Save(ctx, s.plan, s.base)
}

// summaries describes the state's paths as they were last seen.
func (s *state) summaries() []Summary {
	list := summarize(s.set.Rules, s.plan, s.last)
	for i := range list {
		list[i].Method = HashedOnChange
	}
	return list
}

// PutBack makes [Options].State as it was at the start. As in any restore, what
// that overwrites or removes is kept. Call it once the work is dead, and after
// any [Watch.Restore]. Until it is complete, the record stays open.
func (w *Watch) PutBack() Restoration {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.state
	if w.closed {
		return Restoration{Err: errClosed}
	} else if s == nil || !s.dirty {
		return Restoration{}
	}
	done := restore.Undo(s.record, s.plan, s.base, s.last)
	result := restorationOf(done, s.record, s.plan)
	s.dirty, s.last = !result.Complete(), done.Last
	s.base = stamps.Settle(s.base, s.last, func(string) bool { return true })
	return result
}

// Seed replaces what is at path, one of [Options].State, with a copy of from,
// until [Watch.PutBack]. What is excepted is neither removed nor copied. It
// refuses to remove anything that is protected, or that has changed since the start.
func (w *Watch) Seed(path, from string) error {
	const longestSeeding = time.Hour
	if err := w.Arm("seeding", time.Now().Add(longestSeeding)); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	s, top, from := w.state, files.Resolve(path), files.Resolve(from)
	isState := func(path string) bool {
		policy := s.plan.PolicyOf(path)
		return policy.Rule != nil && !policy.OnTheWay
	}
	if s == nil || !isState(top) {
		return fmt.Errorf("%s is not state, so it cannot be seeded", path)
	}
	if protected, ok := w.set.Overlaps(top); ok {
		return fmt.Errorf("seeding %s would remove the protected path %s", path, protected)
	}
	if files.Within(from, top) || files.Within(top, from) {
		return fmt.Errorf("the seed %s overlaps the state %s that it replaces; keep it elsewhere", from, path)
	}
	seed, err := files.Lstat(from)
	if err != nil {
		return &os.PathError{Op: "lstat", Path: from, Err: err}
	}
	if there := s.base.Find(top); there.IsDir() && !seed.IsDir() {
		return fmt.Errorf("%s is a folder, and its seed %s is not", path, from)
	}
	if err := restore.Clear(s.record, s.base, top); err != nil {
		return err
	}
	copier := files.Copier{Skip: func(_, to string, _ files.Stamp) bool { return !isState(to) }}
	return cmp.Or(os.MkdirAll(filepath.Dir(top), 0o755), copier.Copy(from, top))
}
