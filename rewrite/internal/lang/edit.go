package lang

import (
	"cmp"
	"fmt"
	"slices"
)

// Edit replaces the bytes [Start, End) of the original with Text. Start == End inserts.
// Wrapping a value in two insertions lets sites nest and leaves the original's bytes as they are.
type Edit struct {
	Start, End int
	Text       string
}

// Apply returns src with the edits made. Insertions at one offset keep the order they are given in,
// and come before a replacement that starts there. Edits that overlap are an error.
func Apply(src []byte, edits []Edit) ([]byte, error) {
	edits = slices.Clone(edits)
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	out, done := make([]byte, 0, len(src)+128*len(edits)), 0
	for _, e := range edits {
		if e.Start < done || e.End < e.Start || e.End > len(src) {
			return nil, fmt.Errorf("the edit of bytes %d to %d overlaps another or leaves the file", e.Start, e.End)
		}
		out = append(append(out, src[done:e.Start]...), e.Text...)
		done = e.End
	}
	return append(out, src[done:]...), nil
}
