package web

import (
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const proxyUser = "legate"

// maxTunnels bounds CONNECT inside CONNECT.
const maxTunnels = 2

// ServeProxy listens on the host's loopback, and returns the port.
func (s *Server) ServeProxy() (port int, err error) {
	l, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, fmt.Errorf("cannot listen for the routes: %w", err)
	}
	file, err := l.File()
	if err = errors.Join(err, l.Close()); err != nil {
		return 0, err
	}
	return l.Addr().(*net.TCPAddr).Port, s.listen(file, false)
}

// ProxyEnv returns the variables that send clients to the proxy on port. The run's
// own services are reached directly, by each name for loopback that no route uses.
func (s *Session) ProxyEnv(port int) (env []string) {
	proxy := fmt.Sprintf("http://%s:%s@127.0.0.1:%d", proxyUser, s.server.password, port)
	direct := slices.DeleteFunc([]string{"localhost", "127.0.0.1", "::1"}, func(host string) bool {
		return slices.ContainsFunc(s.routes, func(r *route) bool { return r.host == host })
	})
	for _, v := range [][2]string{{"http_proxy", proxy}, {"https_proxy", proxy}, {"no_proxy", strings.Join(direct, ",")}} {
		env = append(env, v[0]+"="+v[1], strings.ToUpper(v[0])+"="+v[1])
	}
	return append(env, "NODE_USE_ENV_PROXY=1")
}

// admits reports whether a request to the proxy comes from a leg, and refuses it if not.
func (s *Server) admits(w http.ResponseWriter, r *http.Request) bool {
	want := base64.StdEncoding.EncodeToString([]byte(proxyUser + ":" + s.password))
	_, got, _ := strings.Cut(r.Header.Get("Proxy-Authorization"), " ")
	if subtle.ConstantTimeCompare([]byte(got), []byte(want)) == 1 {
		return true
	}
	w.Header().Set("Proxy-Authenticate", `Basic realm="legate"`)
	http.Error(w, "legate: this proxy serves the legs of one run", http.StatusProxyAuthRequired)
	return false
}

// tunnel answers CONNECT. What follows is read like any other connection: none is passed on.
func (c *stream) tunnel(w http.ResponseWriter, r *http.Request) {
	host, digits, _ := net.SplitHostPort(r.Host)
	port, err := strconv.Atoi(digits)
	if err != nil || host == "" || c.depth == maxTunnels {
		c.session.noteUnreadable(c.to)
		http.Error(w, "legate: cannot open this tunnel", http.StatusBadRequest)
		return
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return // the client has gone
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n") // a failure shows in the reading
	c.session.newStream(conn, buffered.Reader, endpoint{strings.ToLower(host), port}, c.depth+1).converse()
}
