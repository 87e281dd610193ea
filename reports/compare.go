package reports

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/legate-ci/legate/watch/files"
)

// A Comparison is how a run differs from the earlier one that it tried to reproduce.
type Comparison struct {
	Inputs  []Mismatch // what the two runs were given
	Endings []Mismatch // the legs that ended differently, then the run itself
}

// Reproduced reports whether every leg, and the run, ended as before. Inputs may differ all the same.
func (c Comparison) Reproduced() bool { return len(c.Endings) == 0 }

// Compare sets a report beside an earlier one. Clocks, sandbox paths, the
// legs' output, and paths that differ only as the checkouts do are no difference.
func Compare(was, now *Report) Comparison {
	var endings mismatches
	pair(was.Legs, now.Legs, func(l Leg) string { return l.Name }, func(name string, was, now *Leg) {
		if (was == nil || was.Status == StatusSkipped) && (now == nil || now.Status == StatusSkipped) {
			return
		}
		endings.value("leg "+name, was.result(), now.result())
	})
	endings.value("verdict", was.result(), now.result())
	return Comparison{Inputs: compareInputs(was, now), Endings: endings}
}

// result is how a leg ended, in words that hold no clock and no path.
func (l *Leg) result() string {
	if l == nil {
		return ""
	}
	checks := make([]string, len(l.Failures))
	for i, f := range l.Failures {
		checks[i] = f.Check
		if kind, rest, _ := strings.Cut(f.Check, " "); strings.Contains(rest, "/") {
			checks[i] = fmt.Sprintf("%s at line %d", kind, f.Line)
		}
	}
	unmet := strings.Join(checks, ", ")
	if unmet != "" {
		unmet = "unmet: " + unmet
	}
	if detail := joinSet("; ", l.ending(), unmet); detail != "" {
		return fmt.Sprintf("%s (%s)", l.Status, detail)
	}
	return string(l.Status)
}

func (r *Report) result() string {
	return joinSet(" for ", string(r.Verdict), strings.Join(slices.Sorted(slices.Values(r.reasons())), ", "))
}

func compareInputs(was, now *Report) mismatches {
	var m mismatches
	if was.Manifest.SHA256 != now.Manifest.SHA256 {
		m.add("manifest", "%s", changed(was.Manifest.SHA256, now.Manifest.SHA256))
	}
	m.subjects("subject", was.Subject, now.Subject)
	m.subjects("--against", *cmp.Or(was.Against, &Subject{}), *cmp.Or(now.Against, &Subject{}))
	m.inputs(was.Inputs, now.Inputs)
	m.value("fence", string(was.Fence), string(now.Fence))
	m.names("unchecked settings", was.Unchecked, now.Unchecked)
	if (was.Trust == TrustSkipped) != (now.Trust == TrustSkipped) {
		m.value("trust check", string(was.Trust), string(now.Trust))
	}
	m.value("strict", strconv.FormatBool(was.Strict), strconv.FormatBool(now.Strict))
	m.value("--disposable", strconv.FormatBool(was.Disposable), strconv.FormatBool(now.Disposable))
	m.value("approved fingerprint", was.Approved, now.Approved)

	a, b := &was.Environment, &now.Environment
	m.value("legate", a.Legate, b.Legate)
	m.value("platform", joinSet("/", a.OS, a.Arch), joinSet("/", b.OS, b.Arch))
	move := moveBetween(a.Dir, b.Dir)
	if move.key(a.Interpreter) != move.key(b.Interpreter) {
		m.value("interpreter", a.Interpreter, b.Interpreter)
	}
	m.value("interpreter version", a.InterpreterVersion, b.InterpreterVersion)
	m.value("git commit", a.GitCommit, b.GitCommit)
	m.names("inherited variables", a.Inherited, b.Inherited)

	if len(was.Protected) > 0 && len(now.Protected) > 0 { // else one run ended before it looked
		m.liveData(move.keyed(was.Protected), move.keyed(now.Protected))
	}
	return m
}

func (m *mismatches) liveData(was, now []Protected) {
	pair(was, now, func(p Protected) string { return p.Path }, func(path string, was, now *Protected) {
		switch what := "protected path " + path; {
		case was == nil:
			m.add(what, "is protected only now")
		case now == nil:
			m.add(what, "was protected only then")
		case was.Exists && !now.Exists:
			m.add(what, "existed, and does not now")
		case !was.Exists && now.Exists:
			m.add(what, "did not exist, and does now")
		case was.Before != nil && now.Before != nil && was.Before.SHA256 != now.Before.SHA256:
			m.add(what, "%s", changed(was.Before.SHA256, now.Before.SHA256))
		}
	})
}

// names compares two sets.
func (m *mismatches) names(what string, was, now []string) {
	var gone, added []string
	pair(was, now, func(s string) string { return s }, func(name string, was, now *string) {
		if was == nil {
			added = append(added, name)
		} else if now == nil {
			gone = append(gone, name)
		}
	})
	if len(gone) > 0 {
		m.add(what, "only then: %s", strings.Join(gone, ", "))
	}
	if len(added) > 0 {
		m.add(what, "only now: %s", strings.Join(added, ", "))
	}
}

// A move is the two places of one checkout. The zero move is none.
type move struct{ from, to string }

// moveBetween finds the checkouts from their manifests' folders, which end alike as far as they lie inside them.
func moveBetween(from, to string) move {
	if from == to || !filepath.IsAbs(from) || !filepath.IsAbs(to) {
		return move{}
	}
	for filepath.Base(from) == filepath.Base(to) && filepath.Dir(from) != "/" && filepath.Dir(to) != "/" {
		from, to = filepath.Dir(from), filepath.Dir(to)
	}
	return move{from, to}
}

// key names a path by its place in either checkout, if it lies in one.
func (m move) key(path string) string {
	key := path
	for _, checkout := range []string{m.from, m.to} {
		// One checkout may lie inside the other; the inner one leaves less.
		if rest, ok := files.Below(path, checkout); ok && rest != "." && len(rest) < len(key) {
			key = rest
		}
	}
	return key
}

func (m move) keyed(entries []Protected) []Protected {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Path = m.key(entries[i].Path)
	}
	return entries
}

// Text writes the comparison for people: the inputs, the legs, and the answer last.
func (c Comparison) Text(w io.Writer, style Style) error {
	p := &page{w: w, color: style.Color}
	section := func(list []Mismatch, some, none string) {
		if len(list) == 0 {
			p.put(plain, none).end()
			return
		}
		p.put(bold, some).end()
		for _, m := range list {
			p.pad(2).put(cyan, m.What, ":").put(plain, " ", m.Detail).end()
		}
	}
	section(c.Inputs, "Inputs that differ from the report:", "No input differs from the report.")
	p.end()
	section(c.Endings, "Ended differently:", "Every leg ended as it did in the report.")
	p.end()
	if c.Reproduced() {
		p.put(boldGreen, "REPRODUCED").end()
	} else {
		p.put(boldRed, "NOT REPRODUCED").end()
	}
	p.flush()
	return p.err
}
