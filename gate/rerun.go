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
			words = append(words, flag, shellWord(value))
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
	add("--only", nameGlob(leg.Name))
	return strings.Join(words, " ")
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

// shellWord quotes text if a shell would need that.
func shellWord(text string) string {
	plain := func(c byte) bool {
		return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || strings.IndexByte("_-./:=@%+,", c) >= 0
	}
	if !slices.ContainsFunc([]byte(text), func(c byte) bool { return !plain(c) }) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
