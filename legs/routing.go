package legs

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/legate-ci/legate/legs/internal/fence"
	"github.com/legate-ci/legate/legs/internal/proc"
)

// Routing says how a leg reaches the HTTP servers that its caller plays. It takes
// a runner with [Config.Authority].
type Routing struct {
	// Ports are those on which connections to loopback go to the [Runner.Gateway] too.
	Ports []int
	// Env holds NAME=value pairs that the leg cannot override, such as a proxy's.
	Env []string
}

// Gateway hands over the sockets to which a fence with a network of its own diverts
// the legs that have a [Routing]. Each connection starts with a line that holds the
// address and port that it was meant for; DNS queries come to the other sockets.
// Services have a socket of their own, which is nil without [Config.Services].
// Under any other fence, and when called again, it returns nil.
func (r *Runner) Gateway() (legs, services *os.File, queries []*os.File) {
	switch sockets := r.warden.TakeGateway(); {
	case len(sockets) == 0:
		return nil, nil, nil
	case r.config.Services:
		return sockets[0], sockets[1], sockets[2:]
	default:
		return sockets[0], nil, sockets[1:]
	}
}

// routing is what the warden is told before a leg, or a service.
func (leg Leg) routing(service bool) fence.Routing {
	if leg.Routing == nil || leg.Network {
		return fence.Routing{Services: service}
	}
	return fence.Routing{Services: service, Divert: true, Ports: leg.Routing.Ports}
}

// systemBundles are where distributions keep the authorities that they trust.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
}

// trustVariables name a bundle to the clients that bring their own, or were built to look elsewhere.
var trustVariables = []string{
	"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "AWS_CA_BUNDLE", "PIP_CERT",
	"HTTPLIB2_CA_CERTS", "PERL_LWP_SSL_CA_FILE", "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE", "DENO_CERT", "NIX_SSL_CERT_FILE",
}

// bundle is the file that the trust variables name.
func (r *Runner) bundle() string { return r.home + "/authorities.pem" }

// wgetrc names the bundle to wget, which with GnuTLS reads no variable for it.
func (r *Runner) wgetrc() string { return r.home + "/wgetrc" }

// writeBundles adds the authority to copies of the host's bundles, and returns those
// that are to stand in place of the system's.
func (r *Runner) writeBundles() (covers []fence.Cover, err error) {
	if r.config.Authority == nil {
		return nil, nil
	}
	write := func(path string, host []byte) {
		err = errors.Join(err, os.WriteFile(path, slices.Concat(host, []byte("\n"), r.config.Authority), 0o644))
	}
	chosen, _ := proc.Getenv(r.config.startingEnv(), "SSL_CERT_FILE")
	trusted, _ := os.ReadFile(chosen) // if there is none, the system's is
	for _, path := range systemBundles {
		path, _ = filepath.EvalSymlinks(path)
		host, missing := os.ReadFile(path)
		if missing != nil || slices.ContainsFunc(covers, func(c fence.Cover) bool { return c.At == path }) {
			continue
		}
		if trusted == nil {
			trusted = host
		}
		if r.traits.InPlace {
			covers = append(covers, fence.Cover{At: path, From: r.bundle() + "." + strconv.Itoa(len(covers))})
			write(covers[len(covers)-1].From, host)
		}
	}
	write(r.bundle(), trusted)
	if !r.traits.InPlace {
		settings, _ := os.ReadFile("/etc/wgetrc") // there may be none
		err = errors.Join(err, os.WriteFile(r.wgetrc(), append(settings, "\nca_certificate = "+r.bundle()+"\n"...), 0o644))
	}
	return covers, err
}

// routingEnv is added to a leg's variables. A bundle that the leg names itself stays:
// it may hold the authority of one of the run's services.
func (r *Runner) routingEnv(leg Leg) (env []string) {
	if leg.Routing == nil || r.config.Authority == nil {
		return nil
	}
	for _, name := range trustVariables {
		if _, own := proc.Getenv(leg.Env, name); !own {
			env = append(env, name+"="+r.bundle())
		}
	}
	if !r.traits.InPlace {
		env = append(env, "SYSTEM_WGETRC="+r.wgetrc())
	}
	return append(env, leg.Routing.Env...)
}
