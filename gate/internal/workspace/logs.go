package workspace

import (
	"bytes"
	"io"
	"io/fs"
	"slices"

	"github.com/legate-ci/legate/gate/internal/effects"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

const (
	maxLogs = 5
	// A log's tail is its last tailLines lines, as far as they fit in tailBytes.
	tailLines, tailBytes = 20, 4 << 10
	// tailWindow is how much is read and masked before that cut, so that the cut leaves no part of a secret.
	tailWindow = 256 << 10
	endBytes   = 256
)

// A logEnd is where a log ended before a step. It is known by its bytes and not by
// its name, since the step may rotate the log.
type logEnd struct {
	size int64
	last string // up to endBytes
}

func endAt(content output.Content, size int64) logEnd {
	last := make([]byte, min(size, endBytes))
	n, _ := content.ReadAt(last, size-int64(len(last))) // a short read matches no other end
	return logEnd{size, string(last[:n])}
}

// logEnds returns the end of each file that the manifest marks as a log, as legs now see it.
func (w *Workspace) logEnds() map[string]logEnd {
	logs, ends := w.base.Logs, map[string]logEnd{}
	for _, root := range logs.Roots() {
		if _, covered := logs.Covers(root); !covered { // a glob's folder
			continue
		}
		_ = fs.WalkDir(w.Files(), root[1:], func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				content, done := effects.Open(w.Files(), name)
				defer done()
				ends["/"+name] = endAt(content, output.Size(content))
			}
			return nil // a log that cannot be read has no tail to show
		})
	}
	return ends
}

// logTails returns, masked, the end of what was appended to the logs among changes, given their earlier ends.
func (w *Workspace) logTails(changes []legs.Write, before map[string]logEnd) (tails []reports.LogTail) {
	if len(w.base.Logs.Paths()) == 0 {
		return nil
	}
	var ends []logEnd // a log that the step left alone was not rotated
	for _, c := range changes {
		if end, known := before[c.Path]; known {
			ends = append(ends, end)
		}
	}
	for _, c := range changes {
		if len(tails) == maxLogs {
			break
		}
		if c.Dir || c.Change != string(reports.ChangeCreated) && c.Change != string(reports.ChangeModified) || !w.base.IsLog(c.Path) {
			continue
		}
		if tail := w.tail(c.Path, ends); tail != "" {
			tails = append(tails, reports.LogTail{Path: c.Path, Tail: tail})
		}
	}
	return tails
}

// tail reads a log from the furthest of the earlier ends that it still has, or else from its start.
func (w *Workspace) tail(path string, ends []logEnd) string {
	content, done := effects.Open(w.Files(), path)
	defer done()
	size, from := output.Size(content), int64(0)
	for _, end := range ends {
		if from < end.size && end.size <= size && endAt(content, end.size) == end {
			from = end.size
		}
	}
	text, err := io.ReadAll(output.Join(w.Paths.Live, w.base.Masker).Reader(output.OpenAt(content, max(from, size-tailWindow))))
	if text = text[max(0, len(text)-tailBytes):]; err != nil || bytes.IndexByte(text, 0) >= 0 {
		return ""
	}
	lines := slices.Collect(bytes.Lines(text))
	return string(bytes.Join(lines[max(0, len(lines)-tailLines):], nil))
}
