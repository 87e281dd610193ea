package capture

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const scheme = "legate-fp:v1"

// An Entry is all that the fingerprint knows of a file.
type Entry struct {
	Name       string
	Executable bool
	Size       int64
	SHA256     string // lower-case hex
}

// Entries describes the subject and its includes, sorted by name.
func (c *Capture) Entries() []Entry {
	entries := make([]Entry, len(c.Files))
	for i, f := range c.Files {
		entries[i] = Entry{f.Name, f.Executable(), f.Size, f.SHA256}
	}
	return entries
}

// Fingerprint identifies the subject and its includes, wherever they lie.
func (c *Capture) Fingerprint() string { return FingerprintOf(c.Entries()) }

// FingerprintOf returns "legate-fp:v1:<sha256>" for files given in any order.
// Every field is framed by its length, so no two lists hash the same text.
func FingerprintOf(entries []Entry) string {
	h := sha256.New()
	frame := func(fields ...string) {
		for _, field := range fields {
			fmt.Fprintf(h, "%d:%s,", len(field), field)
		}
	}
	frame(scheme)
	byName := func(a, b Entry) int { return strings.Compare(a.Name, b.Name) }
	for _, e := range slices.SortedFunc(slices.Values(entries), byName) {
		bit := "-"
		if e.Executable {
			bit = "x"
		}
		frame(e.Name, bit, strconv.FormatInt(e.Size, 10), e.SHA256)
	}
	return fmt.Sprintf("%s:%x", scheme, h.Sum(nil))
}

// ParseFingerprint checks a fingerprint that a person or a script supplied, and
// returns it as [FingerprintOf] would spell it. It forgives surrounding space
// and upper-case digits, but never takes an abbreviation.
func ParseFingerprint(text string) (string, error) {
	canonical := strings.ToLower(strings.TrimSpace(text))
	digest, ours := strings.CutPrefix(canonical, scheme+":")
	var problem string
	switch {
	case canonical == "":
		problem = "it is empty"
	case !ours && strings.HasPrefix(canonical, "legate-fp:"):
		problem = "this version of legate knows only the scheme " + scheme
	case !ours:
		problem = "it does not start with " + scheme + ":"
	case len(digest) != 2*sha256.Size || strings.Trim(digest, "0123456789abcdef") != "":
		problem = scheme + ": must be followed by 64 hex digits"
	default:
		return canonical, nil
	}
	return "", fmt.Errorf("%q is not a fingerprint: %s; `legate fingerprint` prints one", text, problem)
}
