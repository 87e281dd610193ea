package signature

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// An entry is one line of an allowed_signers file: principals, any options, and a key.
type entry struct {
	line                    int
	principals, namespaces  string // lists of patterns
	key                     ssh.PublicKey
	authority               bool      // the key signs certificates, and not reports
	validAfter, validBefore time.Time // zero for no bound
}

func parseEntry(line string) (entry, error) {
	e := entry{namespaces: "*"}
	var rest string
	if quoted, ok := strings.CutPrefix(line, `"`); ok {
		e.principals, rest, _ = strings.Cut(quoted, `"`)
	} else if i := strings.IndexAny(line, " \t"); i >= 0 {
		e.principals, rest = line[:i], line[i:]
	}
	key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(rest))
	if err != nil {
		return e, errors.New("it is not a name, any options, and then a public key")
	}
	e.key = key
	if !slices.ContainsFunc(strings.Split(e.principals, ","), func(p string) bool { return p != "" && p[0] != '!' }) {
		return e, fmt.Errorf("no name matches %q", e.principals)
	}
	seen := map[string]bool{}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		if name = strings.ToLower(name); seen[name] {
			return e, fmt.Errorf("it has %s twice", name)
		}
		seen[name] = true
		if err := e.set(name, value); err != nil {
			return e, err
		}
	}
	return e, nil
}

// set applies one option. One that is unknown may have been meant as a restriction, so it is an error.
func (e *entry) set(name, quoted string) (err error) {
	value := strings.Trim(quoted, `"`)
	switch {
	case name == "cert-authority" && quoted == "":
		e.authority = true
	case !slices.Contains([]string{"namespaces", "valid-after", "valid-before"}, name):
		err = fmt.Errorf("there is no option %q", name)
	case quoted != `"`+value+`"`:
		err = fmt.Errorf("the value of %s must be in double quotes", name)
	case name == "namespaces":
		e.namespaces = value
	case name == "valid-after":
		e.validAfter, err = parseTime(value)
	default:
		e.validBefore, err = parseTime(value)
	}
	return err
}

// parseTime reads YYYYMMDD[HHMM[SS]], which is local time unless Z or UTC follows.
func parseTime(text string) (time.Time, error) {
	const layout = "20060102150405"
	digits, zone := strings.ToUpper(text), time.Local
	if utc := strings.TrimSuffix(strings.TrimSuffix(digits, "Z"), "UTC"); utc != digits {
		digits, zone = utc, time.UTC
	}
	if n := len(digits); n == 8 || n == 12 || n == 14 {
		if t, err := time.ParseInLocation(layout[:n], digits, zone); err == nil && t.Unix() > 0 {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time: write YYYYMMDD, YYYYMMDDHHMM or YYYYMMDDHHMMSS, and then Z for UTC", text)
}

// matches holds a name against a list of patterns with commas between them. In a
// pattern * and ? are wildcards, and a name that one with a leading ! matches is out.
func matches(patterns, name string) (found bool) {
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	for pattern := range strings.SplitSeq(patterns, ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		hit, err := regexp.MatchString("(?s)^"+wildcards.Replace(regexp.QuoteMeta(pattern))+"$", name)
		if err != nil || hit && negated {
			return false
		}
		found = found || hit
	}
	return found
}
