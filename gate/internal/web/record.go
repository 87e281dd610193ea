package web

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/legate-ci/legate/gate/internal/output"
)

// maxEntries bounds each list in a record.
const maxEntries = 200

// A Record is what one leg did on the network. Only Requests, [Record.Log] and
// [Record.Input] hold anything of a URL but its host, so the rest may go in a report.
type Record struct {
	Requests    tally[Request]
	Routed      tally[string] // by the route's name
	Unrouted    tally[Stray]
	Connections tally[string] // host:port of those that were not HTTP, and so were closed
	Differences tally[Difference]
	// Err says why the record, or what the leg was told, cannot be relied on.
	Err error

	log    *output.Spool
	inputs map[string]*Input
}

// A Request is one that a leg made. Route is "" if none matched.
type Request struct{ Method, URL, Route string }

// A Stray is a request that matched no route. Method is "" if it could not be read.
type Stray struct{ Method, Scheme, Host string }

// A Difference is a way in which a host did not seem to the leg as it really would.
type Difference struct{ Host, Message string }

// A tally counts the first [maxEntries] distinct values, in the order of their coming.
type tally[T comparable] struct {
	Entries []Counted[T]
	Omitted int // how often a further value came
}

// Counted is a value and how often it came.
type Counted[T comparable] struct {
	Value T
	Count int
}

func (t *tally[T]) add(value T, count int) {
	switch i := slices.IndexFunc(t.Entries, func(c Counted[T]) bool { return c.Value == value }); {
	case i >= 0:
		t.Entries[i].Count += count
	case len(t.Entries) < maxEntries:
		t.Entries = append(t.Entries, Counted[T]{value, count})
	default:
		t.Omitted += count
	}
}

// Values returns the values without their counts.
func (t *tally[T]) Values() (values []T) {
	for _, entry := range t.Entries {
		values = append(values, entry.Value)
	}
	return values
}

// Log returns a line for each request: its method and its URL.
func (r *Record) Log() (output.Content, error) { return r.log, r.log.Err() }

// Input returns what was sent to a route that [Server.Begin] was told to keep.
func (r *Record) Input(route string) (*Input, error) {
	input, ok := r.inputs[route]
	if !ok {
		return nil, fmt.Errorf("what %s was sent was not recorded", route)
	}
	return input, input.err
}

// Close frees the log and the inputs. It may be called on nil.
func (r *Record) Close() {
	if r == nil {
		return
	}
	_ = r.log.Close()
	for _, input := range r.inputs {
		_ = input.all.Close()
	}
}

// noteRequest is called with the session locked.
func (s *Session) noteRequest(method string, u *url.URL, route string) {
	address := origin(u) + u.RequestURI()
	_, _ = fmt.Fprintln(s.record.log, method, address) // the spool keeps the error
	s.record.Requests.add(Request{method, address, route}, 1)
	if route != "" {
		s.record.Routed.add(route, 1)
	} else {
		s.record.Unrouted.add(Stray{short(method), u.Scheme, short(u.Host)}, 1)
	}
	if len(s.asked) < maxEntries {
		s.asked[u.Hostname()] = true
	}
}

// short cuts what a leg chose to the length of a host name.
func short(text string) string { return text[:min(len(text), 260)] }

// noteUnreadable records what began as a request, and was not one that net/http accepts.
func (s *Session) noteUnreadable(to endpoint) {
	if to.host == "" {
		return // anyone on the host can send the proxy rubbish
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.record.Unrouted.add(Stray{Host: short(to.String())}, 1)
}

// A visit is a connection that carried no request.
type visit struct {
	to      endpoint
	secure  bool
	certain bool // it was no spare: the handshake failed, or another protocol was spoken
}

func (s *Session) noteConnection(to endpoint, silent bool) { s.noteVisit(visit{to, false, !silent}) }

func (s *Session) noteDistrust(to endpoint, certain bool) { s.noteVisit(visit{to, true, certain}) }

func (s *Session) noteVisit(v visit) {
	if v.to.host = short(v.to.host); v.to.host == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unused.add(v, 1)
}

func (s *Session) noteDifference(host, message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.record.Differences.add(Difference{short(host), message}, 1)
}

// settleUnused enters the connections that carried no request. Clients open spare
// ones, so a silent one to a host that did get a request is left out.
func (s *Session) settleUnused() {
	s.record.Connections.Omitted = s.unused.Omitted
	for _, entry := range s.unused.Entries {
		v := entry.Value
		if !v.certain && s.asked[v.to.host] && s.expects(v.to) {
			continue
		}
		host := plainHost("https", v.to.String())
		routed := slices.ContainsFunc(s.routes, func(r *route) bool { return r.origin.MatchString("https://" + host) })
		switch {
		case v.secure && routed:
			s.record.Differences.add(Difference{host, "a client began TLS with " + host + " and sent no request: " +
				"if it pins a certificate or has a list of authorities of its own, it cannot reach the routes"}, 1)
		case v.secure && strconv.Itoa(v.to.port) == defaultPorts["https"]:
			s.record.Unrouted.add(Stray{Scheme: "https", Host: host}, entry.Count)
			continue
		}
		s.record.Connections.add(v.to.String(), entry.Count)
	}
}

// URLs lists the requests with their whole URLs, for the terminal alone.
func (r *Record) URLs() string {
	var list strings.Builder
	for _, e := range r.Requests.Entries {
		fmt.Fprintf(&list, "%s %s", e.Value.Method, e.Value.URL)
		if e.Count > 1 {
			fmt.Fprintf(&list, " (%d times)", e.Count)
		}
		if e.Value.Route == "" {
			list.WriteString(" (no route)")
		}
		list.WriteString("\n")
	}
	if omitted := r.Requests.Omitted; omitted > 0 {
		fmt.Fprintf(&list, "... and %d more requests\n", omitted)
	}
	return list.String()
}
