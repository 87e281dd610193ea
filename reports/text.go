package reports

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/legate-ci/legate/reports/internal/inert"
)

// textMark starts every text report, and is how [Clear] knows one.
const textMark = "legate report"

// maxListed bounds a list of paths or refusals in a rendering for people.
const maxListed = 50

// A Style says how a text report looks.
type Style struct {
	Color   bool
	Quiet   bool // no line for a leg that passed or did not run
	Verbose bool // also argv, writes, rewrites, protected paths and unselected legs
}

// Text writes a settled report for people: the fence, a line per leg, what
// went wrong and what to do about it, the totals, and the verdict last.
func (r *Report) Text(w io.Writer, style Style) error {
	p := &page{w: w, color: style.Color}
	r.heading(p, style)
	r.legLines(p, style)
	for i := range r.Legs {
		if l := &r.Legs[i]; l.hasDetails() {
			p.end()
			r.legDetails(p, l)
		}
	}
	r.troubles(p)
	if style.Verbose {
		r.evidence(p)
	}
	p.end()
	r.totals(p)
	p.end()
	words, k := r.verdictLine()
	if p.put(k, words); r.Verdict == VerdictPass {
		p.done = append(append(p.done, p.line...), '\n') // the one line that is not defused
	} else {
		p.end()
	}
	p.flush()
	return p.err
}

func (r *Report) heading(p *page, style Style) {
	if p.put(bold, textMark); r.Subject.Path != "" {
		p.put(bold, " for ", r.Subject.Path)
	}
	p.end()
	p.field(0, "fence", cmp.Or(string(r.Fence), "not chosen"))
	p.field(2, "why not a stronger one", r.FenceWhy)
	for _, note := range r.FenceNotes {
		p.field(2, "note", note)
	}
	for _, setting := range r.Unchecked {
		p.field(2, "unchecked", setting)
	}
	if r.Trust == TrustSkipped {
		p.field(0, "trust check", "skipped (--no-trust-check)")
	}
	if len(r.AllowFlags) > 0 {
		p.field(0, "allowed flags", shellWords(r.AllowFlags))
	}
	if !style.Quiet {
		p.field(0, "manifest", r.Manifest.Path)
		p.field(0, "fingerprint", r.Subject.Fingerprint)
	}
	if r.Approved != "" {
		p.field(0, "approved", r.Approved+" ("+strings.ReplaceAll(string(cmp.Or(r.Digest, DigestNotReached)), "_", " ")+")")
	}
	if r.Against != nil {
		p.field(0, "against", joinSet(", ", r.Against.Path, r.Against.Fingerprint))
	}
	p.field(0, "partial run", strings.Join(r.partialBecause(), ", "))
}

func (r *Report) legLines(p *page, style Style) {
	selected := r.Selection.selector()
	shown := func(l *Leg) bool {
		if style.Quiet {
			return l.Status != StatusPassed && l.Status != StatusSkipped
		}
		return style.Verbose || l.Status != StatusSkipped || selected(l.Name)
	}
	const widestAligned = 56
	width := 0
	for i := range r.Legs {
		if l := &r.Legs[i]; shown(l) {
			width = max(width, 1, min(utf8.RuneCountInString(l.Name), widestAligned))
		}
	}
	if width > 0 {
		p.end()
	}
	for i := range r.Legs {
		l := &r.Legs[i]
		if !shown(l) {
			continue
		}
		word, k := l.Status.label()
		route := cmp.Or(string(l.Route), "-")
		p.pad(2).put(k, word).pad(max(1, len("REFUSED  ")-len(word)))
		p.put(dim, route).pad(max(1, len("original  ")-len(route))).put(plain, l.Name)
		if notes := l.notes(); notes != "" {
			p.pad(max(0, width-utf8.RuneCountInString(l.Name))+2).put(dim, notes)
		}
		p.end()
		if style.Verbose && l.Status == StatusPassed {
			p.field(21, "argv", shellWords(l.Argv))
			listChanges(p, 21, l.Writes)
		}
	}
}

func (s Status) label() (string, ink) {
	switch s {
	case StatusPassed:
		return "ok", green
	case StatusFailed:
		return "FAIL", boldRed
	case StatusRefused:
		return "REFUSED", boldRed
	case StatusSkipped:
		return "skip", dim
	}
	return "ERROR", boldYellow
}

// notes is what follows a leg's name on its line.
func (l *Leg) notes() string {
	switch {
	case l.Status == StatusSkipped:
		return ""
	case l.Route == RouteRefused && l.Status == StatusPassed:
		return "refused, as expected"
	case l.Route == RouteRefused:
		return "never started"
	}
	notes := duration(l.DurationMS)
	if l.TimedOut {
		notes += ", timed out"
	} else if l.Signal != "" {
		notes += ", ended by " + l.Signal
	}
	if l.Runs > 1 {
		notes += ", " + strconv.Itoa(l.Runs) + " runs"
	}
	if l.Flaky {
		notes += ", flaky"
	}
	if l.Killed > 0 {
		notes += ", " + count(l.Killed, "left-over process", "left-over processes") + " killed"
	}
	return notes
}

