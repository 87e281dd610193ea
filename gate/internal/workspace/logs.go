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
)

// logSizes returns the size of each file that the manifest marks as a log, as legs now see it.
func (w *Workspace) logSizes() map[string]int64 {
	logs, sizes := w.base.Logs, map[string]int64{}
	if len(logs.Paths()) == 0 {
		return nil
	}
	for _, root := range logs.Roots() {
		if _, covered := logs.Covers(root); !covered { // a glob's folder
			continue
		}
		_ = fs.WalkDir(w.Files(), root[1:], func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if info, err := entry.Info(); err == nil {
					sizes["/"+name] = info.Size()
				}
			}
			return nil // a log that cannot be read has no tail to show
		})
	}
	return sizes
}

// logTails returns, masked, the end of what was appended to the logs among changes, given their earlier sizes.
func (w *Workspace) logTails(changes []legs.Write, sizes map[string]int64) (tails []reports.LogTail) {
	for _, c := range changes {
		if sizes == nil || len(tails) == maxLogs {
			break
		}
		if c.Dir || c.Change != string(reports.ChangeCreated) && c.Change != string(reports.ChangeModified) {
			continue
		}
		if _, isLog := w.base.Logs.CoversEntry(c.Path); isLog {
			if tail := w.tail(c.Path, sizes[c.Path]); tail != "" {
				tails = append(tails, reports.LogTail{Path: c.Path, Tail: tail})
			}
		}
	}
	return tails
}

func (w *Workspace) tail(path string, from int64) string {
	content, done := effects.Open(w.Files(), path)
	defer done()
	size := output.Size(content)
	if size < from { // it was started afresh
		from = 0
	}
	text, err := io.ReadAll(output.Join(w.Paths.Live, w.base.Masker).Reader(output.OpenAt(content, max(from, size-tailWindow))))
	if text = text[max(0, len(text)-tailBytes):]; err != nil || bytes.IndexByte(text, 0) >= 0 {
		return ""
	}
	lines := slices.Collect(bytes.Lines(text))
	return string(bytes.Join(lines[max(0, len(lines)-tailLines):], nil))
}
