package watch_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/legate-ci/legate/watch"
)

var (
	protected = []string{"data/state", "data/held", "data/link", "data/absent", "new/absent"}
	pictured  = []string{"data/state", "data/held", "data/link", "data/absent", "new/absent", "elsewhere/far"}
)

// harms are ways to damage the standard tree. first is the first change reported.
var harms = []struct{ name, script, first string }{
	{"write", "echo new >data/state", "modified data/state"},
	{"append", "echo new >>data/state", "modified data/state"},
	{"same size, old mtime", "echo evil >data/state; touch -t 202001010000 data/state", "modified data/state"},
	{"chmod", "chmod 4755 data/state", "metadata data/state"},
	{"utime", "touch data/state", "metadata data/state"},
	{"delete", "rm data/state", "deleted data/state"},
	{"rename over", "echo new >tmp; mv tmp data/state", "modified data/state"},
	{"file to folder", "rm data/state; mkdir -p data/state/a; echo new >data/state/a/b", "modified data/state"},
	{"file to link", "rm data/state; ln -s beside data/state", "modified data/state"},
	{"file to FIFO", "rm data/state; mkfifo data/state", "modified data/state"},
	{"file to a stranger's hard link", "ln -f data/beside data/state", "modified data/state"},
	{"delete a tree", "rm -r data/held", "deleted data/held"},
	{"folder to file", "rm -r data/held; echo new >data/held", "modified data/held"},
	{"folder to link", "rm -r data/held; ln -s ../elsewhere data/held", "modified data/held"},
	{"add to a folder", "echo new >data/held/sub/new", "created data/held/sub/new"},
	{"add a link to a stranger", "ln -s ../beside data/held/new", "created data/held/new"},
	{"swap", "cd data/held; mv one t; mv sub one; mv t sub", "modified data/held/one"},
	{"create", "mkdir -p data/absent/a; echo new >data/absent/a/b", "created data/absent"},
	{"create with its parent", "mkdir new; echo new >new/absent", "created new/absent"},
	{"create by a link above", "ln -s elsewhere new", "created new"},
	{"link to file", "rm data/link; echo new >data/link", "modified data/link"},
	{"link to folder", "rm data/link; mkdir data/link; echo new >data/link/x", "modified data/link"},
	{"retarget a link", "ln -sfn beside data/link", "modified data/link"},
	{"write through a link", "echo new >data/link", "modified elsewhere/far"},
	{"rename the parent", "mv data moved", "deleted data/held"},
	{"remake the parent", "mv data moved; mkdir data", "deleted data/held"},
	{"parent to link", "mv data moved; ln -s elsewhere data", "modified data"},
	{"parent to file", "mv data moved; echo new >data", "deleted data/held"},
	{"write and lock a file", "echo new >data/state; chmod 0 data/state", "modified data/state"},
	{"write and lock a tree", "echo new >data/held/sub/two; chmod 0 data/held/sub/two data/held/sub data/held", "metadata data/held"},
	{"create and lock", "mkdir data/absent; echo new >data/absent/x; chmod 0 data/absent/x data/absent", "created data/absent"},
	{"read-only folder", "echo new >data/held/new; chmod 500 data/held", "metadata data/held"},
	{"odd name", "echo new >\"data/held/$(printf 'a\\nb\"')\"", "created data/held/a\nb\""},
}

func TestRestoreAll(t *testing.T) {
	for _, harm := range harms {
		t.Run(harm.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, standard)
			before := s.picture(pictured...)
			w := s.armed(watch.RestoreAll, protected...)
			s.expect(w.Check)
			s.sh(harm.script)
			changes, err := w.Check()
			s.must(err)
			s.expect(func() ([]watch.Change, error) { return changes[:min(1, len(changes))], nil }, harm.first+" breach")
			result := s.restore(w)
			s.same(before, s.picture(pictured...))
			s.intact(harm.script, result)
			s.expect(w.Finish)
			for i, after := range w.After() {
				was := w.Before()[i]
				if was.CtimeNS = after.CtimeNS; was != after {
					t.Errorf("summary was %+v, is %+v", was, after)
				}
			}
			s.must(w.Close())
			if s.records() != 0 {
				t.Error("the record is still there")
			}
		})
	}
}

// intact checks what lies around the protected paths after a restore, and that new bytes were kept.
func (s *site) intact(script string, result watch.Restoration) {
	s.Helper()
	if info, err := os.Lstat(s.path("data")); err != nil || info.Mode() != os.ModeDir|0o750 {
		s.Errorf("the parent is %v, %v", info, err)
	}
	s.sh(`test "$(ls -A elsewhere)" = far; test "$(cat data/beside moved/beside 2>/dev/null)" = beside; ! ls -A data | grep legate`)
	if strings.Contains(script, "echo new") {
		s.sh("grep -rqx new '" + result.Displaced + "'")
	}
}

