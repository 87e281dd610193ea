package watch_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/legate-ci/legate/watch"
)

func TestSetKnowsEverySpelling(t *testing.T) {
	s := newSite(t, standard+`
		mkdir -p conf apps/a real/b deep/er out
		ln -s data alias; ln -s data/state pointer; ln -s data/future dangling; ln -s loop loop
		ln -s ../data/held/sub deep/in; ln -s deep/er shortcut
		ln data/held/sub/two hard; ln data/beside harmless
		ln -s ../../out/target data/held/out; ln -s /dev/null data/held/null; ln -s ../.. data/held/up
		ln -s ../real/b apps/b; ln -s real way; touch conf/a.json conf/note`)
	set := s.set("data/state", "data/future", "data/link", "data/held except=*.log except=sub/tmp",
		"conf/*.{json,d}", "apps/*/db", "way/file")
	for _, c := range []struct {
		path                    string
		covers, entry, overlaps bool
	}{
		{"data/state", true, true, true},
		{"data//./state/", true, true, true},
		{"data/state2", false, false, false},
		{"data/beside", false, false, false},
		{"data", false, false, true},
		{"data/future/below", true, true, true},
		{"alias/state", true, true, true},
		{"alias", false, false, true},
		{"pointer", true, false, true},
		{"dangling", true, false, true},
		{"loop", false, false, false},
		{"deep/in/../one", true, true, true},         // as the kernel reads it
		{"shortcut/../data/state", true, true, true}, // as a cleaner reads it
		{"missing/../data/state", true, true, true},
		{"data/link", true, true, true},
		{"elsewhere/far", true, true, true},
		{"hard", true, true, true},
		{"harmless", false, false, false},
		{"out/target", true, true, true},
		{"out/other", false, false, false},
		{"data/held/sub/x.log", false, false, false},
		{"data/held/sub/tmp/x", false, false, false},
		{"data/held/tmp/x", true, true, true},
		{"conf/later.json", true, true, true},
		{"conf/x.d/inner", true, true, true},
		{"conf/note", false, false, false},
		{"conf/legate-report", false, false, false},
		{"conf", false, false, true},
		{"apps/new", false, false, true},
		{"real/b/db", true, true, true},
		{"real/file", true, true, true},
		{"way", false, true, true},
		{"data/held/\xff", true, true, true},
	} {
		_, covers := set.Covers(s.path(c.path))
		_, entry := set.CoversEntry(s.path(c.path))
		_, overlaps := set.Overlaps(s.path(c.path))
		if covers != c.covers || entry != c.entry || overlaps != c.overlaps {
			t.Errorf("%q: covers %v, entry %v, overlaps %v; want %+v", c.path, covers, entry, overlaps, c)
		}
	}
	if _, ok := set.Covers("/dev/null"); ok {
		t.Error("a link to the null device made it protected")
	}
	if _, ok := set.Overlaps("/"); !ok {
		t.Error("the root does not overlap")
	}
	if got, _ := set.Covers(s.path("hard")); got != s.path("data/held") {
		t.Errorf("the hard link is put down to %q", got)
	}
	for _, root := range []string{"data/future", "elsewhere/far", "out/target", "conf", "conf/a.json", "real/file"} {
		if !slices.Contains(set.Roots(), s.path(root)) {
			t.Errorf("Roots lacks %s: %q", root, set.Roots())
		}
	}
}

func TestSetNoticesLaterLinks(t *testing.T) {
	s := newSite(t, standard)
	set := s.set("data/held", "later/state")
	for path, script := range map[string]string{
		"elsewhere/far":   "ln -s ../../../elsewhere/far data/held/sub/out",
		"elsewhere/state": "ln -s elsewhere later",
		"hard":            "echo new >data/held/new; ln data/held/new hard",
	} {
		if _, ok := set.Covers(s.path(path)); ok {
			t.Fatalf("%s is covered too early", path)
		}
		s.sh(script)
		var all sync.WaitGroup
		for range 4 {
			all.Go(func() {
				if _, ok := set.Covers(s.path(path)); !ok {
					t.Errorf("%s is not covered after %s", path, script)
				}
			})
		}
		all.Wait()
	}
}

func TestGlobWithEscapedFolder(t *testing.T) {
	s := newSite(t, "mkdir 'a[1]' a1")
	set, err := watch.NewSet([]watch.Path{{Path: s.path(`a\[1\]/**/*.db`), Glob: true}})
	s.must(err)
	for path, want := range map[string]bool{"a[1]/x.db": true, "a[1]/p/q/x.db": true, "a1/x.db": false, "a[1]/x": false} {
		if _, got := set.Covers(s.path(path)); got != want {
			t.Errorf("%s: covered is %v", path, got)
		}
	}
}

func TestNewSetRejects(t *testing.T) {
	for _, p := range []watch.Path{
		{Path: "relative"}, {Path: "/a/[", Glob: true}, {Path: "/a/*/../b", Glob: true},
		{Path: "/a", Except: []string{"{"}}, {Path: "/a", Except: []string{"."}},
	} {
		if _, err := watch.NewSet([]watch.Path{p}); err == nil {
			t.Errorf("%+v was accepted", p)
		}
	}
}

func TestExisting(t *testing.T) {
	s := newSite(t, standard+"ln -s nowhere dangling")
	got, err := s.set("data/state", "data/none", "data/state/below", "data/*.json", "data/**/two", "dangling").Existing()
	s.must(err)
	if diff := cmp.Diff(s.paths("data/state", "data/**/two", "dangling"), got); diff != "" {
		t.Error(diff)
	}
}

func TestUnreadableIsNeverAbsent(t *testing.T) {
	needOrdinaryUser(t)
	s := newSite(t, standard+"chmod 0 data/held/sub data/state")
	for _, spec := range []string{"data/held/sub/two", "data/held/sub/*", "data/held", "data/state"} {
		var unreadable *watch.UnreadableError
		if paths, err := s.set(spec).Existing(); len(paths) == 0 && !errors.As(err, &unreadable) {
			t.Errorf("%s is taken for absent: %v", spec, err)
		}
		if _, err := watch.Start(t.Context(), s.set(spec), watch.Options{}); !errors.As(err, &unreadable) {
			t.Errorf("%s: Start gave %v", spec, err)
		}
	}
	s.expect(s.armed(watch.RestoreNothing, "data/state stamps", "data/held except=sub").Finish)
}

// Each of many paths is still told apart from its neighbours, by any spelling.
func TestManyPaths(t *testing.T) {
	t.Parallel()
	s := newSite(t, "mkdir -p d/1 d/10; touch d/2; ln -s d link")
	var specs []string
	for i := range 300 {
		specs = append(specs, fmt.Sprint("d/", i))
	}
	set := s.set(specs...)
	for path, want := range map[string]string{"link/1/x": "d/1", "link/10": "d/10", "d/2": "d/2", "link/299/x": "d/299", "d/300": "", "d": ""} {
		if got, _ := set.Covers(s.path(path)); strings.TrimPrefix(got, s.root+"/") != want {
			t.Errorf("%s is covered by %q; want %q", path, got, want)
		}
	}
}
