package stamps

import "cmp"

// Advance returns the baseline that follows a check: what is there now, but
// for what a restore is to undo and what could not be seen.
func Advance(base, now Snapshot, diffs []Diff) Snapshot {
	held := map[*Entry]*Entry{}
	for _, d := range diffs {
		switch {
		case d.Undo == 0:
		case d.Now.Err != nil || d.Undo == d.Moved:
			held[d.Was] = d.Was
		default: // the rest of what moved is someone else's
			mixed := *d.Now
			mixed.Mode, mixed.UID, mixed.GID, mixed.Xattrs = d.Was.Mode, d.Was.UID, d.Was.GID, d.Was.Xattrs
			held[d.Was] = &mixed
		}
	}
	blind := unenteredFolders(now)
	if len(held) == 0 && len(blind) == 0 {
		return now
	}
	return Merge(base, now, func(was, is *Entry) *Entry {
		if is == nil && blind.hides(was) {
			return was
		}
		return cmp.Or(held[was], is)
	})
}

// Settle returns the baseline that follows a restore: a path that is as it
// should be again goes on from its new inode and ctime.
func Settle(base, now Snapshot, touched func(path string) bool) Snapshot {
	return Merge(base, now, func(was, is *Entry) *Entry {
		if was != nil && is != nil && was != is && is.Err == nil && Moved(was, is)&^Lasting == 0 && touched(was.Path()) {
			return is
		}
		return was
	})
}
