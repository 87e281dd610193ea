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
