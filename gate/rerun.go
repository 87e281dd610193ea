package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/reports"
)

// rerunCommand is what to type to run one leg again as this run did.
func (r *run) rerunCommand(leg *manifest.Leg) string {
	words := []string{"legate", "run"}
	add := func(flag, value string) {
		if value != "" {
			words = append(words, flag, value)
		}
	}
	if r.manifest.Path != "legate.yaml" {
		add("-f", r.manifest.Path)
	}
	add("--subject", r.opts.Subject)
	add("--fence", r.opts.Fence)
	add("--against", r.opts.Against)
	if r.rounds() > 1 {
		add("--repeat", fmt.Sprint(r.rounds()))
	}
	if r.opts.NoTrustCheck {
		words = append(words, "--no-trust-check")
	}
	if r.opts.AllowUnchecked {
		words = append(words, "--allow-unchecked")
	}
	for _, name := range r.neededFor(leg) {
		add("--only", nameGlob(name))
	}
	return reports.ShellWords(words...)
}

// neededFor names a leg, after the earlier ones that may have left files for it:
// without those it could pass, or fail for another reason. Where they are too
// many to read it names none, and so the whole gate.
func (r *run) neededFor(leg *manifest.Leg) (names []string) {
	const most = 4
	for _, i := range r.selected {
		earlier := &r.manifest.Legs[i]
		if earlier == leg || leg.Isolated {
			break
		}
		// A dry run is taken at its word.
		if earlier.Isolated || !slices.Contains([]reports.Route{reports.RouteCopy, reports.RouteTool}, r.report.Legs[i].Route) {
			continue
		}
		if names = append(names, earlier.Name); len(names) > most {
			return nil
		}
	}
	return append(names, leg.Name)
}

// nameGlob is a glob for one name that a report prints as it is. A wildcard
// stands for each character that the report would spell out.
func nameGlob(name string) string {
	glob := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(name)
	glob = strings.Map(func(c rune) rune {
		if c == '\t' || reports.SanitizeLine(string(c)) != string(c) {
			return '?'
		}
		return c
	}, glob)
	if reports.SanitizeLine(glob) != glob {
		glob = strings.NewReplacer(" ", "?", "#", "?", ":", "?").Replace(glob)
	}
	return glob
}
