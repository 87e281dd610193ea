package stub

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// maxRead ends an input that never would, such as that of yes.
	maxRead = 2 << 30
	// maxKept bounds the input that is kept in one leg.
	maxKept = 256 << 20
)

// A session is the reading of the stubs' input in one leg. A nil one keeps nothing.
type session struct {
	dir      string
	wanted   map[string]io.Writer
	deadline time.Time
	ended    latch
	readers  sync.WaitGroup

	mu    sync.Mutex
	over  bool
	calls []*call  // those whose input is kept, in order
	spool *os.File // their input, in the order of its coming
	size  int64
	cut   []string
	err   error
}

// A call is one input of a stub, and the places of its parts in the spool.
type call struct {
	name  string
	parts []part
}

type part struct{ start, end int64 }

// Begin starts a leg, which [Folder.Collect] ends. inputs has a writer for each stub whose
// input is wanted, which gets it then. No pipe is read for longer than limit.
func (f *Folder) Begin(inputs map[string]io.Writer, limit time.Duration) error {
	if f.inbox == nil {
		return nil
	}
	ended, err := newLatch()
	if err == nil {
		f.inbox.leg.Store(&session{dir: f.Root, wanted: inputs, deadline: time.Now().Add(limit), ended: ended})
	}
	return err
}

// allows reports whether an input of this size may still be read on.
func (s *session) allows(size int64) bool { return size <= maxRead && time.Now().Before(s.deadline) }

// keep starts to read a stub's input into the spool, if it is wanted, and calls done at its end.
func (s *session) keep(name string, fd int, done func()) bool {
	if s == nil || s.wanted[name] == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.over {
		return false
	}
	c := &call{name: name}
	s.calls = append(s.calls, c)
	s.readers.Go(func() {
		defer done()
		pour(fd, s.ended, func(p []byte, total int64) bool {
			s.write(c, p)
			more := s.allows(total)
			if !more {
				s.cutOff(name)
			}
			return more
		})
	})
	return true
}

func (s *session) write(c *call, p []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return
	}
	if s.size+int64(len(p)) > maxKept {
		s.err = fmt.Errorf("the stub %s read more than %d MiB, which is the most that can be checked", c.name, maxKept>>20)
		return
	}
	if s.spool == nil {
		if s.spool, s.err = os.CreateTemp(s.dir, "spool"); s.err != nil {
			return
		}
		_ = os.Remove(s.spool.Name()) // the folder's removal is the second chance
	}
	if _, err := s.spool.Write(p); err != nil {
		s.err = fmt.Errorf("cannot keep what the stub %s read: %w", c.name, err)
	}
	if len(c.parts) == 0 || c.parts[len(c.parts)-1].end != s.size {
		c.parts = append(c.parts, part{start: s.size})
	}
	s.size += int64(len(p))
	c.parts[len(c.parts)-1].end = s.size
}

// cutOff notes an input that is closed before its end.
func (s *session) cutOff(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.cut, name) {
		s.cut = append(s.cut, name)
	}
}

func (s *session) fail(err error) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.err = cmp.Or(s.err, err)
	}
}

// end takes what is left in the pipes, and writes out what was kept, a call at a time.
func (s *session) end() (cut []string, err error) {
	if s == nil {
		return nil, nil
	}
	s.mu.Lock()
	s.over = true
	s.mu.Unlock()
	s.ended.close(&s.readers)

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.calls {
		for _, p := range c.parts {
			if s.err == nil {
				_, s.err = io.Copy(s.wanted[c.name], io.NewSectionReader(s.spool, p.start, p.end-p.start))
			}
		}
	}
	if s.spool != nil {
		_ = s.spool.Close() // it has no name, and has been read
	}
	return slices.Clone(s.cut), s.err
}
