package output

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
)

// Limit is the most that a [Spool] takes.
const Limit = 256 << 20

// memoryLimit is the most that a Spool holds without a file.
const memoryLimit = 64 << 10

// ErrLimit is the cause of a [SpoolError] when a stream outgrew [Limit].
var ErrLimit = errors.New("more than 256 MiB on one stream; send bulk output to a file and check it with expect.files")

// A SpoolError says that a stream was not kept whole, so that nothing can be
// concluded from it. Err is [ErrLimit] or the file system's error, such as
// ENOSPC.
type SpoolError struct{ Err error }

func (e *SpoolError) Error() string { return "cannot keep the output: " + e.Err.Error() }
func (e *SpoolError) Unwrap() error { return e.Err }

// A Spool keeps one stream: in memory while it is small, then in a file that
// has no name, so that even a crash leaves nothing behind. It is safe for
// concurrent use.
type Spool struct {
	dir   string
	limit int64

	mu     sync.Mutex
	memory []byte
	file   *os.File
	size   int64
	err    error
	closed bool
}

// NewSpool returns an empty spool that will put its file, if it needs one, in dir.
func NewSpool(dir string) *Spool { return &Spool{dir: dir, limit: Limit} }

// Write appends p. Once it has failed, with a [*SpoolError], it keeps failing;
// what was taken until then can still be read.
func (s *Spool) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, &SpoolError{fs.ErrClosed}
	}
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.store(p[:min(int64(len(p)), s.limit-s.size)])
	s.size += int64(n)
	if err == nil && n < len(p) {
		err = ErrLimit
	}
	if err != nil {
		s.err = &SpoolError{err}
	}
	return n, s.err
}

func (s *Spool) store(p []byte) (int, error) {
	if s.file == nil {
		if len(s.memory)+len(p) <= memoryLimit {
			s.memory = append(s.memory, p...)
			return len(p), nil
		}
		if err := s.spill(); err != nil {
			return 0, err
		}
	}
	return s.file.Write(p)
}

func (s *Spool) spill() error {
	file, err := os.CreateTemp(s.dir, ".legate-spool-")
	if err != nil {
		return err
	}
	// The name goes before the first byte comes: the output may hold secrets.
	if err = os.Remove(file.Name()); err == nil {
		_, err = file.Write(s.memory)
	}
	if err != nil {
		file.Close()
		return err
	}
	s.file, s.memory = file, nil
	return nil
}

// Err returns the [*SpoolError] of the write that failed, if one did.
func (s *Spool) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Size returns the number of bytes kept.
func (s *Spool) Size() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size
}

// ReadAt implements [io.ReaderAt].
func (s *Spool) ReadAt(p []byte, offset int64) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return 0, fmt.Errorf("reading spooled output: %w", fs.ErrClosed)
	case s.file != nil:
		return s.file.ReadAt(p, offset)
	}
	return bytes.NewReader(s.memory).ReadAt(p, offset)
}

func (s *Spool) inMemory() ([]byte, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.memory, s.file == nil && !s.closed
}

// Close frees the memory or the file. It may be called twice, or on nil.
func (s *Spool) Close() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	file := s.file
	s.memory, s.file, s.closed = nil, nil, true
	if file == nil {
		return nil
	}
	return file.Close()
}
