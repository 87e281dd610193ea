package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/legate-ci/legate/legs"
)

// Present is the gate as it stands now, for a report to be held against.
type Present struct {
	ManifestSHA256 string
	Fingerprint    string
	Files          []File
	Inputs         []Input
	Legs           []string // their names, in order, masked as [Report.Redact] masked the report's
	WeakestFence   Fence    // the weakest that is acceptable; empty accepts any
}

// A Mismatch is one named way in which a report differs from what it is held against.
type Mismatch struct {
	What   string // such as "manifest" or "subject file lib/a.py"
	Detail string
}

// String gives the mismatch as one line that is safe to print.
func (m Mismatch) String() string { return SanitizeLine(m.What + ": " + m.Detail) }

type mismatches []Mismatch

func (m *mismatches) add(what, format string, args ...any) {
	*m = append(*m, Mismatch{what, fmt.Sprintf(format, args...)})
}

// Verify lists all that keeps r from being a complete pass of the present
// gate; it is one only if the list is empty. Data files are not compared.
// The verdict is worked out again from the legs and refusals, which catches a
// damaged report, though not a careful forgery.
func Verify(r *Report, now Present) []Mismatch {
	var m mismatches
	if r.Verdict != VerdictPass {
		m.add("verdict", "the report's verdict is %s, not pass", r.Verdict)
	}
	if err := r.checkSettled(); err != nil {
		m.add("verdict", "%v", err)
	}
	if why := r.partialBecause(); len(why) > 0 || !r.Complete {
		m.add("partial run", "%s", joinSet(": ", "the report is not complete", strings.Join(why, ", ")))
	}
	if r.Fence.strength() == 0 && r.Verdict == VerdictPass {
		m.add("fence", "the report names no fence that this legate knows (%q)", r.Fence)
	} else if now.WeakestFence != "" && now.WeakestFence.strength() == 0 {
		m.add("fence", "%q is not a fence: name one of %s", now.WeakestFence, strings.Join(legs.FenceNames(), ", "))
	} else if r.Fence.strength() < now.WeakestFence.strength() {
		m.add("fence", "the report's fence is %s, which is weaker than %s", cmp.Or(r.Fence, "absent"), now.WeakestFence)
	}
	if r.Manifest.SHA256 == "" || r.Manifest.SHA256 != now.ManifestSHA256 {
		m.add("manifest", "%s", changed(r.Manifest.SHA256, now.ManifestSHA256))
	} else if !slices.Equal(r.legNames(), now.Legs) {
		m.add("legs", "the report's %d are not the manifest's %d", len(r.Legs), len(now.Legs))
	}
	m.subjects("subject", r.Subject, Subject{Fingerprint: now.Fingerprint, Files: now.Files})
	if r.Subject.Fingerprint == "" && now.Fingerprint == "" {
		m.add("subject", "there is no fingerprint to compare")
	}
	isData := func(in Input) bool { return in.Kind == InputData }
	m.inputs(slices.DeleteFunc(slices.Clone(r.Inputs), isData), slices.DeleteFunc(slices.Clone(now.Inputs), isData))
	return m
}

// checkSettled fails if the report's conclusions do not follow from its contents.
func (r *Report) checkSettled() error {
	again := *r
	again.Legs = slices.Clone(r.Legs)
	again.Settle()
	if again.Verdict != r.Verdict {
		return fmt.Errorf("the report says %s, but its legs and refusals come to %s", r.Verdict, again.Verdict)
	}
	if again.Counts != r.Counts {
		return fmt.Errorf("the report counts %s, but its legs come to %s", r.Counts.describe(), again.Counts.describe())
	}
	return nil
}

func (r *Report) legNames() []string {
	names := make([]string, len(r.Legs))
	for i := range r.Legs {
		names[i] = r.Legs[i].Name
	}
	return names
}

func (m *mismatches) subjects(what string, was, now Subject) {
	if was.Fingerprint != "" && now.Fingerprint != "" {
		pair(was.Files, now.Files, func(f File) string { return f.Path }, func(path string, was, now *File) {
			switch what := what + " file " + path; {
			case was == nil:
				m.add(what, "is new")
			case now == nil:
				m.add(what, "is gone")
			case was.SHA256 != now.SHA256:
				m.add(what, "%s", changed(was.SHA256, now.SHA256))
			case was.Executable && !now.Executable:
				m.add(what, "is no longer executable")
			case !was.Executable && now.Executable:
				m.add(what, "has become executable")
			}
		})
	}
	m.value(what+" fingerprint", was.Fingerprint, now.Fingerprint)
}

func (m *mismatches) inputs(was, now []Input) {
	pair(was, now, func(in Input) string { return string(in.Kind) + " file " + in.Path }, func(what string, was, now *Input) {
		switch {
		case was == nil:
			m.add(what, "is new")
		case now == nil:
			m.add(what, "is gone")
		case was.SHA256 != now.SHA256:
			m.add(what, "%s", changed(was.SHA256, now.SHA256))
		}
	})
}

func (m *mismatches) value(what, was, now string) {
	if was != now {
		m.add(what, "was %s, is now %s", cmp.Or(was, "absent"), cmp.Or(now, "absent"))
	}
}

func changed(was, now string) string {
	return fmt.Sprintf("differs: its sha256 was %s, is now %s", cmp.Or(short(was), "absent"), cmp.Or(short(now), "absent"))
}

// pair visits the items of two lists by key, with nil for the side that lacks
// one. Items that share a key are paired in their order.
func pair[T any](was, now []T, key func(T) string, visit func(key string, was, now *T)) {
	unpaired := make(map[string][]*T, len(now))
	for i := range now {
		k := key(now[i])
		unpaired[k] = append(unpaired[k], &now[i])
	}
	take := func(k string) (item *T) {
		if items := unpaired[k]; len(items) > 0 {
			item, unpaired[k] = items[0], items[1:]
		}
		return item
	}
	for i := range was {
		k := key(was[i])
		visit(k, &was[i], take(k))
	}
	for i := range now {
		k := key(now[i])
		if item := take(k); item != nil {
			visit(k, nil, item)
		}
	}
}