// evidence lists what the verdict rests on, for a reader who asked for all of it.
func (r *Report) evidence(p *page) {
	if len(r.Rewrites)+len(r.Protected) > 0 {
		p.end()
	}
	p.list(0, len(r.Rewrites), maxListed, func(i int) {
		w := r.Rewrites[i]
		p.field(0, "rewritten", joinSet(" at ", w.Name, position(w.File, w.Line)))
	})
	p.list(0, len(r.Protected), maxListed, func(i int) {
		entry := &r.Protected[i]
		p.field(0, "protected", entry.Path)
		p.field(2, "watch", entry.Watch)
		p.field(2, "before", entry.Before.describe())
		p.field(2, "after", entry.After.describe())
	})
}

func (s *Stamp) describe() string {
	if s == nil {
		return "nothing read"
	}
	return fmt.Sprintf("%d bytes, sha256 %s, mtime_ns %d, ctime_ns %d", s.Size, cmp.Or(short(s.SHA256), "not taken"), s.MtimeNS, s.CtimeNS)
}

func (r *Report) totals(p *page) {
	var passed, failed, redirected, original, tool, refused, watched, differ int
	var flaky []string
	for i := range r.Legs {
		l := &r.Legs[i]
		if l.Status == StatusSkipped {
			continue
		}
		passed, failed = passed+l.ChecksPassed, failed+max(l.ChecksFailed, len(l.Failures))
		redirected += oneIf(l.Route == RouteCopy || l.Route == RouteBoth)
		original += oneIf(l.Route == RouteOriginal || l.Route == RouteBoth)
		tool += oneIf(l.Route == RouteTool)
		refused += oneIf(l.Route == RouteRefused)
		watched += oneIf(l.Watched)
		differ += oneIf(len(l.Against) > 0)
		if l.Flaky {
			flaky = append(flaky, l.Name)
		}
	}
	p.field(0, "legs", r.Counts.describe()+" in "+duration(r.DurationMS))
	p.field(0, "checks", fmt.Sprintf("%d passed, %d failed", passed, failed))
	p.field(0, "routes", fmt.Sprintf("%d redirected, %d run as the original, %d tool, %d refused; %d watched",
		redirected, original, tool, refused, watched))
	p.field(0, "flaky", strings.Join(flaky, ", "))
	if r.Against != nil {
		p.field(0, "A/B", count(differ, "leg differs", "legs differ")+" from "+r.Against.Path)
	}
	p.field(0, "live delta", r.liveDelta())
	shown := 0
	for i := range r.Protected {
		entry := &r.Protected[i]
		if shown == maxListed {
			break
		} else if entry.Busy && (entry.Changed || len(entry.BusyChanges) > 0) {
			p.field(2, "busy, and changed", entry.Path)
			shown++
		} else if entry.Changed {
			p.field(2, "changed", entry.Path)
			shown++
		}
	}
	if r.SandboxKept {
		p.field(0, "sandbox kept", r.Sandbox)
		p.field(2, "look inside", shellWords([]string{"ls", "-laR", r.Sandbox}))
	}
	if d := r.Deployment; d != nil {
		p.field(0, "deployed", count(len(d.Files), "file", "files")+" to "+d.Target)
	}
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (c Counts) describe() string {
	text := fmt.Sprintf("%d passed, %d failed", c.Passed, c.Failed)
	for _, other := range []struct {
		n    int
		word string
	}{{c.Refused, "refused"}, {c.Incomplete, "incomplete"}, {c.Skipped, "skipped"}} {
		if other.n > 0 {
			text += fmt.Sprintf(", %d %s", other.n, other.word)
		}
	}
	return text
}

// liveDelta says what happened to the protected paths, and claims nothing that was not read.
func (r *Report) liveDelta() string {
	if len(r.Protected) == 0 {
		return "not measured"
	}
	changed, busy, unread := 0, 0, 0
	for i := range r.Protected {
		entry := &r.Protected[i]
		changed += oneIf(entry.Changed && !entry.Busy)
		busy += oneIf(entry.Busy && (entry.Changed || len(entry.BusyChanges) > 0))
		unread += oneIf(entry.Exists && entry.After == nil && !entry.Changed)
	}
	delta := "none"
	switch {
	case changed > 0:
		delta = fmt.Sprintf("%d CHANGED", changed)
	case unread > 0:
		delta = fmt.Sprintf("unknown, %d not read at the end", unread)
	case busy > 0:
		delta = "only on busy paths"
	}
	return fmt.Sprintf("%s (%s, %s)", delta, count(len(r.Protected), "protected path", "protected paths"), count(r.Existing, "exists", "exist"))
}

func (r *Report) verdictLine() (string, ink) {
	switch r.Verdict {
	case VerdictPass:
		if r.Complete {
			return inert.FullPass, boldGreen
		}
		return inert.PartialPass, boldGreen
	case VerdictFail:
		return fmt.Sprintf("GATE FAILED: %d of %s", r.Counts.Failed, count(len(r.Legs)-r.Counts.Skipped, "leg", "legs")), boldRed
	case VerdictRefused:
		return joinSet(": ", "GATE REFUSED", strings.Join(r.reasons(), ", ")), boldRed
	}
	if r.Interrupted != "" {
		return "GATE INCOMPLETE: interrupted by " + r.Interrupted, boldYellow
	}
	return "GATE INCOMPLETE: no verdict", boldYellow
}

// short abbreviates a digest.
func short(digest string) string { return digest[:min(len(digest), 12)] }
