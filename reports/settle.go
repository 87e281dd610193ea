package reports

import (
	"fmt"
	"slices"
)

// Settle works out the counts, the verdict and Complete from the rest of the
// report. It is the only place that decides a verdict, and may be called again
// after any change.
//
// A refusal outranks a failure, and a failure outranks a run without a verdict.
// A run that would pass without evidence is incomplete, and Errors says why.
// Under Strict, one that would pass with a warning fails.
func (r *Report) Settle() {
	r.Version = Version
	r.Errors = slices.DeleteFunc(slices.Clone(r.Errors), func(p Problem) bool { return p.Derived })
	r.Counts, r.Existing = Counts{}, 0
	for i := range r.Legs {
		r.Legs[i].settle()
		r.Counts.add(r.Legs[i].Status)
	}
	for _, p := range r.Protected {
		if p.Exists {
			r.Existing++
		}
	}
	r.Complete = len(r.partialBecause()) == 0

	switch {
	case len(r.Refusals) > 0 || r.Counts.Refused > 0:
		r.Verdict = VerdictRefused
	case r.Counts.Failed > 0:
		r.Verdict = VerdictFail
	case len(r.Errors) > 0 || r.Interrupted != "" || r.Counts.Incomplete > 0:
		r.Verdict = VerdictIncomplete
	default:
		r.Verdict = VerdictPass
		if p, ok := r.missingEvidence(); ok {
			p.Derived = true
			r.Verdict, r.Errors = VerdictIncomplete, append(r.Errors, p)
		} else if len(r.fatalWarnings()) > 0 {
			r.Verdict = VerdictFail
		}
	}
}

// fatalWarnings lists the warnings that keep the run from passing. One shard
// cannot know that no other touches a destination, so [Merge] judges that.
func (r *Report) fatalWarnings() []string {
	if !r.Strict {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Warnings), func(warning string) bool {
		return r.Selection.Shard != nil && slices.ContainsFunc(r.Constants, func(c Constant) bool { return saysUntouched(warning, c) })
	})
}

// failedByWarnings reports whether Strict alone made the verdict a failure.
func (r *Report) failedByWarnings() bool { return r.Verdict == VerdictFail && r.Counts.Failed == 0 }

// ExitCode maps a settled report to legate's exit code. An interruption is one
// way to be incomplete, so a refusal or a failure found before it outranks it.
func (r *Report) ExitCode() int {
	switch {
	case r.Verdict == VerdictRefused:
		return 2
	case r.Verdict == VerdictFail:
		return 1
	case r.Interrupted == "SIGINT":
		return 130
	case r.Interrupted == "SIGTERM":
		return 143
	case r.Verdict == VerdictPass && r.Interrupted == "":
		return 0
	}
	return 3
}

func (l *Leg) settle() {
	switch l.Status {
	case "":
		l.Status = StatusSkipped
	case StatusPassed:
		if l.Flaky || l.TimedOut || l.Signal != "" || l.ChecksFailed > 0 || len(l.Failures) > 0 {
			l.Status = StatusFailed
		} else {
			l.Stdout, l.Stderr, l.Logs = "", "", nil
		}
	}
}

func (c *Counts) add(s Status) {
	switch s {
	case StatusPassed:
		c.Passed++
	case StatusFailed:
		c.Failed++
	case StatusRefused:
		c.Refused++
	case StatusSkipped:
		c.Skipped++
	default:
		c.Incomplete++
	}
}

// missingEvidence finds what stands between a run in which nothing went wrong and a pass.
func (r *Report) missingEvidence() (Problem, bool) {
	const again = "run the gate again; if this stays, it is a fault in legate"
	if r.Counts.Passed == 0 {
		if r.Selection.Shard != nil && len(r.Selection.Legs) == 0 {
			return Problem{Message: "this shard holds no leg", Hint: "use fewer shards, or mark more legs isolated"}, true
		}
		return Problem{Message: "no leg ran", Hint: "check the selection against `legate plan`"}, true
	}
	if name, ok := r.selectedButSkipped(); ok {
		return Problem{Message: fmt.Sprintf("leg %q was selected but did not run", name), Hint: again}, true
	}
	for _, p := range r.Protected {
		if (p.Changed || p.Before.otherBytesThan(p.After)) && !p.Busy {
			return Problem{Message: "protected path " + p.Path + " changed, and no refusal accounts for it", Hint: again}, true
		}
	}
	if r.Trust == TrustFailed || r.Digest == DigestMismatch || r.Digest == DigestNotReached {
		return Problem{Message: "the subject was not admitted, and no refusal accounts for it", Hint: again}, true
	}
	if !r.Reached && !r.Selection.narrows() {
		return Problem{
			Message: "no leg reached the subject, so this run says nothing about it",
			Hint:    "add a leg that runs $SUBJECT, or an import leg",
		}, true
	}
	return Problem{}, false
}

func (s *Stamp) otherBytesThan(t *Stamp) bool {
	return s != nil && t != nil && s.SHA256 != "" && t.SHA256 != "" && s.SHA256 != t.SHA256
}

func (r *Report) selectedButSkipped() (string, bool) {
	if !r.Selection.narrows() {
		for i := range r.Legs {
			if r.Legs[i].Status == StatusSkipped {
				return r.Legs[i].Name, true
			}
		}
		return "", false
	}
	ran := make(map[string]bool, len(r.Selection.Legs))
	for i := range r.Legs {
		if r.Legs[i].Status != StatusSkipped {
			ran[r.Legs[i].Name] = true
		}
	}
	for _, name := range r.Selection.Legs {
		if !ran[name] {
			return name, true
		}
	}
	return "", false
}

// narrows reports whether legs were chosen, even if the choice came to all of them.
func (s *Selection) narrows() bool {
	return len(s.Only) > 0 || len(s.Tags) > 0 || s.Failed || s.Shard != nil || len(s.Missing) > 0
}

// partialBecause lists what keeps the report from being complete.
func (r *Report) partialBecause() []string {
	var why []string
	s := &r.Selection
	for _, glob := range s.Only {
		why = append(why, "--only "+glob)
	}
	for _, tag := range s.Tags {
		why = append(why, "--tag "+tag)
	}
	if s.Failed {
		why = append(why, "--failed")
	}
	if s.Shard != nil {
		why = append(why, "--shard "+s.Shard.String())
	}
	for _, shard := range s.Missing {
		why = append(why, "no shard "+shard.String())
	}
	if s.Update {
		why = append(why, "--update")
	}
	if len(r.Unchecked) > 0 {
		why = append(why, "--allow-unchecked")
	}
	return why
}

// String gives the shard as --shard takes it.
func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// selector returns a test for whether a leg was asked for.
func (s *Selection) selector() func(name string) bool {
	if !s.narrows() {
		return func(string) bool { return true }
	}
	chosen := make(map[string]bool, len(s.Legs))
	for _, name := range s.Legs {
		chosen[name] = true
	}
	return func(name string) bool { return chosen[name] }
}
