package compare

import (
	"github.com/google/go-cmp/cmp"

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
	Key string
	N   int
}

func childPath(parent lazyjson.Value, path string, child lazyjson.Member) string {
	if parent.IsArray() {
		return lazyjson.IndexPath(path, child.Index)
	}
	return lazyjson.KeyPath(path, child.Key)
}

// changes calls found for each key at which a and b differ. A key that the
// scrubber ignores may even be missing on one side.
func changes(a, b lazyjson.Value, scrub *Scrubber, found func(change)) {
	if a.Raw == b.Raw {
		return
	}
	descend := func(a, b node) bool {
		return a.Raw != b.Raw && (a.IsObject() && b.IsObject() || a.IsArray() && b.IsArray())
	}
	children := func(parent node) map[slot]node {
		all, seen := map[slot]node{}, map[string]int{}
		for member := range parent.Members() {
			if path := childPath(parent.Value, parent.path, member); !scrub.ignores(path) {
				all[slot{member.Key, seen[member.Key]}] = node{member.Value, path}
			}
			seen[member.Key]++
		}
		return all
	}
	cmp.Equal(node{Value: a}, node{Value: b},
		cmp.FilterValues(descend, cmp.Transformer("children", children)),
		cmp.FilterValues(func(a, b node) bool { return !descend(a, b) },
			cmp.Comparer(func(a, b node) bool { return lazyjson.SameScalar(a.Value, b.Value) })),
		cmp.Reporter(&reporter{found: found}))
}

// A reporter passes on the leaves that cmp finds unequal.
type reporter struct {
	steps cmp.Path
	found func(change)
}

func (r *reporter) PushStep(step cmp.PathStep) { r.steps = append(r.steps, step) }
func (r *reporter) PopStep()                   { r.steps = r.steps[:len(r.steps)-1] }

func (r *reporter) Report(result cmp.Result) {
	if result.Equal() {
		return
	}
	var c change
	a, b := r.steps.Last().Values()
	if a.IsValid() {
		n := a.Interface().(node)
		c.path, c.a = n.path, n.Value
	}
	if b.IsValid() {
		n := b.Interface().(node)
		c.path, c.b = n.path, n.Value
	}
	r.found(c)
}
