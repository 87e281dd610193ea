// Package web plays the HTTP servers that a script talks to.
//
// A [Server] lasts as long as a sandbox. Legs reach it as a proxy
// ([Server.ServeProxy]), or unawares, through a fence that diverts their
// connections ([Server.ServeDiverted]). [Server.Begin] starts a [Session] with
// one leg's routes, and [Session.End] returns the [Record] of what the leg sent.
//
// Nothing leaves this package for the real network but a request that matches a
// route with a real reply. Memory does not grow with what a leg sends.
package web

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"syscall"
)

// A Server answers the requests of one sandbox's legs, which run one at a time.
type Server struct {
	spoolDir  string
	authority *authority
	directory *directory
	password  string // of the proxy, which every user of the host can connect to
	transport *http.Transport

	http   http.Server
	opened handover

	mu        sync.Mutex // held while accepting, so that End misses no connection
	session   *Session
	listeners []listener
	sockets   []io.Closer
}

// A listener is a listening TCP socket. It is not a [net.Listener], which cannot
// be asked whether a connection is waiting.
type listener struct {
	syscall.RawConn
	diverted bool
}

// New returns a server that listens nowhere yet. It spools bodies in spoolDir.
func New(spoolDir string) (*Server, error) {
	authority, err := newAuthority()
	if err != nil {
		return nil, fmt.Errorf("cannot make a certificate authority for the routes: %w", err)
	}
	return newServer(spoolDir, authority, newDirectory()), nil
}

// Twin returns a server with the same authority and names, for clients whose
// requests are to be kept apart. It listens nowhere yet.
func (s *Server) Twin() *Server { return newServer(s.spoolDir, s.authority, s.directory) }

func newServer(spoolDir string, authority *authority, directory *directory) *Server {
	s := &Server{
		spoolDir: spoolDir, authority: authority, directory: directory, password: rand.Text(),
		transport: newTransport(), opened: newHandover(),
	}
	s.http = http.Server{
		Handler: http.HandlerFunc(s.handle), MaxHeaderBytes: 64 << 10, DisableGeneralOptionsHandler: true,
		ErrorLog:    log.New(io.Discard, "", 0),
		ConnContext: func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, streamKey{}, c) },
	}
	go func() { _ = s.http.Serve(s.opened) }() // it ends with Close
	return s
}

// Certificate returns the authority's certificate, as PEM.
func (s *Server) Certificate() []byte { return s.authority.pem() }

// ServeDiverted takes over a TCP socket that listens without blocking, and UDP
// sockets on which to answer DNS. Each connection starts with a line that holds
// the address and port that it was meant for.
func (s *Server) ServeDiverted(connections *os.File, queries []*os.File) error {
	errs := []error{s.listen(connections, true)}
	for _, file := range queries {
		socket, err := net.FilePacketConn(file)
		if errs = append(errs, err, file.Close()); err == nil {
			s.own(socket)
			go s.directory.serve(socket)
		}
	}
	return errors.Join(errs...)
}

func (s *Server) own(socket io.Closer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sockets = append(s.sockets, socket)
}

func (s *Server) listen(file *os.File, diverted bool) error {
	s.own(file)
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	l := listener{raw, diverted}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, l)
	go func() {
		_ = raw.Read(func(fd uintptr) bool { // until the file is closed
			s.mu.Lock()
			defer s.mu.Unlock()
			s.acceptWaiting(int(fd), diverted)
			return false
		})
	}()
	return nil
}

// acceptWaiting gives the connections that have arrived to the session. Between
// sessions they are no process's of the run, and are closed.
func (s *Server) acceptWaiting(fd int, diverted bool) {
	for {
		conn, err := accept(fd)
		switch {
		case errors.Is(err, syscall.EAGAIN):
			return
		case errors.Is(err, syscall.EINTR), errors.Is(err, syscall.ECONNABORTED):
		case err != nil:
			if s.session != nil {
				s.session.fail(fmt.Errorf("cannot take a connection to the routes: %w", err))
			}
			return
		case s.session == nil:
			_ = conn.Close()
		default:
			s.session.serve(conn, diverted)
		}
	}
}

func accept(listening int) (*net.TCPConn, error) {
	syscall.ForkLock.RLock()
	fd, _, err := syscall.Accept(listening)
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "connection")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

// detach ends the current session's claim to new connections, once it has those that wait.
func (s *Server) detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.listeners {
		_ = l.Control(func(fd uintptr) { s.acceptWaiting(int(fd), l.diverted) }) // fails only once closed
	}
	s.session = nil
}

// Close stops the server. It may be called on nil.
func (s *Server) Close() {
	if s == nil {
		return
	}
	s.mu.Lock()
	sockets := s.sockets
	s.mu.Unlock()
	for _, socket := range sockets {
		_ = socket.Close()
	}
	_, _ = s.opened.Close(), s.http.Close()
	s.transport.CloseIdleConnections()
}

// A handover is the listener from which net/http gets streams that are ready for HTTP.
type handover struct {
	streams chan net.Conn
	context.Context
	stop context.CancelFunc
}

func newHandover() handover {
	ctx, stop := context.WithCancel(context.Background())
	return handover{make(chan net.Conn), ctx, stop}
}

func (h handover) Accept() (net.Conn, error) {
	select {
	case conn := <-h.streams:
		return conn, nil
	case <-h.Done():
		return nil, net.ErrClosed
	}
}

func (h handover) Close() error   { h.stop(); return nil }
func (h handover) Addr() net.Addr { return &net.TCPAddr{} }
