package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/legate-ci/legate/reports/internal/inert"
)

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
	p.field(0, "effects", tallyEffects(r.Legs))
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
		p.field(2, "look inside", ShellWords("ls", "-laR", r.Sandbox))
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
	case !slices.ContainsFunc(r.Legs, func(l Leg) bool { return l.Status != StatusSkipped && l.Route != RouteRefused }):
		delta = "no leg ran"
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
		if r.failedByWarnings() {
			return "GATE FAILED: " + count(len(r.fatalWarnings()), "warning", "warnings") + " under strict", boldRed
		}
		return fmt.Sprintf("GATE FAILED: %d of %s", r.Counts.Failed, count(len(r.Legs)-r.Counts.Skipped, "leg", "legs")), boldRed
	case VerdictRefused:
		return joinSet(": ", "GATE REFUSED", strings.Join(r.reasons(), ", ")), boldRed
	}
	if r.Interrupted != "" {
		return "GATE INCOMPLETE: interrupted by " + r.Interrupted, boldYellow
	}
	return "GATE INCOMPLETE: no verdict", boldYellow
}
