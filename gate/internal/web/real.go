package web

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
)

// newTransport reaches real servers as any program on the host would: by its
// names, its proxy variables and its authorities, of which the run's is not one.
func newTransport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression = true // the client gets what it asked for
	return transport
}

// forward passes one request to the real server. It goes to the URL that the route
// matched, wherever the client connected. A redirect is only handed back, so to
// follow it is a new request, which needs a route of its own.
func (s *Session) forward(w http.ResponseWriter, r *http.Request, u *url.URL, body io.Reader, route *route) {
	r.Header.Del("Upgrade") // after one, the client could ask the server for anything
	r.Body = io.NopCloser(body)
	proxy := httputil.ReverseProxy{
		Transport: s.server.transport, ErrorLog: s.server.http.ErrorLog,
		Rewrite: func(p *httputil.ProxyRequest) { p.Out.URL, p.Out.Host = u, "" },
		ModifyResponse: func(reply *http.Response) error {
			if reply.StatusCode == http.StatusSwitchingProtocols {
				return errors.New("it switched to another protocol")
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				s.noteDifference(u.Host, fmt.Sprintf("the real server of %s gave no reply, so the leg got status 502: %v", route.Name, err))
			}
			http.Error(w, "legate: the real server gave no reply", http.StatusBadGateway)
		},
	}
	proxy.ServeHTTP(w, r)
}
