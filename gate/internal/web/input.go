package web

import (
	"cmp"
	"errors"
	"io"
	"sync"

	"github.com/legate-ci/legate/gate/internal/output"
)

// maxBodies is how many of one route's bodies can be told apart.
const maxBodies = 100_000

var errInputLimit = errors.New("a route keeps at most 256 MiB, in 100,000 requests, for one leg")

// An Input is the bodies that one route was sent. As [output.Content] it holds
// them end to end, in the order in which they were complete.
type Input struct {
	mu       sync.Mutex
	all      *output.Spool
	ends     []int64
	received int64 // which includes bodies that are still arriving
	err      error
}

func (in *Input) Size() int64                                { return in.all.Size() }
func (in *Input) ReadAt(p []byte, offset int64) (int, error) { return in.all.ReadAt(p, offset) }

// Parts returns each body.
func (in *Input) Parts() (bodies []output.Content) {
	var start int64
	for _, end := range in.ends {
		bodies, start = append(bodies, io.NewSectionReader(in.all, start, end-start)), end
	}
	return bodies
}

// reserve reports whether there is room for n more bytes.
func (in *Input) reserve(n int) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.received += int64(n); in.received > output.Limit {
		in.err = errInputLimit
	}
	return in.err == nil
}

func (in *Input) add(body *output.Spool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.err = cmp.Or(in.err, body.Err()); in.err == nil && len(in.ends) == maxBodies {
		in.err = errInputLimit
	}
	if in.err == nil {
		_, in.err = io.Copy(in.all, output.Open(body))
		in.ends = append(in.ends, in.all.Size())
	}
}

// An upload is a request's body on its way in. It has a spool of its own, so that
// bodies which arrive together are not mixed.
type upload struct {
	mu    sync.Mutex // a transport may still read after the real server has replied
	body  io.Reader  // nil once finished
	input *Input
	spool *output.Spool
}

func (s *Session) receive(r *route, body io.Reader) *upload {
	if r == nil || r.input == nil {
		return &upload{body: body}
	}
	return &upload{body: body, input: r.input, spool: output.NewSpool(s.server.spoolDir)}
}

func (u *upload) Read(p []byte) (int, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.body == nil {
		return 0, io.ErrClosedPipe
	}
	n, err := u.body.Read(p)
	if u.input != nil && u.input.reserve(n) {
		_, _ = u.spool.Write(p[:n]) // the spool keeps the error
	}
	return n, err
}

// finish reads the rest, and adds what came to the input. It may be called twice.
func (u *upload) finish() {
	_, _ = io.Copy(io.Discard, u) // a body that breaks off was sent as far as it came
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.body != nil && u.input != nil {
		u.input.add(u.spool)
		_ = u.spool.Close()
	}
	u.body = nil
}
