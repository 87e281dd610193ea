package web

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/legate-ci/legate/gate/internal/manifest"
)

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	c := r.Context().Value(streamKey{}).(*stream)
	c.used.Store(true)
	if c.to.host == "" && !s.admits(w, r) {
		return
	}
	if r.Method == http.MethodConnect {
		c.tunnel(w, r)
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(c.session.over, cancel)()
	c.session.answer(w, r.WithContext(ctx), c.address(r))
}

// address returns the whole URL that a request asks for, without any password.
func (c *stream) address(r *http.Request) *url.URL {
	u := &url.URL{Scheme: cmp.Or(r.URL.Scheme, "http"), Path: cmp.Or(r.URL.Path, "/"), RawPath: r.URL.RawPath, RawQuery: r.URL.RawQuery}
	if c.secure && !r.URL.IsAbs() {
		u.Scheme = "https"
	}
	u.Host = cmp.Or(r.Host, c.to.String())
	// Some clients leave the port out of the Host header.
	if !r.URL.IsAbs() && u.Port() == "" && c.to.port != 0 {
		u.Host += ":" + strconv.Itoa(c.to.port)
	}
	u.Host = plainHost(u.Scheme, u.Host)
	return u
}

func (s *Session) answer(w http.ResponseWriter, r *http.Request, u *url.URL) {
	route, reply := s.take(r.Method, u)
	body := s.receive(route, r.Body)
	defer body.finish()
	if !reply.Real {
		body.finish() // a client that is still sending may never read an early reply
	}
	if route == nil {
		http.Error(w, "legate: no route matches this request, so it was not sent", http.StatusNotImplemented)
		return
	}
	select {
	case <-time.After(reply.Delay):
	case <-r.Context().Done():
		if reply.Delay > 0 {
			panic(http.ErrAbortHandler) // to return would send an empty reply
		}
	}
	if reply.Real {
		s.forward(w, r, u, body, route)
	} else if err := send(w, reply); err != nil {
		s.fail(fmt.Errorf("cannot send the reply of %s (line %d): %w", route.Name, route.Line, err))
		panic(http.ErrAbortHandler)
	}
}

// send writes a reply. A client that stops listening is no error.
func send(w http.ResponseWriter, reply manifest.Reply) error {
	var body io.Reader = strings.NewReader(reply.Body)
	size := int64(len(reply.Body))
	if reply.File != "" {
		file, err := os.Open(reply.File)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", reply.File)
		}
		body, size = file, info.Size()
		if kind := mime.TypeByExtension(filepath.Ext(reply.File)); kind != "" {
			w.Header().Set("Content-Type", kind)
		}
	}
	w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	for _, header := range reply.Headers {
		w.Header().Del(header.Name)
	}
	for _, header := range reply.Headers {
		w.Header().Add(header.Name, header.Value)
	}
	w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
	_, _ = io.Copy(w, body)
	return nil
}
