package watch

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"time"

	"github.com/legate-ci/legate/watch/internal/fsys"
)

const spansFile = "restoring.jsonl"

// A span is a time in which a restore itself was changing some paths. One
// without paths ends the spans that began since its From.
type span struct {
	From  int64  `json:"from_ns"`
	Until int64  `json:"until_ns"`
	Paths []text `json:"paths,omitzero"`
}

// A timeline tells the changes that a run or its restore can have made from later ones.
type timeline struct {
	deadline time.Time
	spans    map[string][]*span
}

// noteSpan adds to the record. If that fails, or power does, a later recovery
// only asks where it need not have, so the restore goes on.
func (r *record) noteSpan(s span) {
	f, err := os.OpenFile(r.File(spansFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	defer f.Close()
	line, _ := json.Marshal(s)
	_, _ = f.Write(append([]byte{'\n'}, line...)) // the line before may be torn
}

func readTimeline(r *record, deadline time.Time) *timeline {
	t := &timeline{deadline: deadline, spans: map[string][]*span{}}
	data, _ := os.ReadFile(r.File(spansFile)) // as with noteSpan, a loss is safe
	var all []*span
	for line := range bytes.Lines(data) {
		s := &span{}
		if json.Unmarshal(line, s) != nil {
			continue
		}
		for _, earlier := range all {
			if s.Paths == nil && earlier.From >= s.From {
				earlier.Until = s.Until
			}
		}
		all = append(all, s)
		t.add(s)
	}
	return t
}

func (t *timeline) add(s *span) {
	for _, path := range s.Paths {
		t.spans[string(path)] = append(t.spans[string(path)], s)
	}
}

func (t *timeline) after(path string, ctime int64) bool {
	return time.Unix(0, ctime).After(t.deadline) &&
		!slices.ContainsFunc(t.spans[path], func(s *span) bool { return s.From <= ctime && ctime <= s.Until })
}

// late reports whether d may have come about after the deadline. What is gone
// has no ctime, so the nearest thing above it answers for it; and a folder
// that was moved into place answers for all that it holds.
func (t *timeline) late(d diff, base, now snapshot) bool {
	path, dated := d.path(), d.now != nil
	if dated && t.after(path, d.now.Ctime) {
		return true
	}
	for dir := range ancestors(path) {
		is := now.find(dir)
		if is == nil {
			continue
		}
		if !dated && t.after(path, is.Ctime) {
			return true
		}
		dated = true
		was := base.find(dir)
		if (was == nil || was.Ino != is.Ino) && t.after(dir, is.Ctime) {
			return true
		}
	}
	if !dated {
		root, err := fsys.Lstat("/")
		return err != nil || t.after(path, root.Ctime)
	}
	return false
}