func TestRandomHarmIsUndone(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s, random := newSite(t, standard), rand.New(rand.NewPCG(seed, 1))
			before := s.picture(pictured...)
			w := s.armed(watch.RestoreAll, protected...)
			for range 2 {
				script := "set +e\n"
				for range 4 {
					if harm := harms[random.IntN(len(harms))]; !strings.Contains(harm.script, "mkfifo") {
						script += "(set -e; " + harm.script + ")\n"
					}
				}
				t.Log(script)
				s.sh(script + "true")
				_, err := w.Check()
				s.must(err)
				s.restore(w)
				s.same(before, s.picture(pictured...))
				s.expect(w.Check)
			}
		})
	}
}

func TestRewritingTheSameBytesShowsInCtime(t *testing.T) {
	s := newSite(t, standard)
	w := s.armed(watch.RestoreAll, "data/state")
	nextTick(s)
	s.sh("echo live >data/state; touch -t 202001010000 data/state")
	s.expect(w.Check, "metadata data/state breach")
	if result := s.restore(w); len(result.Outcomes) != 1 || result.Displaced != "" {
		t.Errorf("%+v", result)
	}
	s.expect(w.Finish)
	if w.Before()[0].CtimeNS == w.After()[0].CtimeNS {
		t.Error("ctime did not move")
	}
}

func TestHardLinksStayOneFile(t *testing.T) {
	for _, script := range []string{"echo new >data/held/one", "rm data/held/one", "rm -r data/held"} {
		s := newSite(t, standard+"ln data/held/one data/held/sub/twin; ln data/state outside")
		w := s.armed(watch.RestoreAll, "data/held", "data/state")
		s.sh(script + "; echo new >outside")
		_, err := w.Check()
		s.must(err)
		s.restore(w)
		s.sh(`test data/held/one -ef data/held/sub/twin; test outside -ef data/state; grep -qx one data/held/one; grep -qx live outside`)
		s.expect(w.Finish)
	}
}

func TestGlobsAndExceptions(t *testing.T) {
	s := newSite(t, standard+"mkdir -p apps/a; echo a >apps/a/db; ln -s ../elsewhere apps/b")
	w := s.armed(watch.RestoreAll, "apps/*/db", "data/held except=*.log")
	s.sh("echo log >data/held/sub/x.log; touch data/held/y.log; rm data/held/y.log; mkdir apps/c; touch apps/c/x; ln -s c/x apps/d")
	s.expect(w.Check)
	s.sh("rm -r apps/a; echo new >apps/a; echo new >apps/b/db; echo new >apps/c/db; touch -t 202101010000 data/held")
	s.expect(w.Check, "deleted apps/a/db breach", "created apps/c/db breach", "metadata data/held breach", "created elsewhere/db breach")
	s.restore(w)
	s.sh("grep -qx a apps/a/db; test ! -e apps/b/db; test ! -e apps/c/db; test -e apps/c/x; test -L apps/d; grep -qx log data/held/sub/x.log")
	s.expect(w.Finish)
}

func TestTreeDeeperThanAnyPath(t *testing.T) {
	s := newSite(t, "mkdir deep")
	root, err := os.OpenRoot(s.path("deep"))
	s.must(err)
	defer root.Close()
	dir := strings.Repeat(strings.Repeat("d", 200)+"/", 30)
	s.must(root.MkdirAll(dir, 0o755))
	s.must(root.WriteFile(dir+"file", []byte("live"), 0o644))
	w := s.armed(watch.RestoreAll, "deep")
	s.must(root.WriteFile(dir+"file", []byte("other"), 0o644))
	s.expect(w.Check, "modified deep/"+dir+"file breach")
	s.restore(w)
	if data, _ := root.ReadFile(dir + "file"); string(data) != "live" {
		t.Errorf("the file holds %q", data)
	}
	s.must(w.Close())
}

func TestLockedParent(t *testing.T) {
	needOrdinaryUser(t)
	for _, mode := range []watch.Restore{watch.RestoreMetadata, watch.RestoreAll} {
		s := newSite(t, standard)
		before := s.picture("data")
		w := s.armed(mode, "data/state", "data/held/sub/two")
		s.sh("chmod 0 data/state data/held data")
		s.expect(w.Check, "metadata data breach")
		s.restore(w)
		s.same(before, s.picture("data"))
		s.expect(w.Finish)
	}
}

func TestOwnerComesBack(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	s := newSite(t, standard+"chown -hR 12:34 data; chmod 6755 data/state")
	before := s.picture(pictured...)
	w := s.armed(watch.RestoreAll, protected...)
	for _, script := range []string{"chown -hR 56:78 data/*", "rm -r data"} {
		s.sh(script)
		s.restore(w)
		s.same(before, s.picture(pictured...))
	}
	s.sh(`test -n "$(find data -prune -user 12 -group 34)"`)
}
