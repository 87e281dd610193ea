package watch

import (
	"cmp"
	"context"
	"slices"

	"github.com/legate-ci/legate/watch/internal/protect"
	"github.com/legate-ci/legate/watch/internal/stamps"
)

// replan follows the links again, after someone else changed one. Places that
// were watched already keep their baseline, so no change slips through meanwhile.
func (w *Watch) replan() error {
	next, err := w.set.Plan()
	if err != nil {
		return err
	}
	base := stamps.Union(w.base, w.rest)
	now, err := stamps.Scan{Plan: next, Prior: base, Reread: w.hashedAlways, Mode: w.mode}.Run(context.Background())
	if err != nil {
		return err
	}
	if err := stamps.Unreadable(base, now); err != nil {
		return err
	}
	old := w.plan
	w.plan = next
	w.divide(stamps.Merge(base, now, func(was, is *stamps.Entry) *stamps.Entry {
		path := cmp.Or(was, is).Path()
		before, after := old.PolicyOf(path), next.PolicyOf(path)
		switch {
		case after.Rule == nil:
			return nil
		case before.Rule == nil || before.OnTheWay != after.OnTheWay:
			return is
		}
		return was
	}))
	return nil
}

func (w *Watch) takeBaseline(ctx context.Context) (err error) {
	if w.plan, err = w.set.Plan(); err != nil {
		return err
	}
	all, err := stamps.Scan{Plan: w.plan, Reread: stamps.Always, Mode: w.mode}.Run(ctx)
	if err != nil {
		return err
	}
	if err := stamps.Unreadable(nil, all); err != nil {
		return err
	}
	w.before = summarize(w.set.Rules, w.plan, all)
	for i, r := range w.set.Rules {
		w.before[i].Method = methodFor(r, w.before[i], w.mode)
	}
	w.divide(all)
	if w.state != nil {
		if err := w.state.takeBaseline(ctx); err != nil {
			return err
		}
		w.before = append(w.before, w.state.summaries()...)
	}
	return w.save(ctx, all)
}

// save puts the baseline of the protected paths in the record, if there is one.
func (w *Watch) save(ctx context.Context, base stamps.Snapshot) error {
	switch {
	case w.record == nil:
		return nil
	case w.mode == stamps.ReachNothing: // the record is there only for the state
		return w.record.Save(ctx, protect.NewPlan(nil), nil)
	}
	return w.record.Save(ctx, w.plan, base)
}

// divide sets a whole baseline, parted into what Check looks at and the rest.
func (w *Watch) divide(all stamps.Snapshot) {
	w.checked, w.base, w.rest = w.plan, all, nil
	zones := slices.DeleteFunc(slices.Clone(w.plan.Zones), func(z *protect.Zone) bool { return deferred(w.before[z.Index], w.mode) })
	if len(zones) < len(w.plan.Zones) {
		w.checked, w.base = protect.NewPlan(zones), stamps.Snapshot{}
		for _, e := range all {
			if len(zones) > 0 && w.checked.PolicyOf(e.Path()).Rule != nil {
				w.base = append(w.base, e)
			} else {
				w.rest = append(w.rest, e)
			}
		}
	}
	w.last = w.base
}
