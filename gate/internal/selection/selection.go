// Package selection works out which legs of a gate are to run.
package selection

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/config"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/problem"
	"github.com/legate-ci/legate/reports"
)

// A Selection is the legs that are to run.
type Selection struct {
	Legs  []int    // their indexes in the manifest, in order
	Names []string // their names, or nil if the options choose no legs and so all run
}

// Select applies --only, --tag, --failed and --shard. A leg must pass every one that is given.
func Select(g *config.Gate, opts config.Options) (s Selection, err error) {
	tests, err := selectors(g, opts)
	if err != nil {
		return s, err
	}
	for i := range g.Manifest.Legs {
		leg := &g.Manifest.Legs[i]
		if slices.ContainsFunc(tests, func(wanted selector) bool { return !wanted(leg) }) {
			continue
		}
		s.Legs = append(s.Legs, i)
		if len(tests) > 0 {
			s.Names = append(s.Names, leg.Name)
		}
	}
	// A spare shard has no verdict of its own, but goes on, so that its report merges.
	if len(s.Legs) > 0 || opts.Shard != nil && len(tests) == 1 {
		return s, nil
	}
	return s, problem.New("a leg must match every kind of flag that is given", "the selection matches no leg")
}

// A selector says whether a leg is wanted.
type selector func(*manifest.Leg) bool

func selectors(g *config.Gate, opts config.Options) ([]selector, error) {
	if len(opts.Earlier.Legs) > 0 {
		return []selector{named(opts.Earlier.Legs)}, nil
	}
	byName, nameErr := anyOf(g.Manifest.Legs, "--only", "it matches whole names, so write '*part*' for a part; `legate plan` lists the legs", opts.Only, func(glob string) selector {
		pattern := globPattern(glob)
		return func(leg *manifest.Leg) bool { return leg.Name == glob || pattern.MatchString(leg.Name) }
	})
	byTag, tagErr := anyOf(g.Manifest.Legs, "--tag", "give legs `tags` in the manifest, and name one of those", opts.Tags, func(tag string) selector {
		return func(leg *manifest.Leg) bool { return slices.Contains(leg.Tags, tag) }
	})
	tests, err := slices.Concat(byName, byTag), errors.Join(nameErr, tagErr)
	if opts.Shard != nil {
		tests = append(tests, named(shardLegs(g.Manifest.Legs, *opts.Shard)))
	}
	if opts.Failed && err == nil {
		var names []string
		names, err = failedLastTime(opts.ReportDir)
		tests = append(tests, func(leg *manifest.Leg) bool { return slices.Contains(names, g.Mask(leg.Name)) })
	}
	return tests, err
}

// anyOf joins one flag's values. Each must match a leg by itself, or a typing
// error in one would drop its legs unnoticed.
func anyOf(all []manifest.Leg, flag, hint string, values []string, build func(string) selector) ([]selector, error) {
	if len(values) == 0 {
		return nil, nil
	}
	var names []string
	for _, value := range values {
		wanted, before := build(value), len(names)
		for i := range all {
			if leg := &all[i]; wanted(leg) {
				names = append(names, leg.Name)
			}
		}
		if len(names) == before {
			return nil, problem.New(hint, "%s %q matches no leg", flag, value)
		}
	}
	return []selector{named(names)}, nil
}

func named(names []string) selector {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return func(leg *manifest.Leg) bool { return set[leg.Name] }
}

// globPattern compiles a glob for names, in which a slash is nothing special.
func globPattern(glob string) *regexp.Regexp {
	var pattern strings.Builder
	for rest := []rune(glob); len(rest) > 0; rest = rest[1:] {
		switch end := slices.Index(rest, ']'); {
		case rest[0] == '*':
			pattern.WriteString(".*")
		case rest[0] == '?':
			pattern.WriteString(".")
		case rest[0] == '[' && end > 1:
			class := strings.Replace(string(rest[:end+1]), "[!", "[^", 1)
			if _, err := regexp.Compile(class); err != nil {
				class = regexp.QuoteMeta(class)
			}
			pattern.WriteString(class)
			rest = rest[end:]
		default:
			if rest[0] == '\\' && len(rest) > 1 {
				rest = rest[1:]
			}
			pattern.WriteString(regexp.QuoteMeta(string(rest[0])))
		}
	}
	return regexp.MustCompile("(?s)^" + pattern.String() + "$")
}

// shardLegs deals the legs out. Those that share the sandbox all go to the
// first shard, and each isolated one to the shard that has the fewest.
func shardLegs(all []manifest.Leg, shard reports.Shard) (names []string) {
	load := make([]int, min(shard.Count, len(all)))
	for _, leg := range all {
		if !leg.Isolated {
			load[0]++
		}
	}
	for _, leg := range all {
		to := 0
		if leg.Isolated {
			to = slices.Index(load, slices.Min(load))
			load[to]++
		}
		if to == shard.Index-1 {
			names = append(names, leg.Name)
		}
	}
	return names
}

func failedLastTime(reportDir string) (names []string, err error) {
	last, err := reports.Read(reportDir)
	if err != nil {
		return nil, fmt.Errorf("--failed needs the last run's report: %w", err)
	}
	for _, leg := range last.Legs {
		if leg.Status != reports.StatusPassed && leg.Status != reports.StatusSkipped {
			names = append(names, leg.Name)
		}
	}
	if len(names) == 0 {
		return nil, problem.New("run without --failed", "--failed matches no leg: none failed in the last run")
	}
	return names, nil
}
