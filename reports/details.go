package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// hasDetails reports whether there is more to say of a leg than its line. What
// there is to say of a refused leg is in its refusal, unless it ran.
func (l *Leg) hasDetails() bool {
	return l.Status == StatusFailed || l.Status == StatusIncomplete ||
		len(l.Failures)+len(l.Against)+len(l.Updated) > 0 ||
		l.Status == StatusRefused && (l.Stdout != "" || l.Stderr != "" || len(l.Hints)+len(l.Writes)+len(l.Effects) > 0)
}

func (r *Report) legDetails(p *page, l *Leg) {
	word, k := l.Status.label()
	p.put(k, "--- ", word).put(bold, " ", l.Name)
	if l.Line > 0 {
		p.put(dim, " (", r.at(l.Line), ")")
	}
	p.end()
	if l.Status != StatusPassed {
		p.field(4, "argv", l.command())
		p.field(4, "ended", l.ending())
		p.field(4, "error", l.Error)
	}
	if l.Flaky {
		p.field(4, "flaky", fmt.Sprintf("its %d runs did not all end alike", l.Runs))
	}
	for _, f := range l.Failures {
		r.failure(p, l, f)
	}
	p.field(4, "diff keys", strings.Join(l.DiffKeys, ", "))
	for _, d := range l.Against {
		p.field(4, "differs (- deployed, + candidate)", joinSet(": ", d.What, strings.Join(d.Keys, ", ")))
		p.diff(6, d.Diff)
	}
	for _, g := range l.Updated {
		p.field(4, "updated golden", g.Path)
		p.diff(6, g.Diff)
	}
	if l.Status == StatusPassed {
		return
	}
	l.listChanges(p, 4)
	l.listDifferences(p, 4)
	excerpt(p, "stdout", l.Stdout, l.StdoutSize)
	excerpt(p, "stderr", l.Stderr, l.StderrSize)
	for _, log := range l.Logs {
		excerpt(p, "appended to "+log.Path, log.Tail, 0)
	}
	for _, hint := range l.Hints {
		p.field(4, "hint", hint)
	}
	p.field(4, "rerun", l.Rerun)
}

// ending says how a leg's process ended, or nothing if none started.
func (l *Leg) ending() string {
	switch {
	case l.TimedOut:
		return "timed out"
	case l.Signal != "":
		return "signal " + l.Signal
	case l.Exit != nil:
		return "exit " + strconv.Itoa(*l.Exit)
	}
	return ""
}

// summary says in one line why a leg did not pass.
func (l *Leg) summary() string {
	var why string
	switch {
	case len(l.Failures) > 0:
		why = joinSet(": ", l.Failures[0].Check, l.Failures[0].Message)
	case l.Flaky:
		why = "flaky"
	default:
		why = cmp.Or(l.Error, l.ending(), string(l.Status))
	}
	return firstLine(why)
}

func firstLine(s string) string {
	s, _, _ = strings.Cut(s, "\n")
	return clip(s, 300)
}

func (r *Report) failure(p *page, l *Leg, f Failure) {
	first, rest, _ := strings.Cut(f.Message, "\n")
	p.pad(4).put(cyan, r.at(cmp.Or(f.Line, l.Line)), ":").put(bold, " ", f.Check)
	if first != "" {
		p.put(plain, ": ", first)
	}
	p.end()
	p.block(6, "| ", plain, rest)
	if f.Diff != "" {
		p.diff(6, f.Diff)
	} else if f.Expected != "" || f.Actual != "" {
		side(p, red, "- expected: ", f.Expected)
		side(p, green, "+ actual:   ", f.Actual)
	}
}

// side writes one side of a failure, with its further lines under its first.
func side(p *page, k ink, label, text string) {
	first, rest, _ := strings.Cut(cmp.Or(text, "(nothing)"), "\n")
	p.pad(6).put(k, label, first).end()
	p.block(6, label[:1]+strings.Repeat(" ", len(label)-1), k, rest)
}

// listChanges writes a leg's effects, or its writes if the report is from before there were effects.
func (l *Leg) listChanges(p *page, indent int) {
	if l.Effects != nil {
		l.listEffects(p, indent, maxListed)
		return
	}
	p.list(indent, len(l.Writes), maxListed, func(i int) {
		p.field(indent, string(l.Writes[i].Change), l.Writes[i].Path)
	})
}

func excerpt(p *page, stream, text string, size int64) {
	if text == "" {
		return
	}
	p.pad(4).put(dim, stream)
	if size > int64(len(text)) {
		p.put(dim, " (an excerpt of ", strconv.FormatInt(size, 10), " bytes)")
	}
	p.put(dim, ":").end()
	// The failure above must not scroll away, and the cause is mostly at the end.
	const head, tail = 20, 40
	if lines := strings.SplitAfter(text, "\n"); len(lines) > head+tail+10 {
		p.block(6, "| ", plain, strings.Join(lines[:head], ""))
		p.pad(6).put(dim, "... report.yaml has ", strconv.Itoa(len(lines)-head-tail), " more lines").end()
		text = strings.Join(lines[len(lines)-tail:], "")
	}
	p.block(6, "| ", plain, text)
}

