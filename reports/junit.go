package reports

import (
	"cmp"
	"fmt"
	"io"
	"strconv"

	"github.com/legate-ci/legate/reports/internal/inert"
)

// junitMark starts every JUnit file, and is how [Clear] knows one.
const junitMark = `<?xml version="1.0" encoding="UTF-8"?>` + "\n<!-- legate report -->\n"

// JUnit writes a settled report as JUnit XML, with a case for each leg. A
// refusal or an error that no leg accounts for gets one more, "legate run", so
// that a run which did not pass is never green.
func (r *Report) JUnit(w io.Writer) error {
	return writeJUnit(w, []*Report{r}, func(r *Report) string { return r.Subject.Path })
}

// JUnit writes a suite for each report. It is named for the manifest, since two may gate one subject.
func (b *Batch) JUnit(w io.Writer) error {
	return writeJUnit(w, b.Reports, func(r *Report) string { return r.Manifest.Path })
}

func writeJUnit(w io.Writer, all []*Report, name func(*Report) string) error {
	var tests, failures, errs int
	var ms int64
	for _, r := range all {
		_, _, extra := r.junitRefusals()
		tests, failures, ms = tests+len(r.Legs)+extra, failures+r.Counts.Failed, ms+r.DurationMS
		errs += r.Counts.Refused + r.Counts.Incomplete + extra
	}
	// Jenkins' schema has no count of skipped cases on this element.
	_, err := fmt.Fprintf(w, `%s<testsuites name="legate" tests="%d" failures="%d" errors="%d" time="%s">`+"\n",
		junitMark, tests, failures, errs, seconds(ms))
	for i := 0; i < len(all) && err == nil; i++ {
		err = all[i].junitSuite(w, name(all[i]))
	}
	if err == nil {
		_, err = io.WriteString(w, "</testsuites>\n")
	}
	return err
}

// junitRefusals sorts the refusals by case. extra is 1 if the run needs a case of its own, and otherwise 0.
func (r *Report) junitRefusals() (refusalsOf map[string][]*Refusal, ofTheRun []*Refusal, extra int) {
	refusalsOf = map[string][]*Refusal{}
	for i := range r.Legs {
		if r.Legs[i].Status == StatusRefused {
			refusalsOf[r.Legs[i].Name] = nil
		}
	}
	for i := range r.Refusals {
		f := &r.Refusals[i]
		if known, ok := refusalsOf[f.Leg]; ok {
			refusalsOf[f.Leg] = append(known, f)
		} else {
			ofTheRun = append(ofTheRun, f)
		}
	}
	return refusalsOf, ofTheRun, oneIf(len(ofTheRun)+len(r.Errors) > 0 || r.Interrupted != "" ||
		r.Verdict != VerdictPass && r.Counts.Failed+r.Counts.Refused+r.Counts.Incomplete == 0)
}

func (r *Report) junitSuite(w io.Writer, name string) error {
	refusalsOf, ofTheRun, extra := r.junitRefusals()
	x := junit{report: r, names: make(map[string]int, len(r.Legs)), suite: inert.Line(cmp.Or(name, "legate"))}
	totals := fmt.Sprintf(` tests="%d" failures="%d" errors="%d" skipped="%d" time="%s">`+"\n",
		len(r.Legs)+extra, r.Counts.Failed, r.Counts.Refused+r.Counts.Incomplete+extra, r.Counts.Skipped, seconds(r.DurationMS))
	x.raw("  <testsuite").attr("name", x.suite).raw(totals)
	for i := range r.Legs {
		x.leg(&r.Legs[i], refusalsOf[r.Legs[i].Name])
		if len(x.buf) >= flushAt {
			if _, err := w.Write(x.buf); err != nil {
				return err
			}
			x.buf = x.buf[:0]
		}
	}
	if extra > 0 {
		verdict, _ := r.verdictLine()
		x.open("legate run", 0)
		x.red("error", string(r.Verdict), verdict, ofTheRun, func(p *page) {
			r.problems(p)
			if r.failedByWarnings() {
				r.warnings(p)
			}
		})
	}
	_, err := w.Write(x.raw("  </testsuite>\n").buf)
	return err
}

type junit struct {
	report *Report
	suite  string
	names  map[string]int // how often each has been asked for
	buf    []byte
}

func (x *junit) leg(l *Leg, refusals []*Refusal) {
	x.open(l.Name, l.DurationMS)
	details := func(p *page) { p.end(); x.report.legDetails(p, l) }
	switch {
	case l.Status == StatusPassed && len(l.Effects) > 0:
		x.raw(">\n      <system-out>")
		x.buf = inert.AppendXML(x.buf, plainText(func(p *page) { l.listEffects(p, 0, maxListed) }))
		x.raw("</system-out>\n    </testcase>\n")
	case l.Status == StatusPassed:
		x.raw("/>\n")
	case l.Status == StatusSkipped:
		x.raw(`><skipped message="did not run"/></testcase>` + "\n")
	case l.Status == StatusFailed:
		x.red("failure", string(l.Status), l.summary(), nil, details)
	case len(refusals) > 0:
		x.red("error", string(l.Status), joinSet(": ", refusals[0].title(), firstLine(refusals[0].Message)), refusals, details)
	default:
		x.red("error", string(l.Status), l.summary(), nil, details)
	}
}

// open starts a case. Masking and escaping can make two names one, and some
// readers drop a case whose name they have seen, so a repeat is numbered.
func (x *junit) open(name string, ms int64) {
	name = inert.Visible(name)
	unique := name
	for x.names[unique] > 0 {
		x.names[name]++
		unique = fmt.Sprintf("%s (%d)", name, x.names[name])
	}
	x.names[unique] = 1
	x.raw("    <testcase").attr("name", unique).attr("classname", x.suite).attr("time", seconds(ms))
}

// red finishes a case that did not pass.
func (x *junit) red(element, kind, message string, refusals []*Refusal, details func(*page)) {
	x.raw(">\n      <", element).attr("type", inert.Line(kind)).attr("message", inert.Line(message)).raw(">")
	x.buf = inert.AppendXML(x.buf, plainText(func(p *page) {
		for _, f := range refusals {
			p.end()
			x.report.refusal(p, f)
		}
		details(p)
	}))
	x.raw("</", element, ">\n    </testcase>\n")
}

func (x *junit) raw(parts ...string) *junit {
	for _, part := range parts {
		x.buf = append(x.buf, part...)
	}
	return x
}

func (x *junit) attr(name, value string) *junit {
	x.raw(" ", name, `="`)
	x.buf = inert.AppendXML(x.buf, value)
	return x.raw(`"`)
}

func seconds(ms int64) string { return strconv.FormatFloat(float64(ms)/1000, 'f', 3, 64) }
