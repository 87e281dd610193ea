package web

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
)

// A rig is a server in a session, and the ways to reach it. Every socket is on loopback.
type rig struct {
	*testing.T
	*Session
	client        *http.Client // through the proxy
	proxy         *url.URL
	diverted, dns string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func routeTo(name string, replies ...manifest.Reply) manifest.Route {
	method, glob, _ := strings.Cut(name, " ")
	return manifest.Route{Name: name, Method: method, URL: glob, Replies: replies}
}

func newRig(t *testing.T, routes ...manifest.Route) *rig {
	server := must(New(t.TempDir()))
	t.Cleanup(server.Close)
	var names []string
	for _, r := range routes {
		names = append(names, r.Name)
	}
	r := &rig{T: t, Session: server.Begin(routes, names)}
	_, proxy, _ := strings.Cut(r.ProxyEnv(must(server.ServeProxy()))[0], "=")
	r.proxy = must(url.Parse(proxy))

	tcp, udp := must(net.Listen("tcp", "127.0.0.1:0")), must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer tcp.Close()
	defer udp.Close()
	r.diverted, r.dns = tcp.Addr().String(), udp.LocalAddr().String()
	if err := server.ServeDiverted(must(tcp.(*net.TCPListener).File()), []*os.File{must(udp.(*net.UDPConn).File())}); err != nil {
		t.Fatal(err)
	}
	r.client = &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(r.proxy), TLSClientConfig: r.trusting("")}}
	return r
}

func (r *rig) trusting(name string) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(r.server.Certificate())
	return &tls.Config{RootCAs: roots, ServerName: name}
}

// dial connects as the fence does for a leg that asks for the address to.
func (r *rig) dial(to string) net.Conn {
	conn := must(net.Dial("tcp", r.diverted))
	must(fmt.Fprintln(conn, to))
	return conn
}

func (r *rig) do(method, address string, body io.Reader) string {
	reply := must(r.client.Do(must(http.NewRequest(method, address, body))))
	defer reply.Body.Close()
	return fmt.Sprint(reply.StatusCode, " ", string(must(io.ReadAll(reply.Body))))
}

func (r *rig) end() *Record {
	r.client.CloseIdleConnections()
	record := r.End()
	r.Cleanup(record.Close)
	return record
}

func (r *rig) equal(got, want any) {
	r.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.Error(diff)
	}
}

func text(content output.Content) string { return string(must(output.Bytes(content))) }

func TestRepliesAreTakenInTurnAndRecorded(t *testing.T) {
	file := filepath.Join(t.TempDir(), "feed")
	if err := os.WriteFile(file, []byte("from a file"), 0o600); err != nil {
		t.Fatal(err)
	}
	r := newRig(t,
		routeTo("GET https://a.test/items*", manifest.Reply{Status: 503}, manifest.Reply{Body: "ok"}),
		routeTo("* http://192.0.2.1:81/**", manifest.Reply{File: file}))
	r.equal(r.do("GET", "https://a.test/items", nil), "503 ")
	r.equal(r.do("GET", "https://a.test/items?p=2", nil), "200 ok")
	r.equal(r.do("GET", "https://me:pw@A.test:443/items", nil), "200 ok")
	r.equal(r.do("POST", "http://192.0.2.1:81/a", strings.NewReader("one")), "200 from a file")
	r.equal(r.do("PUT", "http://192.0.2.1:81/b", strings.NewReader("two")), "200 from a file")
	r.equal(r.do("POST", "https://a.test/items?key=secret", nil)[:3], "501")

	record := r.end()
	r.equal(text(must(record.Log())), "GET https://a.test/items\nGET https://a.test/items?p=2\nGET https://a.test/items\n"+
		"POST http://192.0.2.1:81/a\nPUT http://192.0.2.1:81/b\nPOST https://a.test/items?key=secret\n")
	r.equal(record.Routed.Entries, []Counted[string]{{"GET https://a.test/items*", 3}, {"* http://192.0.2.1:81/**", 2}})
	r.equal(record.Unrouted.Entries, []Counted[Stray]{{Stray{"POST", "https", "a.test"}, 1}})
	input := must(record.Input("* http://192.0.2.1:81/**"))
	r.equal(text(input), "onetwo")
	r.equal(text(input.Parts()[1]), "two")
}

func TestADelayEndsWithItsClient(t *testing.T) {
	r := newRig(t, routeTo("GET http://a.test/", manifest.Reply{Delay: time.Hour}))
	conn := r.dial("192.0.2.1:80")
	must(io.WriteString(conn, "GET / HTTP/1.1\r\nHost: a.test\r\n\r\n"))
	r.equal(len(r.end().Routed.Entries), 1)
	r.equal(string(must(io.ReadAll(conn))), "")
}

func TestRequestsThatWaitForNoReplyAreRecorded(t *testing.T) {
	r := newRig(t)
	for range 50 {
		conn := r.dial("192.0.2.1:81")
		must(io.WriteString(conn, "POST / HTTP/1.0\r\nHost: a.test\r\n\r\n"))
		conn.Close()
	}
	r.equal(r.end().Unrouted.Entries, []Counted[Stray]{{Stray{"POST", "http", "a.test:81"}, 50}})
}

