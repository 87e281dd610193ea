package compare

import (
	"cmp"
	"maps"
	"slices"

	"github.com/legate-ci/legate/gate/internal/compare/lazyjson"
)

// A change is one key at which two JSON documents differ.
type change struct {
	path string         // "" for the documents as a whole
	a, b lazyjson.Value // zero on the side that lacks the key
}

// A node is a value and where it lies in its document.
type node struct {
	lazyjson.Value
	path string
}

// A slot pairs a child with its counterpart. Arrays pair by index, so that a
// path names the same element on both sides; a repeated key pairs by occurrence.
type slot struct {
	key string
	n   int
}

func childPath(parent lazyjson.Value, path string, child lazyjson.Member) string {
	if parent.IsArray() {
		return lazyjson.IndexPath(path, child.Index)
	}
	return lazyjson.KeyPath(path, child.Key)
}

// changes calls found for each key at which a and b differ. A key that the
// scrubber ignores may even be missing on one side.
func changes(a, b node, scrub *Scrubber, found func(change)) {
	switch {
	case a.Raw == b.Raw:
	case a.Raw == "" || b.Raw == "":
		found(change{cmp.Or(a.path, b.path), a.Value, b.Value})
	case a.IsObject() && b.IsObject() || a.IsArray() && b.IsArray():
		inA, inB := a.children(scrub), b.children(scrub)
		slots := slices.AppendSeq(slices.Collect(maps.Keys(inA)), maps.Keys(inB))
		slices.SortFunc(slots, func(x, y slot) int { return cmp.Or(cmp.Compare(x.key, y.key), x.n-y.n) })
		for _, at := range slices.Compact(slots) {
			changes(inA[at], inB[at], scrub, found)
		}
	case !lazyjson.SameScalar(a.Value, b.Value):
		found(change{b.path, a.Value, b.Value})
	}
}

// children returns those that the scrubber does not ignore.
func (parent node) children(scrub *Scrubber) map[slot]node {
	all, seen := map[slot]node{}, map[string]int{}
	for member := range parent.Members() {
		if path := childPath(parent.Value, parent.path, member); !scrub.ignores(path) {
			all[slot{member.Key, seen[member.Key]}] = node{member.Value, path}
		}
		seen[member.Key]++
	}
	return all
}
