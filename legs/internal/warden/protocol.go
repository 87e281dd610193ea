// Package warden runs legs from a second process, which stands between them and
// legate. It holds the fence, is the parent of all that a leg leaves behind,
// and outlives a killed legate just long enough to kill them.
//
// [Start] starts one and [Warden.Run] gives it a command. The warden is this
// same program, started under another name: importing the package is all that
// a program needs to do.
package warden

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/shadow"
)

// processName is argv[0] of a warden, and how it knows that it is one.
const processName = "legate-warden"

// controlFD is the warden's end of its socket. Files to hold follow it, then
// those of the shadow fence.
const controlFD = 3

// A Setup says what a warden is to hold. With neither fence it only minds processes.
type Setup struct {
	Shadow   *shadow.Plan
	Watched  []string // under shadow, the paths to find blind spots in
	Landlock []string // under landlock, where legs may write
	Scratch  string   // the run's folder, for trial writes
	Keep     bool     // leave Scratch behind even if legate is killed
	Held     int      // how many files to hold; set by Start
}

// A request runs a command. With no command it stops the running one, if any.
type request struct {
	Command proc.Command
	View    shadow.View
	Quit    bool
}

// A reply carries output, or ends a setup or a request.
type reply struct {
	Stream  int
	Output  []byte
	Error   string
	Exit    proc.Exit
	Changes []shadow.Change
	Gaps    shadow.Gaps
}

// A conn is one end of the socket. It blocks in the kernel, not in Go's poller,
// which would cost each leg a switch of threads.
type conn struct {
	fd      int
	in      *bufio.Reader
	out     *bufio.Writer
	decoder *gob.Decoder
	encoder *gob.Encoder
}

func newConn(fd int) *conn {
	c := &conn{fd: fd, in: bufio.NewReader(socket(fd)), out: bufio.NewWriter(socket(fd))}
	c.decoder, c.encoder = gob.NewDecoder(c.in), gob.NewEncoder(c.out)
	return c
}

// send writes a message, and any that were encoded before it.
func (c *conn) send(message any) error {
	if err := c.encoder.Encode(message); err != nil {
		return err
	}
	return c.out.Flush()
}

type socket int

func (s socket) Read(p []byte) (int, error) {
	for {
		switch n, err := unix.Read(int(s), p); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

func (s socket) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n, err := unix.Write(int(s), rest)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return len(p) - len(rest), err
		}
		rest = rest[max(n, 0):]
	}
	return len(p), nil
}