func TestCertificatesByNameAndByAddress(t *testing.T) {
	r := newRig(t, routeTo("GET https://**", manifest.Reply{Status: 204}))
	for to, name := range map[string]string{"198.18.0.9:443": "a.test", "192.0.2.1:8443": "192.0.2.1", "[2001:db8::1]:443": "2001:db8::1"} {
		conn := tls.Client(r.dial(to), r.trusting(name))
		must(io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n"))
		r.equal(must(http.ReadResponse(bufio.NewReader(conn), nil)).StatusCode, 204)
		conn.Close()
	}
}

func TestWhatIsNoRequestIsStillRecorded(t *testing.T) {
	r := newRig(t, routeTo("GET https://a.test/", manifest.Reply{}))
	resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return net.Dial("udp", r.dns) }}
	address := must(resolver.LookupHost(t.Context(), "Db.test."))[0]
	for _, says := range [][2]string{{address + ":22", "SSH-2.0-x\r\n"}, {"192.0.2.1:80", "GET / HTTP/1.1\r\nbroken\r\n\r\n"}} {
		conn := r.dial(says[0])
		must(io.WriteString(conn, says[1]))
		_, _ = io.ReadAll(conn)
		conn.Close()
	}
	for _, name := range []string{"a.test", "b.test"} {
		conn := tls.Client(r.dial("192.0.2.1:443"), &tls.Config{ServerName: name, RootCAs: x509.NewCertPool()})
		r.equal(conn.Handshake() != nil, true)
		conn.Close()
	}
	record := r.end()
	r.equal(record.Connections.Entries, []Counted[string]{{"db.test:22", 1}, {"a.test:443", 1}})
	r.equal(record.Unrouted.Entries, []Counted[Stray]{{Stray{Host: "192.0.2.1:80"}, 1}, {Stray{Scheme: "https", Host: "b.test"}, 1}})
	r.equal(record.Differences.Entries[0].Value.Host, "a.test")
}

func TestTheProxyServesLegsAlone(t *testing.T) {
	r := newRig(t, routeTo("GET http://a.test/", manifest.Reply{}))
	r.proxy.User = nil
	r.equal(r.do("GET", "http://a.test/", nil)[:3], "407")
	r.equal(text(must(r.end().Log())), "")
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestABodyPastTheLimitIsDrainedAndNotChecked(t *testing.T) {
	r := newRig(t, routeTo("PUT http://a.test/", manifest.Reply{}))
	r.routes[0].input.received = output.Limit - 8<<20 // to spare the disk
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r.equal(r.do("PUT", "http://a.test/", io.LimitReader(zeros{}, 64<<20)), "200 ")
	runtime.ReadMemStats(&after)
	if taken := after.TotalAlloc - before.TotalAlloc; taken > 4<<20 {
		t.Errorf("%d bytes were allocated", taken)
	}
	if _, err := r.end().Input("PUT http://a.test/"); !errors.Is(err, errInputLimit) {
		t.Errorf("got %v", err)
	}
}

func TestARealRouteLetsNothingElseThrough(t *testing.T) {
	var reached atomic.Int32
	origin := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if reached.Add(1); r.URL.Path == "/open/moved" {
			http.Redirect(w, r, "/closed", http.StatusFound)
			return
		}
		fmt.Fprint(w, r.RequestURI, " ", string(must(io.ReadAll(r.Body))), r.Header.Get("Proxy-Authorization"), r.Header.Get("Upgrade"))
	}))
	origin.Config.ErrorLog = log.New(io.Discard, "", 0)
	origin.StartTLS()
	defer origin.Close()
	name := "* " + origin.URL + "/open/**"

	r := newRig(t, routeTo(name, manifest.Reply{Real: true}))
	r.equal(r.do("GET", origin.URL+"/open/a", nil)[:3], "502") // the host does not trust it
	r.equal(strings.Contains(r.end().Differences.Entries[0].Value.Message, "x509"), true)

	r = newRig(t, routeTo(name, manifest.Reply{Real: true}))
	r.server.transport.TLSClientConfig = origin.Client().Transport.(*http.Transport).TLSClientConfig
	r.equal(r.do("POST", origin.URL+"/open/a%2Fb?c;d", strings.NewReader("sent")), "200 /open/a%2Fb?c;d sent")
	for _, path := range []string{"/closed", "/open/moved", "/open/../closed", "/open/%2e%2e%2fclosed"} {
		r.equal(r.do("GET", origin.URL+path, nil)[:3], "501")
	}
	r.equal(reached.Load(), int32(2))
	r.equal(text(must(r.end().Input(name))), "sent")
}

func TestAWaitingConnectionIsTheLegs(t *testing.T) {
	r := newRig(t)
	// Nothing accepts on this listener, as if legate had not been scheduled since the leg connected.
	tcp := must(net.Listen("tcp", "127.0.0.1:0"))
	defer tcp.Close()
	r.server.listeners = append(r.server.listeners, listener{must(tcp.(*net.TCPListener).SyscallConn()), true})
	r.diverted = tcp.Addr().String()
	conn := r.dial("192.0.2.1:80")
	must(io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n"))
	conn.Close()
	r.equal(text(must(r.end().Log())), "GET http://192.0.2.1/\n")
}
