// Package effects says what a leg did to the host.
//
// [List] and [Writes] give the short lists for a report, which hold names and
// counts only. A [Viewer] shows contents and arguments, for the terminal alone.
package effects

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

const (
	// maxListed bounds a leg's effects on files, and apart from those its other effects.
	maxListed = 100
	// maxWrites bounds the writes that a report lists one by one.
	maxWrites = 1000
	// crowd is the fewest changes in a folder that become one entry when a list is too long.
	crowd = 10
)

// List returns a leg's effects, and how many more there were than it lists. The list is never nil.
// changes are its changes to files, by their live names; the rest is taken from result.
func List(changes []legs.Write, result legs.Result) (list []reports.Effect, omitted int) {
	var others []reports.Effect
	for _, stub := range slices.Sorted(maps.Keys(result.Calls)) {
		others = append(others, reports.Effect{Kind: reports.EffectCommand, Target: stub, Count: bytes.Count(result.Calls[stub], []byte("\n"))})
	}
	for _, e := range result.Effects {
		others = append(others, reports.Effect{Kind: reports.EffectKind(e.Kind), Target: e.Target, Count: e.Count, Blocked: e.Blocked})
	}
	list, omitted = cut(ofFiles(changes))
	others, more := cut(others)
	return append(list, others...), omitted + more + result.EffectsOmitted
}

// Add counts more effects into a list, of which so many were omitted, and keeps it within its bound.
func Add(list []reports.Effect, omitted int, more []reports.Effect) ([]reports.Effect, int) {
	for _, e := range more {
		if i := slices.IndexFunc(list, func(have reports.Effect) bool { have.Count = e.Count; return have == e }); i >= 0 {
			list[i].Count += e.Count
		} else {
			list = append(list, e)
		}
	}
	list, over := cut(list)
	return list, omitted + over
}

// Writes returns a leg's writes as a report lists them: one by one, or if they are too many, as [List] sums them up.
func Writes(writes []reports.Change) []reports.Change {
	if len(writes) <= maxWrites {
		return writes
	}
	changes := make([]legs.Write, len(writes))
	for i, w := range writes {
		changes[i] = legs.Write{Path: w.Path, Change: string(w.Change)}
	}
	list, _ := cut(ofFiles(changes))
	short := make([]reports.Change, len(list))
	for i, e := range list {
		short[i] = reports.Change{Path: e.Target, Change: e.Change}
	}
	return short
}

func cut(list []reports.Effect) (kept []reports.Effect, omitted int) {
	for _, e := range list[min(len(list), maxListed):] {
		omitted += max(e.Count, 1)
	}
	return list[:min(len(list), maxListed)], omitted
}

// ofFiles turns changes into effects, sorted by path. A folder that was created or deleted
// whole is one effect. While the list is too long, so are the changes of one kind that crowd a folder.
func ofFiles(changes []legs.Write) []reports.Effect {
	list, depth := wholeFolders(changes), 0
	for _, e := range list {
		depth = max(depth, strings.Count(e.Target, "/"))
	}
	for depth--; depth >= 0 && len(list) > maxListed; depth-- {
		list = mergeCrowds(list, depth)
	}
	slices.SortStableFunc(list, func(a, b reports.Effect) int { return strings.Compare(a.Target, b.Target) })
	return list
}

// wholeFolders counts what was created in a new folder, or deleted with an old one, as part of that folder's effect.
func wholeFolders(changes []legs.Write) []reports.Effect {
	type key struct {
		path   string
		change reports.ChangeKind
	}
	list, whole := []reports.Effect{}, map[key]int{} // indexes in list
	// Sorted by path, a folder comes before what it holds.
	for _, c := range slices.SortedFunc(slices.Values(changes), func(a, b legs.Write) int { return strings.Compare(a.Path, b.Path) }) {
		e := reports.Effect{Kind: reports.EffectFile, Target: c.Path, Change: reports.ChangeKind(c.Change), Blocked: c.Blocked}
		if c.Change == legs.Touched && !c.Blocked {
			continue
		} else if c.Change == legs.Touched {
			e.Change = reports.ChangeModified
		}
		if !c.Blocked && (e.Change == reports.ChangeCreated || e.Change == reports.ChangeDeleted) {
			if i, inside := whole[key{filepath.Dir(c.Path), e.Change}]; inside {
				list[i].Count++
				whole[key{c.Path, e.Change}] = i
				continue
			}
			whole[key{c.Path, e.Change}] = len(list)
		}
		list = append(list, e)
	}
	return list
}

// mergeCrowds replaces the effects of one kind that crowd a folder, so many names below the root, by one on FOLDER/**.
func mergeCrowds(list []reports.Effect, depth int) (merged []reports.Effect) {
	groups := map[reports.Effect][]reports.Effect{}
	var order []reports.Effect
	for _, e := range list {
		sum := e
		if names := strings.SplitN(e.Target, "/", depth+2); len(names) == depth+2 {
			sum.Target, sum.Count = strings.Join(names[:depth+1], "/")+"/**", 0
		}
		if groups[sum] == nil {
			order = append(order, sum)
		}
		groups[sum] = append(groups[sum], e)
	}
	for _, sum := range order {
		group := groups[sum]
		if len(group) < crowd {
			merged = append(merged, group...)
			continue
		}
		for _, e := range group {
			sum.Count += max(e.Count, 1)
		}
		merged = append(merged, sum)
	}
	return merged
}
