// Package warden runs legs from a second process, which stands between them and
// legate. It holds the fence, is the parent of all that a leg leaves behind,
// and outlives a killed legate just long enough to kill them.
//
// [Spawn] starts one, [Warden.SetUp] has it raise a fence, and [Warden.Run] gives
// it a command. The warden is this same program, started under another name:
// importing the package is all that a program needs to do.
package warden

import (
	"bufio"
	"errors"
	"io"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/legs/internal/cgroup"
	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/meter"
	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/wire"
)

// processName is argv[0] of a warden, and how it knows that it is one. Its one
// argument is the name of its fence.
const processName = "legate-warden"

// controlFD is the warden's end of its socket.
const controlFD = 3

// A setup is the first message to a warden.
type setup struct {
	Spec     fence.Spec
	Handover []byte // see [fence.Handover]
	Keep     bool   // leave the scratch folder behind even if legate is killed
}

// A Job is a command, and how it is to be run.
type Job struct {
	Command proc.Command
	View    fence.View
	Limits  meter.Limits
	Site    cgroup.Site // where its cgroup can be made
	Network bool        // it has asked for the host's network, whether or not the fence has a choice
	Service string      // the name under which it goes on beside later commands, if it does
}

// A request runs a command. With no command it stops the running one, if any.
type request struct {
	Job
	StopServices bool
	Routing      *fence.Routing // for the commands that follow
	Quit         bool
}

// A reply carries output, or ends a setup or a request.
type reply struct {
	Stream  int
	Output  []byte
	Error   string
	Outcome Outcome
	Gaps    []fence.Gap
}

// A conn is one end of the socket. It blocks in the kernel, not in Go's poller,
// which would cost each leg a switch of threads.
type conn struct {
	fd  int
	in  *bufio.Reader
	out []byte // messages that are yet to be written
}

func newConn(fd int) *conn { return &conn{fd: fd, in: bufio.NewReader(socket(fd))} }

// queue adds a message, given by its address, to those that the next send writes.
func (c *conn) queue(message any) error {
	const plenty = 4 << 10
	if c.out = wire.Append(c.out, message); len(c.out) < plenty {
		return nil
	}
	return c.flush()
}

func (c *conn) send(message any) error { return errors.Join(c.queue(message), c.flush()) }

func (c *conn) flush() error {
	_, err := socket(c.fd).Write(c.out)
	c.out = c.out[:0]
	return err
}

// receive reads a message into the zero value that it is given the address of.
func (c *conn) receive(message any) error { return wire.Read(c.in, message) }

// maxAttached is the most descriptors that Linux passes at once.
const maxAttached = 253

// greet sends descriptors, each batch on a byte that says whether more follow.
// Greetings come before all messages: a buffered read would lose the descriptors.
func (c *conn) greet(fds ...int) error {
	for ; len(fds) > maxAttached; fds = fds[maxAttached:] {
		if err := c.attach(1, fds[:maxAttached]); err != nil {
			return err
		}
	}
	return c.attach(0, fds)
}

func (c *conn) attach(more byte, fds []int) (err error) {
	var attached []byte
	if len(fds) > 0 {
		attached = unix.UnixRights(fds...)
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Sendmsg(c.fd, []byte{more}, attached, nil, 0)
	}
	return err
}

// greeting returns the other end's descriptors. If it has died, the next receive says so.
func (c *conn) greeting() (fds []int) {
	attached := make([]byte, unix.CmsgSpace(4*maxAttached))
	for more := []byte{1}; more[0] == 1; {
		more[0] = 0
		var size int
		for err := error(unix.EINTR); errors.Is(err, unix.EINTR); {
			_, size, _, _, err = unix.Recvmsg(c.fd, more, attached, 0)
		}
		if messages, _ := unix.ParseSocketControlMessage(attached[:max(size, 0)]); len(messages) == 1 {
			batch, _ := unix.ParseUnixRights(&messages[0])
			fds = append(fds, batch...)
		}
	}
	for _, fd := range fds {
		syscall.CloseOnExec(fd)
	}
	return fds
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
