package rewrite_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/legate-ci/legate/rewrite"
)

func TestPlacesAreKept(t *testing.T) {
	t.Parallel()
	const script = "import os\nhere = os.path.dirname(__file__)\nSTATE = here + '/../live/state'\n" +
		"open(here + '/../live/state', 'w').write('new')\n"
	for _, declared := range []string{"/live/state", "/current/state", "/live/./state/"} {
		s := single(t, "a.py", script)
		s.link("live", "current")
		s.constants[0].Live = s.scratch + declared
		s.build("box").runCopy()
		s.expectFile(s.dest(), "new")
		if !s.evidence().Declared || s.sandbox.Live(s.dest()) != filepath.Clean(s.scratch+declared) {
			t.Errorf("%s: the evidence is %+v, and %s reads as %s", declared, s.evidence(), s.dest(), s.sandbox.Live(s.dest()))
		}
	}
}

func TestNestedDestinations(t *testing.T) {
	t.Parallel()
	s := single(t, "a.sh", "STATE=$LIVE/state TOP=${LIVE%/*} DIR=$LIVE TWIN=$STATE\ncat \"$STATE\" \"$DIR/state\" \"$TOP/live/state\" \"$TWIN\" \"$DIR/other\"\n")
	s.write("disk/state", "live")
	s.write("disk/other", "!")
	s.write("fixture", "seed,")
	s.must(os.Remove(s.live))
	s.link("disk", "live")
	s.constants[0].Seed = s.scratch + "/fixture"
	s.constants = append(s.constants,
		rewrite.Constant{Name: "TOP", Live: s.scratch, Seed: rewrite.SeedLive}, // above the copy, and the sandbox too
		rewrite.Constant{Name: "DIR", Live: s.live, Seed: rewrite.SeedLive},
		rewrite.Constant{Name: "TWIN", Live: s.live + "/state"})
	if got := s.build("box").runCopy(); got != "seed,seed,seed,seed,!" {
		t.Errorf("got %q", got)
	}
	s.expectFile(s.sandbox.Subject(), string(s.sandbox.Files()[0].Data))
	s.expectNoWayOut()
}

func (s *scene) expectNoWayOut() {
	s.Helper()
	s.must(filepath.WalkDir(s.sandbox.Dir(), func(name string, _ fs.DirEntry, err error) error {
		if target, linkErr := os.Readlink(name); linkErr == nil {
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(name), target)
			}
			if !strings.HasPrefix(target, s.sandbox.Mirror()+"/") {
				s.Errorf("%s leads to %s", name, target)
			}
		}
		return err
	}))
}

func TestSeedHoldsNoWayBack(t *testing.T) {
	t.Parallel()
	s := single(t, "a.sh", "STATE=$LIVE/state OTHER=$LIVE/other\ncd \"$STATE\"\nfor f in inner outer tree/leaf rewritten; do printf + >>$f; done\n")
	for _, name := range []string{"live/state/file", "live/state/deep/x.log", "live/state/skip/a", "live/other", "held", "tree/leaf"} {
		s.write(name, "old")
	}
	for name, target := range map[string]string{
		"inner": s.live + "/state/file", "outer": "../../held", "tree": s.scratch + "/tree", "rewritten": "../other",
		"dangling": s.live + "/unborn", "loop": "loop", "up": "..", "root": "/", "../../tree/back": s.live + "/state", "../../tree/self": ".",
	} {
		s.link(target, "live/state/"+name)
	}
	s.must(syscall.Mkfifo(s.live+"/state/fifo", 0o600))
	then := time.Unix(1e9, 0)
	s.must(os.Chmod(s.live+"/state/deep", 0o750))
	s.must(os.Chtimes(s.live+"/state/deep", then, then))
	s.constants[0].Seed, s.constants[0].Except = rewrite.SeedLive, []string{"*.log", "skip/**"}
	s.constants = append(s.constants, rewrite.Constant{Name: "OTHER", Live: s.live + "/other", Seed: rewrite.SeedLive})

	s.build("box").runCopy()
	s.expectNoWayOut()
	for copied, live := range map[string]string{"file": "live/state/file", "outer": "held", "tree/leaf": "tree/leaf", "../other": "live/other"} {
		s.expectFile(s.dest()+"/"+copied, "old+")
		s.expectFile(s.scratch+"/"+live, "old")
	}
	for _, name := range []string{"dangling", "loop", "up", "root", "fifo", "deep/x.log", "skip/a"} {
		if _, err := os.Lstat(s.dest() + "/" + name); err == nil {
			t.Errorf("the seed holds %s", name)
		}
	}
	if info, err := os.Stat(s.dest() + "/deep"); err != nil || info.Mode().Perm() != 0o750 || !info.ModTime().Equal(then) {
		t.Errorf("the mode or the time is lost: %v, %v", info, err)
	}
	// The links are a real danger: the original writes through each.
	s.run(nil, "sh", "app/a.sh")
	s.expectFile(s.scratch+"/held", "old+")
}

func TestSeedSources(t *testing.T) {
	t.Parallel()
	s := single(t, "a.sh", "STATE=x")
	s.constants[0].Seed = rewrite.SeedLive
	s.build("absent").expectFile(s.dest(), "absent")

	s.write("elsewhere", "old")
	s.link("../elsewhere", "live/state")
	s.must(s.prepare())
	s.build("linked").expectFile(s.dest(), "old")
	if info, err := os.Lstat(s.dest()); err != nil || !info.Mode().IsRegular() {
		t.Errorf("the seed of a link is %v, %v", info, err)
	}

	s.constants[0].Seed = s.scratch + "/missing"
	s.must(s.prepare())
	if err := s.program.Sandbox(s.scratch + "/box").Build(); err == nil || !strings.Contains(err.Error(), "seeding STATE") {
		t.Errorf("a missing seed gave %v", err)
	}
}

func TestSandboxIsPrivateAndNew(t *testing.T) {
	t.Parallel()
	s := single(t, "a.sh", "STATE=x")
	s.must(os.Mkdir(s.scratch+"/box", 0o777))
	s.build("box")
	for name, want := range map[string]fs.FileMode{
		s.sandbox.Dir(): 0o700, s.sandbox.TempDir(): 0o700, s.sandbox.CacheDir(): 0o700, s.sandbox.Subject(): 0o755,
	} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s is %v, %v", name, info, err)
		}
	}
	if s.sandbox.Build() == nil {
		t.Error("a folder that is in use was built in")
	}
	if s.sandbox.Marker() == s.program.Sandbox(s.scratch+"/other").Marker() {
		t.Error("two sandboxes share a marker")
	}
}
