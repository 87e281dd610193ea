package record

import (
	"fmt"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/reports"
	"github.com/legate-ci/legate/watch/files"
)

// rerunCommand is what to type to run one leg again as this run did.
func rerunCommand(m *manifest.Manifest, opts config.Options, r *Results, leg *manifest.Leg) string {
	words := []string{"legate", "run"}
	add := func(flag, value string) {
		if value != "" {
			words = append(words, flag, value)
		}
	}
	if m.Path != "legate.yaml" {
		add("-f", m.Path)
	}
	add("--subject", opts.Subject)
	add("--fence", opts.Fence)
	add("--against", opts.Against)
	if opts.Rounds() > 1 {
		add("--repeat", fmt.Sprint(opts.Rounds()))
	}
	if opts.Strict != nil { // it decides whether seccomp holds the network, and so how a leg ends
		words = append(words, fmt.Sprint("--strict=", *opts.Strict))
	}
	if opts.FailOnDiff {
		words = append(words, "--fail-on-diff")
	}
	if opts.NoTrustCheck {
		words = append(words, "--no-trust-check")
	}
	if opts.Disposable {
		words = append(words, "--disposable")
	}
	if opts.AllowUnchecked {
		words = append(words, "--allow-unchecked")
	}
	for _, name := range neededFor(m, r, leg) {
		add("--only", nameGlob(name))
	}
	return reports.ShellWords(words...)
}

// neededFor names a leg, after the earlier ones that may have left files for it:
// without those it could pass, or fail for another reason. Where they are too
// many to read it names none, and so the whole gate.
func neededFor(m *manifest.Manifest, r *Results, leg *manifest.Leg) (names []string) {
	const most = 4
	for _, i := range r.Selected.Legs {
		earlier := &m.Legs[i]
		if earlier == leg || leg.Isolated {
			break
		}
		// A dry run is taken at its word.
		if earlier.Isolated || !slices.Contains([]reports.Route{reports.RouteCopy, reports.RouteTool}, r.Routes[i].Route) {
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
	glob := strings.Map(func(c rune) rune {
		if c == '\t' || reports.SanitizeLine(string(c)) != string(c) {
			return '?'
		}
		return c
	}, files.QuoteGlob(name))
	if reports.SanitizeLine(glob) != glob {
		glob = strings.NewReplacer(" ", "?", "#", "?", ":", "?").Replace(glob)
	}
	return glob
}
