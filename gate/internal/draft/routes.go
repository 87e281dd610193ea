package draft

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Route answers requests that the script was seen to attempt.
type Route struct {
	Method, URL string
	// Needed says that the real leg must make such a request.
	Needed bool
}

func (r Route) String() string { return r.Method + " " + r.URL }

func (r Route) reads() bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

// reply is a first answer, which a client that expects JSON can read.
func (r Route) reply() string {
	if r.Method == http.MethodHead {
		return "{}"
	}
	return "{json: {}}"
}

// AddRequest gives a request a route, and reports whether that is a new one.
func (d *Draft) AddRequest(method, address string, needed bool) bool {
	const most = 20
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || !syntax.ValidName(method) {
		return false
	}
	route := Route{Method: method, Needed: needed}
	route.URL = u.Scheme + "://" + d.publicHost(u.Host) + d.publicPath(u.Path, route.reads())
	if i := slices.IndexFunc(d.Routes, func(r Route) bool { return r.String() == route.String() }); i >= 0 {
		d.Routes[i].Needed = d.Routes[i].Needed || needed
		return false
	} else if len(d.Routes) == most {
		return false
	}
	d.Routes = append(d.Routes, route)
	// The first route that matches answers, so the narrower ones go first.
	slices.SortStableFunc(d.Routes, func(a, b Route) int { return len(b.URL) - len(a.URL) })
	return true
}

// publicHost puts a wildcard for each secret in a host's name.
func (d *Draft) publicHost(host string) string {
	for _, name := range d.Secrets {
		if secret := strings.ToLower(d.Getenv(name)); len(secret) >= 6 {
			host = strings.ReplaceAll(host, secret, "*")
		}
	}
	return host
}

// publicPath keeps the start of a path that cannot be a secret, and puts a wildcard for the rest and for the
// query. A hook's whole path may be its password, so only short words count, which the source itself spells.
func (d *Draft) publicPath(path string, reads bool) (public string) {
	version, word := regexp.MustCompile(`^(api|v\d{1,2})$`), regexp.MustCompile(`^[a-z]{1,10}(\.[a-z]{2,4})?$`)
	guarded := regexp.MustCompile(`secret|token|pass|key|hook|ping|auth`)
	for segment := range strings.SplitSeq(strings.TrimPrefix(path, "/"), "/") {
		spelled := reads && word.MatchString(segment) && strings.Contains(d.source, "/"+segment) && !guarded.MatchString(segment)
		if !spelled && !version.MatchString(segment) {
			break
		}
		public += "/" + segment
	}
	return public + "/**"
}

// NoteRoutes lists the requests that the script attempted.
func (d *Draft) NoteRoutes() {
	var routes []string
	for _, r := range d.Routes {
		routes = append(routes, r.String())
	}
	if routes != nil {
		d.Note("the script made requests, and none was sent: %s. Their routes answer with an empty JSON object, until you give them real replies", strings.Join(routes, ", "))
	}
}
