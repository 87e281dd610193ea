package effects

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/legate-ci/legate/reports"
)

// A Side is the effects of one leg for one of two subjects.
type Side struct {
	Effects []reports.Effect
	Omitted int
	// Arguments holds each stub's calls. They are compared, and never shown.
	Arguments map[string]string
}

// Compare returns a diff with a line for each effect that only one side has, or "" if there is none.
func Compare(deployed, candidate Side) string {
	was, now := deployed.lines(), candidate.lines()
	var diff strings.Builder
	only := func(sign string, these, others []string) {
		for _, line := range these {
			if !slices.Contains(others, line) {
				diff.WriteString(sign + line + "\n")
			}
		}
	}
	only("-", was, now)
	only("+", now, was)
	for _, stub := range slices.Sorted(maps.Keys(candidate.Arguments)) {
		a, b := deployed.Arguments[stub], candidate.Arguments[stub]
		if a != b && strings.Count(a, "\n") == strings.Count(b, "\n") { // otherwise the counts tell
			fmt.Fprintf(&diff, "+command %s, with other arguments; --show-diff prints them\n", stub)
		}
	}
	if diff.Len() == 0 {
		return ""
	}
	return "--- deployed\n+++ candidate\n" + diff.String()
}

func (s Side) lines() (lines []string) {
	for _, e := range s.Effects {
		line := cmp.Or(string(e.Change), string(e.Kind)) + " " + e.Target
		if e.Blocked {
			line = "blocked: " + line
		}
		if e.Count > 1 {
			line += fmt.Sprintf(" (%d)", e.Count)
		}
		lines = append(lines, line)
	}
	if s.Omitted > 0 {
		lines = append(lines, fmt.Sprintf("%d more", s.Omitted))
	}
	return lines
}
