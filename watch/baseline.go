package watch

import "context"

// advance returns the baseline that follows a check: what is there now, but
// for what a restore is to undo and what could not be seen.
func advance(base, now snapshot, diffs []diff) snapshot {
	held := map[*entry]*entry{}
	for _, d := range diffs {
		switch {
		case d.undo == 0:
		case d.now.err != nil || d.undo == d.moved:
			held[d.was] = d.was
		default: // the rest of what moved is someone else's
			mixed := *d.now
			mixed.Mode, mixed.UID, mixed.GID, mixed.xattrs = d.was.Mode, d.was.UID, d.was.GID, d.was.xattrs
			held[d.was] = &mixed
		}
	}
	blind := blindFolders(now)
	if len(held) == 0 && len(blind) == 0 {
		return now
	}
	return merge(base, now, func(was, is *entry) *entry {
		if is == nil && blind.hides(was) {
			return was
		}
		return either(held[was], is)
	})
}

// replan follows the links again, after someone else changed one. Places that
// were watched already keep their baseline, so no change slips through meanwhile.
func (w *Watch) replan() error {
	next, err := w.set.plan()
	if err != nil {
		return err
	}
	base := merge(w.base, w.rest, either)
	now, err := scan{plan: next, prior: base, reread: w.hashedAlways, mode: w.mode}.run(context.Background())
	if err != nil {
		return err
	}
	if err := unreadable(base, now); err != nil {
		return err
	}
	old := w.plan
	w.plan = next
	w.divide(merge(base, now, func(was, is *entry) *entry {
		path := either(was, is).path()
		before, after := old.claim(path), next.claim(path)
		switch {
		case after.rule == nil:
			return nil
		case before.rule == nil || before.way != after.way:
			return is
		}
		return was
	}))
	return nil
}

// settle returns the baseline that follows a restore: a path that is as it
// should be again goes on from its new inode and ctime.
func settle(base, now snapshot, touched func(path string) bool) snapshot {
	return merge(base, now, func(was, is *entry) *entry {
		if was != nil && is != nil && was != is && is.err == nil && moved(was, is)&^fLasting == 0 && touched(was.path()) {
			return is
		}
		return was
	})
}
