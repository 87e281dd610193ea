package signature

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// maxReasons bounds the lines that one message explains.
const maxReasons = 10

// Signers is an allowed_signers file, as ssh-keygen(1) describes it.
type Signers struct {
	path    string
	entries []entry
	// faults has the lines that could not be read. They allow nobody, and do not void the others.
	faults []string
}

// ReadSigners reads an allowed_signers file.
func ReadSigners(path string) (*Signers, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the signers %s: %w", path, err)
	}
	s, number := &Signers{path: path}, 0
	for line := range strings.Lines(string(text)) {
		number++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if e, err := parseEntry(line); err == nil {
			e.line = number
			s.entries = append(s.entries, e)
		} else if len(s.faults) < maxReasons {
			s.faults = append(s.faults, fmt.Sprintf("%s:%d: this line allows nobody: %v", path, number, err))
		}
	}
	return s, nil
}

// Check fails unless the signature beside file is one of data, the file's
// bytes, by a key that is allowed at the time now. It says who signed.
func (s *Signers) Check(file string, data []byte, now time.Time) (who string, err error) {
	key, err := signedBy(file, data)
	if err != nil {
		return "", err
	}
	var reasons []string
	for _, e := range s.entries {
		if !e.lists(key) {
			continue
		}
		if principal, err := e.allows(key, now); err == nil {
			return principal + " with " + fingerprintOf(key), nil
		} else if len(reasons) < maxReasons {
			reasons = append(reasons, fmt.Sprintf("%s:%d: %v", s.path, e.line, err))
		}
	}
	if reasons == nil {
		reasons = slices.Concat(s.faults, []string{"hint: sign with a listed key; a key is listed by a line of a name and then the text of its .pub file"})
	}
	return "", fmt.Errorf("%s is signed by %s, which %s does not allow\n  %s", file, fingerprintOf(key), s.path, strings.Join(reasons, "\n  "))
}

// lists reports whether the entry is about key: it names that key, or the authority of that certificate.
func (e *entry) lists(key ssh.PublicKey) bool {
	if !e.authority {
		return sameKey(e.key, key)
	}
	cert, ok := key.(*ssh.Certificate)
	return ok && sameKey(e.key, cert.SignatureKey)
}

// allows returns the name under which a key that the entry lists may sign, or why it may not.
func (e *entry) allows(key ssh.PublicKey, now time.Time) (principal string, err error) {
	switch {
	case !matches(e.namespaces, namespace):
		return "", fmt.Errorf("the key is only for the namespaces %q, not for %q", e.namespaces, namespace)
	case now.Before(e.validAfter):
		return "", fmt.Errorf("the key is not valid until %s", e.validAfter.Format(time.RFC3339))
	case !e.validBefore.IsZero() && now.Unix() > e.validBefore.Unix():
		return "", fmt.Errorf("the key expired at %s", e.validBefore.Format(time.RFC3339))
	}
	if cert, ok := key.(*ssh.Certificate); ok && e.authority {
		return e.allowsCertificate(cert, now)
	}
	return e.principals, nil
}

func (e *entry) allowsCertificate(cert *ssh.Certificate, now time.Time) (principal string, err error) {
	if cert.CertType != ssh.UserCert {
		return "", errors.New("the certificate is a host's, not a user's")
	}
	i := slices.IndexFunc(cert.ValidPrincipals, func(name string) bool { return matches(e.principals, name) })
	if i < 0 {
		return "", fmt.Errorf("the certificate names %q, and the authority is trusted only for %q", cert.ValidPrincipals, e.principals)
	}
	checker := ssh.CertChecker{
		Clock: func() time.Time { return now },
		// Critical options restrict logins, and ssh-keygen ignores them in a signature too.
		SupportedCriticalOptions: slices.Collect(maps.Keys(cert.CriticalOptions)),
	}
	return cert.ValidPrincipals[i], checker.CheckCert(cert.ValidPrincipals[i], cert)
}
