package manifest

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"gopkg.in/yaml.v3"
)

var (
	bodyKeys  = []string{"body", "json", "file"}
	replyKeys = slices.Concat([]string{"status", "headers", "delay", "real"}, bodyKeys)

	methodSyntax = lazyRegexp(`^(\*|[A-Z][A-Z-]*)$`)
	urlSyntax    = lazyRegexp(`^(?i:https?)://[^/?#]`)
	headerSyntax = lazyRegexp("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
)

// lazyRegexp keeps a pattern that few manifests need out of every start of legate.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// routeName spells a route's key in one way, whatever its case and spacing.
func routeName(key string) string {
	method, url, _ := strings.Cut(strings.Join(strings.Fields(key), " "), " ")
	return strings.TrimSpace(strings.ToUpper(method) + " " + url)
}

func (d *decoder) routes(f field) []Route {
	var routes []Route
	lines := map[string]int{}
	for _, entry := range d.mapping(f) {
		route := d.route(entry.key)
		if first := lines[route.Name]; first > 0 {
			d.failf(entry.key, "keep one, with a list of replies", "the route %s is repeated; it is first on line %d", quote(route.Name), first)
		}
		lines[route.Name] = route.Line
		for _, item := range d.someItems(entry) {
			route.Replies = append(route.Replies, d.reply(item))
		}
		routes = append(routes, route)
	}
	return routes
}

func (d *decoder) route(key *yaml.Node) Route {
	const example = "write it as `GET https://example.com/items*`"
	route := Route{Name: routeName(key.Value), Line: key.Line}
	method, template, _ := strings.Cut(route.Name, " ")
	if !methodSyntax().MatchString(method) || template == "" {
		d.failf(key, example, "a route is a method and a URL, but this is %s", quote(key.Value))
		return route
	}
	route.Method, route.URL = method, d.fixedText(key, template)
	switch {
	case route.URL == "":
	case !urlSyntax().MatchString(route.URL):
		d.failf(key, example, "the URL %s does not start with http:// or https:// and a host", quote(template))
	case strings.ContainsFunc(route.URL, isBlankOrHidden):
		d.failf(key, "remove it, or write it as a client sends it: %20 for a space", "the URL %s holds a space or an invisible character", quote(template))
	case strings.Contains(route.URL, "#"):
		d.failf(key, "remove it; a comment needs a space before its #", "the URL %s has a fragment, which no client sends", quote(template))
	default:
		scheme, rest, _ := strings.Cut(route.URL, ":")
		route.URL = strings.ToLower(scheme) + ":" + rest
	}
	return route
}

func (d *decoder) reply(f field) Reply {
	reply := Reply{Status: 200}
	settings := d.object(f, "a reply", replyKeys)
	var body field
	for _, f := range settings {
		if slices.Contains(bodyKeys, f.name()) {
			if body.given() {
				d.failf(f.key, "keep one of them", "a reply has one body, but this has both %s and %s", body.name(), f.name())
			}
			body = f
		}
		switch f.name() {
		case "status":
			reply.Status = d.number(f, 200, 599)
		case "headers":
			reply.Headers = d.headers(f)
		case "delay":
			reply.Delay = d.wait(f)
		case "real":
			reply.Real = d.boolean(f)
		case "body":
			reply.Body, _ = d.text(f)
		case "json":
			reply.Body = string(d.appendJSON(nil, f.value))
		case "file":
			reply.File = d.fixedPath(f)
			d.m.replyFiles = append(d.m.replyFiles, reply.File)
		}
	}
	if settings.get("json").given() && !slices.ContainsFunc(reply.Headers, func(h Var) bool { return strings.EqualFold(h.Name, "Content-Type") }) {
		reply.Headers = append(reply.Headers, Var{"Content-Type", "application/json"})
	}
	for _, f := range settings {
		if reply.Real && f.name() != "real" && f.name() != "delay" {
			d.failf(f.key, "remove it, or remove `real`", "%s would never be used: the real server answers", f.name())
		}
	}
	if (reply.Status == 204 || reply.Status == 304) && reply.Body+reply.File != "" {
		d.failf(body.key, "remove it, or choose another status", "a reply with the status %d has no body", reply.Status)
	}
	return reply
}

// headers takes a list for a header that is sent several times.
func (d *decoder) headers(f field) []Var {
	var headers []Var
	for _, entry := range d.mapping(f) {
		if !headerSyntax().MatchString(entry.name()) {
			d.failf(entry.key, "write `Name: value`, with a space after the colon", "%s cannot be the name of a header", quote(entry.name()))
			continue
		}
		for _, item := range d.someItems(entry) {
			value, _ := d.text(item)
			if strings.ContainsFunc(value, func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
				d.failf(item.value, "write it on one line, without | or >", "the header %s holds a line break or a control character", entry.name())
			}
			headers = append(headers, Var{entry.name(), value})
		}
	}
	return headers
}

// appendJSON encodes n with its keys in the order typed, as a script that
// searches the reply's text would expect.
func (d *decoder) appendJSON(out []byte, n *yaml.Node) []byte {
	switch n.Kind {
	case yaml.MappingNode:
		out = append(out, '{')
		for _, f := range d.pairs(n) {
			out = append(d.appendJSON(append(appendJSONScalar(out, f.name()), ':'), f.value), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	case yaml.SequenceNode:
		out = append(out, '[')
		for _, item := range n.Content {
			out = append(d.appendJSON(out, item), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	}
	return appendJSONScalar(out, d.jsonValue(n))
}

func appendJSONScalar(out []byte, value any) []byte {
	buffer := bytes.NewBuffer(out)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // jsonValue returns only what can be encoded
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

// checkNetwork refuses a leg whose requests could go round its routes.
func (d *decoder) checkNetwork(at *yaml.Node, leg *Leg) {
	if leg.HTTP && leg.Network != nil && *leg.Network {
		d.failf(at, "let each request through with a route that has `real: true`, or set http only on the other legs",
			"this leg has both http and network: true, with which its requests would reach the real servers")
	}
}
