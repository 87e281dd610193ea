package effects_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/legate-ci/legate/gate/internal/effects"
	"github.com/legate-ci/legate/legs"
)

func TestList(t *testing.T) {
	many := func(n int, change string, path func(i int) string) (changes []legs.Write) {
		for i := range n {
			changes = append(changes, legs.Write{Path: path(i), Change: change})
		}
		return changes
	}
	flat := many(10_000, "deleted", func(i int) string { return fmt.Sprint("/a/", i) })
	for name, c := range map[string]struct {
		changes []legs.Write
		want    string
	}{
		"nothing":           {nil, ""},
		"only opened":       {[]legs.Write{{Path: "/a", Change: legs.Touched}}, ""},
		"a folder, whole":   {append(slices.Clone(flat), legs.Write{Path: "/a", Change: "deleted"}, legs.Write{Path: "/a-b", Change: "deleted"}), "deleted /a 10000; deleted /a-b 0"},
		"a folder, emptied": {append(slices.Clone(flat), legs.Write{Path: "/a/rare", Change: "created"}), "deleted /a/** 10000; created /a/rare 0"},
		"many folders":      {many(5000, "modified", func(i int) string { return fmt.Sprint("/a/", i%1000, "/", i) }), "modified /a/** 5000"},
		"a few stay apart":  {many(2, "deleted", func(i int) string { return fmt.Sprint("/a/", i) }), "deleted /a/0 0; deleted /a/1 0"},
		"an attempt is no part of a new folder": {
			[]legs.Write{{Path: "/a", Change: "created"}, {Path: "/a/b", Change: "created", Blocked: true}}, "created /a 0; created /a/b 0",
		},
	} {
		list, omitted := effects.List(c.changes, legs.Result{})
		var got []string
		for _, e := range list {
			got = append(got, fmt.Sprint(e.Change, " ", e.Target, " ", e.Count))
		}
		if list == nil || omitted != 0 || strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %.200q and %d more, want %q", name, got, omitted, c.want)
		}
	}
}

func TestAListThatIsCutSaysSo(t *testing.T) {
	result := legs.Result{EffectsOmitted: 7}
	for i := range 150 {
		result.Effects = append(result.Effects, legs.Effect{Kind: "connection", Target: fmt.Sprint(i), Count: 1})
	}
	if list, omitted := effects.List(nil, result); len(list) != 100 || omitted != 57 {
		t.Errorf("listed %d, and omitted %d", len(list), omitted)
	}
}
