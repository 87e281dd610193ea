package web

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
)

// maxConnections is how many a leg may have open at once. Each costs memory.
const maxConnections = 512

// grace is how long connections get to deliver what a leg sent before it ended.
const grace = time.Second

// A Session answers one leg. Each route's replies start again with it.
type Session struct {
	server *Server
	routes []*route
	over   context.Context
	stop   context.CancelFunc
	busy   sync.WaitGroup

	mu     sync.Mutex
	open   map[*net.TCPConn]bool
	record Record
	unused tally[visit] // connections that may be a client's spares
	asked  map[string]bool
}

type route struct {
	manifest.Route
	pattern
	taken int
	input *Input // nil if bodies are not kept
}

// Begin starts a session. The bodies sent to the routes named in keep are recorded.
// With no routes, every request is refused and recorded.
func (s *Server) Begin(routes []manifest.Route, keep []string) *Session {
	session := &Session{server: s, open: map[*net.TCPConn]bool{}, asked: map[string]bool{}}
	session.over, session.stop = context.WithCancel(context.Background())
	session.record = Record{log: output.NewSpool(s.spoolDir), inputs: map[string]*Input{}}
	for _, given := range routes {
		r := &route{Route: given, pattern: compile(given.URL)}
		if slices.Contains(keep, r.Name) {
			r.input = &Input{all: output.NewSpool(s.spoolDir)}
			session.record.inputs[r.Name] = r.input
		}
		session.routes = append(session.routes, r)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.session = session
	return session
}

// End is called once the leg is dead. It waits for all that the leg sent, even
// without waiting for a reply. The caller closes the record.
func (s *Session) End() *Record {
	s.server.detach()
	cutOff := time.AfterFunc(grace, func() { // a reply may be slow, and anyone on the host can hold a connection to the proxy
		s.stop()
		s.mu.Lock()
		defer s.mu.Unlock()
		for conn := range s.open {
			_, _ = conn.CloseRead(), conn.SetWriteDeadline(time.Now()) // what has arrived is still read
		}
	})
	s.busy.Wait()
	cutOff.Stop()
	s.stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settleUnused()
	return &s.record
}

// serve takes a new connection.
func (s *Session) serve(conn *net.TCPConn, diverted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.open) == maxConnections {
		s.record.Err = cmp.Or(s.record.Err, fmt.Errorf("it had more than %d connections to the routes open at once, which is the limit", maxConnections))
		_ = conn.Close()
		return
	}
	s.open[conn] = true
	s.busy.Go(func() {
		c := s.newStream(conn, bufio.NewReader(conn), endpoint{}, 0)
		if !diverted || c.readDestination() == nil {
			c.converse()
		}
		_ = conn.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.open, conn)
	})
}

// take records a request, and returns the route that answers it, if any, and its next reply.
func (s *Session) take(method string, u *url.URL) (*route, manifest.Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.routes {
		if r.Method != "*" && r.Method != method || !r.matches(u) {
			continue
		}
		reply := r.Replies[min(r.taken, len(r.Replies)-1)]
		if reply.Real && climbs(u) {
			continue // the server would answer for a path that the route does not cover
		}
		r.taken++
		s.noteRequest(method, u, r.Name)
		return r, reply
	}
	s.noteRequest(method, u, "")
	return nil, manifest.Reply{}
}

// expects reports whether a client on this port is taken to speak HTTP, however long it is silent.
func (s *Session) expects(to endpoint) bool {
	return to.port == 0 || to.port == 80 || to.port == 443 || slices.ContainsFunc(s.routes, func(r *route) bool { return r.port == to.port })
}

// fail records why the leg can have no verdict.
func (s *Session) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.record.Err = cmp.Or(s.record.Err, err)
}
