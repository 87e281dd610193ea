package reports

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
)

// An Effect is one thing that a leg did, or would have done, to the host.
// Reports get uploaded, so it holds no content, no arguments and no full URL.
type Effect struct {
	Kind EffectKind `yaml:"kind"`
	// Target is a file's live path, a stub's name, a route's pattern or a bare
	// host, a signal and its process, a socket's path, or an address.
	Target string     `yaml:"target"`
	Change ChangeKind `yaml:"change,omitempty"` // of a file
	// Count is how often it happened, or for a folder that was created or
	// deleted whole, how many entries that was. It may be absent for one.
	Count   int  `yaml:"count,omitempty"`
	Blocked bool `yaml:"blocked,omitempty"` // the fence stopped it, and the leg could tell
}

// An EffectKind is what an [Effect] acts on.
type EffectKind string

// The kinds of effect.
const (
	EffectFile       EffectKind = "file"
	EffectCommand    EffectKind = "command"
	EffectRequest    EffectKind = "request"
	EffectSignal     EffectKind = "signal"
	EffectSocket     EffectKind = "socket"
	EffectConnection EffectKind = "connection"
)

// A FenceDifference is a place where the fence could not do what the host would have done.
type FenceDifference struct {
	Path    string `yaml:"path,omitempty"`
	Message string `yaml:"message" prose:"yes"`
}

// A LogTail is the end of what a leg appended to a log file.
type LogTail struct {
	Path string `yaml:"path"`
	Tail string `yaml:"tail" prose:"yes"`
}

// maxEffectsUnderLine keeps a report of passing legs short.
const maxEffectsUnderLine = 10

// WriteEffects writes all of a leg's effects for people, a line each, and then
// where the fence differed from the host.
func (l *Leg) WriteEffects(w io.Writer, style Style) error {
	p := &page{w: w, color: style.Color}
	p.field(0, "effects", cmp.Or(tallyEffects([]Leg{*l}), "not seen"))
	l.listEffects(p, 2, len(l.Effects))
	l.listDifferences(p, 0)
	p.flush()
	return p.err
}

// listEffects writes the first limit effects, and says how many more there were.
func (l *Leg) listEffects(p *page, indent, limit int) {
	effects := l.Effects
	if len(effects) > limit {
		// A long list of files must not push the one command or request out of sight.
		effects = slices.Clone(effects)
		slices.SortStableFunc(effects, func(a, b Effect) int { return cmp.Compare(a.routine(), b.routine()) })
	}
	p.list(indent, len(effects), limit, func(i int) {
		sign, verb, k := effects[i].label()
		p.pad(indent).put(k, sign, " ", verb, ":").put(plain, " ", effects[i].Target).put(dim, effects[i].howMany()).end()
	})
	if l.EffectsOmitted > 0 {
		p.pad(indent).put(dim, "... the list was cut: ", count(l.EffectsOmitted, "more effect is", "more effects are"), " in no report").end()
	}
}

// listServiceEffects writes what setup and the services did, as that of a leg is written.
func (r *Report) listServiceEffects(p *page) {
	if len(r.ServiceEffects) > 0 {
		p.end()
		p.put(plain, "setup and services:").end()
		(&Leg{Effects: r.ServiceEffects, EffectsOmitted: r.ServiceEffectsOmitted}).listEffects(p, 2, maxEffectsUnderLine)
	}
}

func (l *Leg) listDifferences(p *page, indent int) {
	p.list(indent, len(l.Differences), maxListed, func(i int) {
		p.field(indent, "unlike the host", joinSet(": ", l.Differences[i].Path, l.Differences[i].Message))
	})
}

// routine ranks an effect by how little a reader would miss it.
func (e Effect) routine() int {
	switch {
	case e.Blocked || e.Kind != EffectFile:
		return 0
	case e.Change == ChangeDeleted:
		return 1
	}
	return 2
}

func (e Effect) label() (sign, verb string, k ink) {
	switch {
	case e.Blocked && e.Kind == EffectFile:
		return "!", "blocked write", boldYellow
	case e.Blocked:
		return "!", "blocked " + string(e.Kind), boldYellow
	case e.Kind != EffectFile:
		return ">", string(e.Kind), cyan
	case e.Change == ChangeCreated:
		return "+", string(e.Change), green
	case e.Change == ChangeDeleted:
		return "-", string(e.Change), red
	}
	return "~", string(e.Change), yellow
}

func (e Effect) howMany() string {
	switch {
	case e.Count <= 1:
		return ""
	case e.Kind == EffectFile && !e.Blocked:
		return " (" + strconv.Itoa(e.Count) + " entries)"
	}
	return " (" + strconv.Itoa(e.Count) + " times)"
}

// tallyEffects sums up the legs' effects. It is empty if none were looked for.
func tallyEffects(legs []Leg) string {
	sums, looked := map[string]int{}, false
	for i := range legs {
		looked = looked || legs[i].Effects != nil
		sums["not listed"] += legs[i].EffectsOmitted
		for _, e := range legs[i].Effects {
			sums[e.heading()] += max(e.Count, 1)
		}
	}
	var parts []string
	for _, heading := range []struct{ word, plural string }{
		{"created", ""}, {"modified", ""}, {"deleted", ""},
		{"command", "s"}, {"request", "s"}, {"signal", "s"}, {"socket", "s"}, {"connection", "s"},
		{"blocked", ""}, {"not listed", ""},
	} {
		if n := sums[heading.word]; n > 0 {
			parts = append(parts, count(n, heading.word, heading.word+heading.plural))
		}
	}
	if looked && parts == nil {
		return "none"
	}
	return strings.Join(parts, ", ")
}

// heading is what an effect is counted under.
func (e Effect) heading() string {
	switch {
	case e.Blocked:
		return "blocked"
	case e.Kind != EffectFile:
		return string(e.Kind)
	case e.Change == ChangeMetadata:
		return string(ChangeModified)
	}
	return string(e.Change)
}
