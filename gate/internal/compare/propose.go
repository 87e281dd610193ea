package compare

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/compare/lazyjson"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
)

// A Proposal is a manifest's scrub section.
type Proposal struct {
	Keys, Patterns []string
	Agrees         bool // whether the two sides agree under these rules
}

// maxProposed keeps a proposal short enough to be reviewed.
const maxProposed = 12

// clockPatterns match readings of a clock. They are proposed wherever they
// match: two quick runs often share a second that the next two will not.
var clockPatterns = []string{
	`\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d([.,]\d+)?)?(Z|[+-]\d\d:?\d\d)?`,
	`20\d\d-?[01]\d-?[0-3]\d[T_.-]?\d\d[_.-]?\d\d([_.-]?\d\d)?`,
	`\b\d\d:\d\d:\d\d(\.\d+)?`,
	`\b\d+(\.\d+)? ?(ns|us|µs|ms)\b`,
	`\b\d+(\.\d+)? ?(s|secs?|seconds)\b`,
}

// noisePatterns are proposed only where they remove a difference.
var noisePatterns = []string{
	`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`,
	`\btmp\.?\w{6,}`,
	`\b0x[0-9a-f]+`,
	`\b\d+\.\d{5,}(e-\d+)?`,
	`\b[0-9a-f]{16,}\b`,
	`\[\d+\]`,
}

var (
	clockKey   = lazyRegexp(`(?i)duration|elapsed|timestamp|uptime|^took|^(ts|time|now)$|_at$`)
	clockValue = lazyRegexp(`^"` + clockPatterns[0] + `"$`)
	lastLabel  = lazyRegexp(`[A-Za-z][A-Za-z_]*[^\w\n]{1,3}$`)
)

// Propose works out scrub rules under which two runs of one command agree. It
// names keys where it can. No rule holds any part of a secret.
func Propose(a, b Side, masker *output.Replacer) (Proposal, error) {
	var p proposer
	for _, pair := range [][2]output.Content{{a.Stdout, b.Stdout}, {a.Stderr, b.Stderr}} {
		if max(output.Size(pair[0]), output.Size(pair[1])) > DocumentLimit/8 {
			continue // every candidate would cost a pass over it
		}
		textA, errA := view{pair[0], output.Join(a.Normaliser, masker)}.text()
		textB, errB := view{pair[1], output.Join(b.Normaliser, masker)}.text()
		if err := cmp.Or(errA, errB); err != nil {
			return Proposal{}, err
		}
		p.addKeys(textA, textB)
		p.addPatterns(textA, textB)
	}
	slices.Sort(p.Keys)
	result, err := Streams(a, b, Options{Scrub: p.scrubber()})
	p.Agrees = err == nil && len(result.Keys) == 0
	return p.Proposal, err
}

type proposer struct{ Proposal }

func (p *proposer) scrubber(extra ...string) *Scrubber {
	rules := manifest.Scrub{Keys: p.Keys}
	for _, pattern := range slices.Concat(p.Patterns, extra) {
		rules.Patterns = append(rules.Patterns, regexp.MustCompile(pattern)) // each is fixed or quoted ASCII
	}
	return NewScrubber(rules)
}

func (p *proposer) full() bool { return len(p.Keys)+len(p.Patterns) >= maxProposed }

// addKeys proposes the JSON keys whose values differ, and those that seem to hold a time.
func (p *proposer) addKeys(a, b string) {
	add := func(path string) {
		if key := withoutIndexes(path); key != "" && !p.full() && !(&Scrubber{keys: p.Keys}).ignores(path) {
			p.Keys = append(p.Keys, key)
		}
	}
	var found findings
	p.scrubber().compareTexts(&found, a, b, 1)
	for _, path := range found.sortedKeys() {
		add(path)
	}
	var clocks func(v lazyjson.Value, path string)
	clocks = func(v lazyjson.Value, path string) {
		for m := range v.Members() {
			child := childPath(v, path, m)
			if m.Value.IsNumber() && clockKey().MatchString(m.Key) || clockValue().MatchString(m.Value.Raw) {
				add(child)
			}
			clocks(m.Value, child)
		}
	}
	for _, doc := range documents(a) {
		clocks(doc, "")
	}
}

// addPatterns proposes patterns for the text outside JSON: each clock pattern that
// matches, and then others for as long as one makes the two texts more alike.
func (p *proposer) addPatterns(a, b string) {
	a, b = collapseDocuments(a, documents(a)), collapseDocuments(b, documents(b))
	for _, pattern := range clockPatterns {
		if !p.full() && p.scrubber(pattern).String(a) != p.scrubber().String(a) {
			p.Patterns = append(p.Patterns, pattern)
		}
	}
	for !p.full() {
		scrub := p.scrubber()
		restA, restB := scrub.String(a), scrub.String(b)
		if restA == restB {
			return
		}
		at := commonPrefix(restA, restB)
		candidates := slices.Concat(noisePatterns, labelledPatterns(restA[:at]))
		i := slices.IndexFunc(candidates, func(pattern string) bool {
			with := p.scrubber(pattern)
			return agreeingWords(with.String(a), with.String(b)) > agreeingWords(restA, restB)
		})
		if i < 0 {
			return
		}
		p.Patterns = append(p.Patterns, candidates[i])
	}
}

// labelledPatterns match a value by the word before it, as in "pid 4711".
// before is the text up to some byte of the value.
func labelledPatterns(before string) []string {
	before = before[max(0, len(before)-200):]
	var patterns []string
	for _, value := range []struct{ bytes, pattern string }{
		{"0123456789.", `\d+(\.\d+)?`},
		{"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_", `\w+`},
	} {
		label := lastLabel().FindString(strings.TrimRight(before, value.bytes))
		if label != "" && !strings.Contains(label, "scrubbed>") && !strings.ContainsFunc(label, func(r rune) bool { return r > '~' }) {
			patterns = append(patterns, regexp.QuoteMeta(label)+value.pattern)
		}
	}
	return patterns
}

// agreeingWords scores how alike two texts are: the fewer words differ, the higher.
func agreeingWords(a, b string) (score int) {
	split := func(r rune) bool { return r < 0x80 && !isWordByte(byte(r)) }
	wordsA, wordsB := strings.FieldsFunc(a, split), strings.FieldsFunc(b, split)
	for i := range min(len(wordsA), len(wordsB)) {
		if wordsA[i] == wordsB[i] {
			score++
		}
	}
	return score - max(len(wordsA), len(wordsB))
}
