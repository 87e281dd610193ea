package gate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/reports"
)

// selectLegs works out which legs are to run.
func (r *run) selectLegs() error {
	if err := r.checkOptions(); err != nil {
		return err
	}
	tests, err := r.selectors()
	if err != nil {
		return err
	}
	for i := range r.manifest.Legs {
		leg := &r.manifest.Legs[i]
		if slices.ContainsFunc(tests, func(wanted selector) bool { return !wanted(leg) }) {
			continue
		}
		if r.selected = append(r.selected, i); len(tests) > 0 {
			r.report.Selection.Legs = append(r.report.Selection.Legs, leg.Name)
		}
	}
	// A spare shard has no verdict of its own, but goes on, so that its report merges.
	if len(r.selected) > 0 || r.opts.Shard != nil && len(tests) == 1 {
		return nil
	}
	return problemf("a leg must match every kind of flag that is given", "the selection matches no leg")
}

func (r *run) checkOptions() error {
	o := r.opts
	partial := len(o.Only) > 0 || len(o.Tags) > 0 || o.Failed || o.Shard != nil || o.Update || o.AllowUnchecked
	switch {
	case !slices.Contains([]string{"", "auto", "shadow", "landlock", "none"}, o.Fence):
		return problemf("use auto, shadow, landlock or none", "there is no fence named %q", o.Fence)
	case o.Repeat < 0 || o.Jobs < 0:
		return problemf("give 1 or more", "--repeat and --jobs cannot be negative")
	case o.Shard != nil && (o.Shard.Index < 1 || o.Shard.Index > o.Shard.Count):
		return problemf("shards count from 1, as in 1/3", "there is no shard %s", o.Shard)
	case r.target != "" && partial:
		return problemf("leave out --only, --tag, --failed, --shard, --update and --allow-unchecked", "deploy runs the whole gate")
	}
	return nil
}

// A selector says whether a leg is wanted.
type selector func(*manifest.Leg) bool

func (r *run) selectors() ([]selector, error) {
	if was := r.reproduces; was != nil && len(was.Selection.Legs) > 0 {
		return []selector{named(was.Selection.Legs)}, nil
	}
	byName, nameErr := r.anyOf("--only", "it matches whole names, so write '*part*' for a part; `legate plan` lists the legs", r.opts.Only, func(glob string) selector {
		pattern := globPattern(glob)
		return func(leg *manifest.Leg) bool { return leg.Name == glob || pattern.MatchString(leg.Name) }
	})
	byTag, tagErr := r.anyOf("--tag", "give legs `tags` in the manifest, and name one of those", r.opts.Tags, func(tag string) selector {
		return func(leg *manifest.Leg) bool { return slices.Contains(leg.Tags, tag) }
	})
	tests, err := slices.Concat(byName, byTag), errors.Join(nameErr, tagErr)
	if r.opts.Shard != nil {
		tests = append(tests, named(shardLegs(r.manifest.Legs, *r.opts.Shard)))
	}
	if r.opts.Failed && err == nil {
		var names []string
		names, err = r.failedLastTime()
		tests = append(tests, func(leg *manifest.Leg) bool { return slices.Contains(names, r.Mask(leg.Name)) })
	}
	return tests, err
}

// anyOf joins one flag's values. Each must match a leg by itself, or a typing
// error in one would drop its legs unnoticed.
func (r *run) anyOf(flag, hint string, values []string, build func(string) selector) ([]selector, error) {
	if len(values) == 0 {
		return nil, nil
	}
	var names []string
	for _, value := range values {
		wanted, before := build(value), len(names)
		for i := range r.manifest.Legs {
			if leg := &r.manifest.Legs[i]; wanted(leg) {
				names = append(names, leg.Name)
			}
		}
		if len(names) == before {
			return nil, problemf(hint, "%s %q matches no leg", flag, value)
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

func (r *run) failedLastTime() (names []string, err error) {
	last, err := reports.Read(r.opts.ReportDir)
	if err != nil {
		return nil, fmt.Errorf("--failed needs the last run's report: %w", err)
	}
	for _, leg := range last.Legs {
		if leg.Status != reports.StatusPassed && leg.Status != reports.StatusSkipped {
			names = append(names, leg.Name)
		}
	}
	if len(names) == 0 {
		return nil, problemf("run without --failed", "--failed matches no leg: none failed in the last run")
	}
	return names, nil
}