// troubles writes what concerns the whole run: refusals, errors and warnings.
func (r *Report) troubles(p *page) {
	p.list(0, len(r.Refusals), maxRefusalsShown, func(i int) {
		p.end()
		r.refusal(p, &r.Refusals[i])
	})
	r.problems(p)
	r.warnings(p)
}

func (r *Report) warnings(p *page) {
	if len(r.Warnings) > 0 {
		p.end()
	}
	for _, warning := range r.Warnings {
		first, rest, _ := strings.Cut(warning, "\n")
		p.put(yellow, "warning:").put(plain, " ", first).end()
		p.block(2, "| ", plain, rest)
	}
}

func (r *Report) problems(p *page) {
	for _, problem := range r.Errors {
		first, rest, _ := strings.Cut(problem.Message, "\n")
		p.end()
		p.put(boldYellow, "--- ERROR").put(plain, " ", first).end()
		p.block(4, "| ", plain, rest)
		p.field(4, "hint", problem.Hint)
	}
}

func (r *Report) refusal(p *page, f *Refusal) {
	p.put(boldRed, "--- REFUSED").put(bold, " ", f.title()).end()
	p.field(4, "what", f.Message)
	p.field(4, "leg", f.Leg)
	if f.File != "" || f.Line > 0 {
		p.field(4, "at", position(cmp.Or(f.File, r.Manifest.Path), f.Line))
	}
	command := ShellWords(f.Argv...)
	if i := slices.IndexFunc(r.Legs, func(l Leg) bool { return l.Name == f.Leg }); i >= 0 && command != "" {
		command = cmp.Or(r.Legs[i].Command, command)
	}
	p.field(4, "argv", command)
	p.field(4, "flag", f.Flag)
	p.field(4, "path", f.Path)
	if f.Reason == ReasonRefusedFlag && f.Path == "" { // a flag names no path, so show what was at stake
		p.list(4, len(r.Protected), maxListed, func(i int) {
			if path := r.Protected[i].Path; !strings.Contains(f.Message, path) {
				p.field(4, "protected", path)
			}
		})
	}
	p.field(4, "rule", f.Reason.rule())
	p.field(4, "live data", f.Outcome.meaning())
	p.field(4, "backup", f.Backup)
	p.field(4, "displaced", f.Displaced)
	p.field(4, "way out", f.Hint)
}

func (f *Refusal) title() string {
	if detail := joinSet(", ", string(f.Outcome), f.Kind); detail != "" {
		return string(f.Reason) + " (" + detail + ")"
	}
	return string(f.Reason)
}

// reasons lists the kinds of refusal in the report, each once.
func (r *Report) reasons() []string {
	titles := make([]string, len(r.Refusals))
	for i := range r.Refusals {
		titles[i] = r.Refusals[i].title()
	}
	return union(titles)
}

// at names a line of the manifest.
func (r *Report) at(line int) string { return position(cmp.Or(r.Manifest.Path, "manifest"), line) }

func position(file string, line int) string {
	if line <= 0 {
		return file
	}
	return file + ":" + strconv.Itoa(line)
}

// rule states the rule for a reader who has never seen its name.
func (r Reason) rule() string {
	return map[Reason]string{
		ReasonUntrusted:        "a subject that anyone may write is not run",
		ReasonCaptureFailed:    "every file of the subject must be read whole before anything runs",
		ReasonDigestMismatch:   "only the approved bytes are run",
		ReasonSyntaxError:      "a subject that does not parse cannot be rewritten",
		ReasonConstantMissing:  "every entry under rewrite must match something in the subject",
		ReasonUnrewritable:     "a binding that cannot be redirected safely is never guessed at",
		ReasonOverlap:          "nothing that is really written may overlap a protected path",
		ReasonRecoveryPending:  "what a killed run left open is finished before another starts",
		ReasonNamesProtected:   "no leg may name a protected path",
		ReasonRefusedFlag:      "no leg may carry a refused flag",
		ReasonBreach:           "no leg may write a protected path",
		ReasonOutsideChange:    "a protected path must not change during a run, unless it is marked busy",
		ReasonSubjectChanged:   "the subject must not change during a run",
		ReasonConstantMismatch: "a rewritten constant must take the live path that is declared for it",
	}[r]
}

func (o Outcome) meaning() string {
	switch o {
	case OutcomePrevented:
		return "untouched; the fence held the write"
	case OutcomeRestored:
		return "was changed, and has been put back; its ctime has moved"
	case OutcomeUnrestored:
		return "WAS CHANGED, AND HAS NOT BEEN PUT BACK"
	}
	return ""
}
