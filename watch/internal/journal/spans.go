package journal

import (
	"bytes"
	"encoding/json"
	"os"
)

const spansFile = "restoring.jsonl"

// A Span is a time in which a restore itself was changing some paths. One
// without paths ends the spans that began since its From.
type Span struct {
	From  int64  `json:"from_ns"`
	Until int64  `json:"until_ns"`
	Paths []Text `json:"paths,omitzero"`
}

// NoteSpan adds to the record. If that fails, or power does, a later recovery
// only asks where it need not have, so the restore goes on.
func (r *Record) NoteSpan(s Span) {
	f, err := os.OpenFile(r.File(spansFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	defer f.Close()
	line, _ := json.Marshal(s)
	_, _ = f.Write(append([]byte{'\n'}, line...)) // the line before may be torn
}

// Spans returns what [Record.NoteSpan] wrote. As there, a loss is safe.
func (r *Record) Spans() (all []*Span) {
	data, _ := os.ReadFile(r.File(spansFile))
	for line := range bytes.Lines(data) {
		s := &Span{}
		if json.Unmarshal(line, s) != nil {
			continue
		}
		for _, earlier := range all {
			if s.Paths == nil && earlier.From >= s.From {
				earlier.Until = s.Until
			}
		}
		all = append(all, s)
	}
	return all
}
