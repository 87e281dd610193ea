// Package output holds what a leg printed and makes it fit to be shown.
//
// A [Spool] takes one stream and can then be read any number of times as
// [Content]. A [Replacer] masks secrets and normalises paths, on strings or
// streams. [Digest] and [Excerpt] give what a report keeps of a stream.
// Memory use never grows with the size of a stream.
package output

import (
	"errors"
	"io"
)

// chunkSize is how much of a stream is worked on at a time.
const chunkSize = 64 << 10

// Content is a finished stream or file. A [*Spool], a [*strings.Reader] and
// an [*io.SectionReader] are all Content. The functions of this package read
// a nil Content as an empty one.
type Content interface {
	io.ReaderAt
	Size() int64
}

// Size returns the length of c.
func Size(c Content) int64 {
	if c == nil {
		return 0
	}
	return c.Size()
}

// Open returns a reader of c from its start. If c turns out shorter than its
// size, the reader fails with [ErrShrank].
func Open(c Content) io.Reader { return OpenAt(c, 0) }

// OpenAt is [Open] from an offset.
func OpenAt(c Content, offset int64) io.Reader {
	return &contentReader{c: c, offset: offset, size: Size(c)}
}

// ErrShrank says that content ended before its size, as a file does when it
// is truncated during the read.
var ErrShrank = errors.New("the content shrank while it was being read")

type contentReader struct {
	c            Content
	offset, size int64
}

func (r *contentReader) Read(p []byte) (int, error) {
	if r.offset >= r.size {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.size-r.offset)]
	n, err := r.c.ReadAt(p, r.offset)
	r.offset += int64(n)
	switch {
	case n == len(p):
		return n, nil
	case errors.Is(err, io.EOF):
		return n, ErrShrank
	}
	return n, err
}

// Bytes returns all of c, so the caller checks its size first. The result may
// share memory with c and must not be changed.
func Bytes(c Content) ([]byte, error) {
	if s, ok := c.(*Spool); ok {
		if held, ok := s.inMemory(); ok {
			return held, nil
		}
	}
	all := make([]byte, Size(c))
	_, err := io.ReadFull(Open(c), all)
	return all, err
}
