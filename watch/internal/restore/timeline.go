package restore

import (
	"slices"
	"time"

	"github.com/legate-ci/legate/watch/files"
	"github.com/legate-ci/legate/watch/internal/fsys"
	"github.com/legate-ci/legate/watch/internal/journal"
	"github.com/legate-ci/legate/watch/internal/stamps"
)

// A timeline tells the changes that a run or its restore can have made from later ones.
type timeline struct {
	deadline time.Time
	spans    map[string][]*journal.Span
}

func readTimeline(r *journal.Record, deadline time.Time) *timeline {
	t := &timeline{deadline: deadline, spans: map[string][]*journal.Span{}}
	for _, s := range r.Spans() {
		t.add(s)
	}
	return t
}

func (t *timeline) add(s *journal.Span) {
	for _, path := range s.Paths {
		t.spans[string(path)] = append(t.spans[string(path)], s)
	}
}

// after reports whether a change to path at ctime came after the deadline, and not from a restore.
func (t *timeline) after(path string, ctime int64) bool {
	return time.Unix(0, ctime).After(t.deadline) &&
		!slices.ContainsFunc(t.spans[path], func(s *journal.Span) bool { return s.From <= ctime && ctime <= s.Until })
}

// late reports whether d may have come about after the deadline. What is gone
// has no ctime, so the nearest thing above it answers for it; and a folder
// that was moved into place answers for all that it holds.
func (t *timeline) late(d stamps.Diff, base, now stamps.Snapshot) bool {
	path, dated := d.Path(), d.Now != nil
	if dated && t.after(path, d.Now.Ctime) {
		return true
	}
	for dir := range fsys.Ancestors(path) {
		is := now.Find(dir)
		if is == nil {
			continue
		}
		if !dated && t.after(path, is.Ctime) {
			return true
		}
		dated = true
		was := base.Find(dir)
		if (was == nil || was.Ino != is.Ino) && t.after(dir, is.Ctime) {
			return true
		}
	}
	if !dated {
		root, err := files.Lstat("/")
		return err != nil || t.after(path, root.Ctime)
	}
	return false
}
