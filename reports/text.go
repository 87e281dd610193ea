package reports

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"
)

// textMark starts every text report, and is how [Clear] knows one.
const textMark = "legate report"

// Bounds on a rendering for people. report.yaml has the rest.
const (
	maxListed        = 50
	maxRefusalsShown = 500
)

// A Style says how a text report looks.
type Style struct {
	Color   bool
	Quiet   bool // no line for a leg that passed or did not run
	Verbose bool // also argv, writes, rewrites, protected paths and unselected legs
}

// Text writes a settled report for people: the fence, a line per leg with its effects, what
// went wrong and what to do about it, the totals, and the verdict last.
func (r *Report) Text(w io.Writer, style Style) error {
	p := &page{w: w, color: style.Color}
	r.heading(p, style)
	r.legLines(p, style)
	r.listServiceEffects(p)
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
	if len(r.Legs) > 0 { // else not even the manifest was read
		p.end()
		r.totals(p)
	}
	p.end()
	words, k := r.verdictLine()
	p.put(k, words)
	if r.Verdict == VerdictPass {
		p.endVerbatim()
	} else {
		p.end()
	}
	p.flush()
	return p.err
}

func (r *Report) heading(p *page, style Style) {
	p.put(bold, textMark)
	if r.Subject.Path != "" {
		p.put(bold, " for ", clip(r.Subject.Path, 500)) // Clear looks for the next line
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
	if r.Disposable {
		p.field(2, "disposable", "this machine was said to be a throwaway (--disposable)")
	}
	if r.Trust == TrustSkipped {
		p.field(0, "trust check", "skipped (--no-trust-check)")
	}
	if len(r.AllowFlags) > 0 {
		p.field(0, "allowed flags", ShellWords(r.AllowFlags...))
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
		switch {
		case l.Status != StatusPassed: // its details follow
		case style.Verbose:
			p.field(21, "argv", l.command())
			l.listChanges(p, 21)
		default:
			l.listEffects(p, 21, maxEffectsUnderLine)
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

// short abbreviates a digest.
func short(digest string) string { return digest[:min(len(digest), 12)] }
