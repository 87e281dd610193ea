package web

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// A pattern is a route's URL glob. Its only special characters are * and **,
// since ?, [ and { all occur in URLs.
type pattern struct {
	origin *regexp.Regexp // matches scheme://host[:port]
	rest   *regexp.Regexp // matches the path and the query

	host string // as typed, in lower case
	port int    // 0 if it holds a star
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// compile reads a glob. The host is matched apart from the path, so that no
// star in it can reach into the path of another server's URL.
func compile(glob string) pattern {
	glob, _, _ = strings.Cut(glob, "#") // no client sends a fragment
	scheme, host, _ := strings.Cut(glob, "://")
	rest := "/"
	if i := strings.IndexAny(host, "/?"); i >= 0 {
		host, rest = host[:i], "/"+strings.TrimPrefix(host[i:], "/")
	} else if strings.HasSuffix(host, "**") {
		rest = "/**"
	}
	host = host[strings.LastIndex(host, "@")+1:] // a password travels in a header
	scheme = strings.ToLower(scheme)
	host = plainHost(scheme, host)

	name, anyPort := strings.CutSuffix(host, ":*")
	server := stars(scheme+"://"+name, `[^:]*`)
	if anyPort {
		server += `(?::\d+)?` // the default one too, which is not written
	}
	p := pattern{origin: regexp.MustCompile("^" + server + "$"), host: host}
	port := defaultPorts[scheme]
	if name, given, err := net.SplitHostPort(host); err == nil {
		p.host, port = name, given
	}
	p.host = strings.Trim(p.host, "[]")
	p.port, _ = strconv.Atoi(port)

	rest, tail := plainRest(rest), ""
	if folder, ok := strings.CutSuffix(rest, "/**"); ok {
		rest, tail = folder, `(?:[/?].*)?` // the folder itself too
	}
	p.rest = regexp.MustCompile("(?s)^" + stars(rest, `[^/]*`) + tail + "$")
	return p
}

// stars turns a glob into a regular expression in which one star stands for single.
// Bytes that are not UTF-8 become U+FFFD, which is how regexp reads them in a URL.
func stars(glob, single string) string {
	return strings.NewReplacer(`\*\*`, `.*`, `\*`, single).Replace(regexp.QuoteMeta(string([]rune(glob))))
}

func (p pattern) matches(u *url.URL) bool {
	return p.origin.MatchString(origin(u)) && p.rest.MatchString(plainRest(u.RequestURI()))
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

// plainHost gives the spellings of one server a single form.
func plainHost(scheme, host string) string {
	return strings.TrimSuffix(strings.ToLower(host), ":"+cmp.Or(defaultPorts[scheme], "-"))
}

// plainRest gives the spellings of one path and query a single form. Escapes are
// undone, but for those that would then read as a separator or a star. In the
// query a slash is no separator, so there it is escaped for a star to pass.
func plainRest(rest string) string {
	var plain strings.Builder
	inQuery := false
	for i := 0; i < len(rest); i++ {
		c := rest[i]
		inQuery = inQuery || c == '?'
		if c == '%' && i+2 < len(rest) {
			if code, err := strconv.ParseUint(rest[i+1:i+3], 16, 8); err == nil {
				if i += 2; strings.IndexByte("/?#%&=+*", byte(code)) >= 0 {
					plain.WriteString(strings.ToUpper(rest[i-2 : i+1]))
					continue
				}
				c = byte(code)
			}
		}
		if c == '/' && inQuery {
			plain.WriteString("%2F")
		} else {
			plain.WriteByte(c)
		}
	}
	return plain.String()
}

// climbs reports whether a server might read the path as leaving a folder.
func climbs(u *url.URL) bool {
	for segment := range strings.FieldsFuncSeq(u.Path, func(r rune) bool { return r == '/' || r == '\\' || r == ';' }) {
		if segment == ".." {
			return true
		}
	}
	return false
}
