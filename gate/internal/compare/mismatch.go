package compare

import (
	"bytes"
	"fmt"
	"io"
)

const (
	chunkSize  = 64 << 10
	lookBehind = 4 << 10
)

// A Mismatch is the part of two streams around their first difference.
type Mismatch struct {
	a, b   []byte
	line   int   // on which a and b start, from 1
	offset int64 // of the first byte that differs
	more   bool  // whether a stream goes on beyond what is held
}

// FirstMismatch reads two streams up to their first difference, in bounded
// memory. It returns nil if they are the same.
func FirstMismatch(a, b io.Reader) (*Mismatch, error) {
	m := Mismatch{line: 1}
	for step := 512; ; step = min(4*step, chunkSize) {
		held := len(m.a)
		if err := m.read(a, b, step); err != nil {
			return nil, err
		}
		if !bytes.Equal(m.a[held:], m.b[held:]) {
			m.offset += int64(commonPrefix(m.a[held:], m.b[held:]))
			if err := m.read(a, b, chunkSize); err != nil {
				return nil, err
			}
			return &m, nil
		}
		if !m.more {
			return nil, nil
		}
		m.offset += int64(len(m.a) - held)
		m.forget()
	}
}

func (m *Mismatch) read(a, b io.Reader, n int) (err error) {
	var moreA, moreB bool
	if m.a, moreA, err = readMore(m.a, a, n); err == nil {
		m.b, moreB, err = readMore(m.b, b, n)
	}
	m.more = moreA || moreB
	return err
}

// readMore appends n bytes of r to held, or all that r has left.
func readMore(held []byte, r io.Reader, n int) (_ []byte, more bool, err error) {
	end := len(held) + n
	held = append(held, make([]byte, n)...)
	for filled := end - n; filled < end; filled += n {
		if n, err = r.Read(held[filled:]); err == io.EOF {
			return held[:filled+n], filled+n == end, nil
		} else if err != nil {
			return nil, false, err
		}
	}
	return held, true, nil
}

// forget drops all but the end of what the streams have had in common.
func (m *Mismatch) forget() {
	drop := len(m.a) - lookBehind
	if drop <= 0 {
		return
	}
	drop += bytes.IndexByte(m.a[drop:], '\n') + 1
	m.line += bytes.Count(m.a[:drop], []byte("\n"))
	m.a, m.b = append(m.a[:0], m.a[drop:]...), append(m.b[:0], m.b[drop:]...)
}

// Diff renders the mismatch as a short unified diff, with trailing space made
// visible. It cuts text, so the streams must have been masked already.
func (m *Mismatch) Diff(nameA, nameB string) string {
	return header(nameA, nameB) + m.render(shortStyle)
}

// render returns the diff without its header.
func (m *Mismatch) render(style diffStyle) string {
	if bytes.IndexByte(m.a, 0) >= 0 || bytes.IndexByte(m.b, 0) >= 0 {
		return fmt.Sprintf("binary content differs, first at byte %d\n", m.offset+1)
	}
	if !m.more {
		return style.hunks(string(m.a), string(m.b), m.line)
	}
	// The streams go on beyond what is held, so a diff of all of it would show a
	// false difference at its end. Only the lines around the first one are shown.
	same := commonPrefix(m.a, m.b)
	return style.hunks(linesAfter(m.a, same), linesAfter(m.b, same), m.line) +
		"[... the content is long: only its first difference is shown ...]\n"
}

// linesAfter returns text up to a few lines past an offset.
func linesAfter(text []byte, offset int) string {
	for range contextLines + 1 {
		i := bytes.IndexByte(text[offset:], '\n')
		if i < 0 && len(text)-offset >= chunkSize/2 {
			return string(text[:offset+chunkSize/2]) + "…\n"
		} else if i < 0 {
			return string(text)
		}
		offset += i + 1
	}
	return string(text[:offset])
}

func commonPrefix[T string | []byte](a, b T) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
