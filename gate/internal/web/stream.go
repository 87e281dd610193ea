package web

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// patience is how long a client may stay silent on a port where no HTTP is
// expected. One that waits for an SMTP or MySQL greeting would hang otherwise.
const patience = 3 * time.Second

// A stream is a connection, or the inside of a tunnel or of TLS on one.
type stream struct {
	net.Conn
	in      *bufio.Reader
	session *Session

	to     endpoint // zero for a connection to the proxy itself
	secure bool
	depth  int // how many tunnels it lies in

	used   atomic.Bool // it carried a request
	closed chan struct{}
	once   sync.Once
}

// An endpoint is the server that a client believes it has reached.
type endpoint struct {
	host string
	port int
}

func (e endpoint) String() string { return net.JoinHostPort(e.host, strconv.Itoa(e.port)) }

// streamKey finds a request's stream in its context.
type streamKey struct{}

func (s *Session) newStream(conn net.Conn, in *bufio.Reader, to endpoint, depth int) *stream {
	return &stream{Conn: conn, in: in, session: s, to: to, depth: depth, closed: make(chan struct{})}
}

func (c *stream) Read(p []byte) (int, error) { return c.in.Read(p) }

func (c *stream) Close() error {
	c.once.Do(func() { close(c.closed) })
	return c.Conn.Close()
}

// readDestination reads the line that the fence puts before a diverted connection.
func (c *stream) readDestination() error {
	line, err := c.in.ReadSlice('\n')
	if err != nil {
		return err
	}
	to, err := netip.ParseAddrPort(strings.TrimSpace(string(line)))
	if err == nil {
		c.to = endpoint{c.session.server.directory.name(to.Addr().Unmap()), int(to.Port())}
	}
	return err
}

// converse finds out what the client speaks, and returns when it has finished.
func (c *stream) converse() {
	const handshake = 0x16 // the first byte of TLS
	if !c.session.expects(c.to) {
		_ = c.SetReadDeadline(time.Now().Add(patience))
	}
	switch first, err := c.in.Peek(1); {
	case err == nil && first[0] == handshake && !c.secure && c.to.host != "":
		c.decrypt()
	case err == nil && c.speaksHTTP():
		_ = c.SetReadDeadline(time.Time{})
		select {
		case c.session.server.opened.streams <- c:
			<-c.closed
		case <-c.session.server.opened.Done():
		}
		if !c.used.Load() {
			c.session.noteUnreadable(c.to)
		}
	case err != nil && c.secure && c.session.expects(c.to):
		c.session.noteDistrust(c.to, false) // some clients check the certificate after the handshake
	default:
		c.session.noteConnection(c.to, err != nil)
	}
}

// requestStart matches the beginning of a request line, or all of a shorter text that could become one.
var requestStart = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[A-Z_-]{1,24}(?:$| (?:$|[/*]|[^ \r\n]*(?:$| H?$| HT)))|[a-z]{1,24} /)`)
})

// speaksHTTP judges by what has arrived, since another protocol may send no more until it is answered.
func (c *stream) speaksHTTP() bool {
	arrived, _ := c.in.Peek(c.in.Buffered())
	return requestStart().Match(arrived)
}

func (c *stream) decrypt() {
	to := c.to
	conn := tls.Server(c, &tls.Config{
		MinVersion: tls.VersionTLS10, SessionTicketsDisabled: true, // a ticket could be sent to a client that has gone
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			to.host = strings.ToLower(cmp.Or(hello.ServerName, to.host)) // a client names no server that it knows by address
			return c.session.server.authority.certificate(to.host)
		},
	})
	if err := conn.Handshake(); err != nil {
		if timeout := net.Error(nil); errors.As(err, &timeout) && timeout.Timeout() {
			c.session.noteConnection(to, false)
		} else {
			c.session.noteDistrust(to, true)
		}
		return
	}
	inner := c.session.newStream(conn, bufio.NewReader(conn), to, c.depth)
	inner.secure = true
	inner.converse()
}
