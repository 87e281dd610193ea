package deploy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func (s site) deploy(target string) *Result {
	s.Helper()
	result, err := s.install(target, nil)
	s.must(err)
	return result
}

func (s site) rollBack(target string, force bool, after func(step string) error) (*RolledBack, error) {
	return (&deployment{after: after}).rollBack(s.Context(), s.path("state"), s.path(target), force)
}

// versions lists the fingerprints in the history, which here are the subject's text.
func (s site) versions(target string) (all []string) {
	s.Helper()
	status, err := Inspect(s.Context(), s.path("state"), s.path(target))
	s.must(err)
	for _, v := range status.Versions {
		all = append(all, v.Fingerprint)
	}
	return all
}

// keptTexts lists the contents of every kept file of this name.
func (s site) keptTexts(name string) (texts []string) {
	paths, err := filepath.Glob(s.path("state/deploys/kept/*/" + name))
	s.must(err)
	for _, path := range paths {
		texts = append(texts, s.read(strings.TrimPrefix(path, s.dir)))
	}
	return texts
}

// rollbackSteps lists the steps of a rollback of target, and checks that it undoes the deployment.
func rollbackSteps(t *testing.T, target string) (all []string) {
	s := newSite(t)
	before := s.snapshot("host")
	s.deploy(target)
	_, err := s.rollBack(target, false, func(step string) error { all = append(all, step); return nil })
	s.must(err)
	s.equal(before, s.snapshot("host"))
	s.equal(0, len(s.records())+len(s.versions(target)))
	return all
}

func TestRollbackThatFailsOrIsKilledAtAnyStep(t *testing.T) {
	for _, target := range targets() {
		s := newSite(t)
		want := s.snapshot("host")
		s.deploy(target)
		deployed := s.snapshot("host")
		for _, step := range rollbackSteps(t, target) {
			if step != "commit" {
				done, err := s.rollBack(target, false, at(step, func() error { return syscall.ENOSPC }))
				if done != nil || !errors.Is(err, syscall.ENOSPC) {
					t.Fatalf("after %q: got %v, %v", step, done, err)
				}
				s.equal(deployed, s.snapshot("host"))
			}
			s.kill("rollback "+target, step)
			_, err := Recover(t.Context(), s.path("state"), Ask)
			s.must(err)
			s.equal(0, len(s.records()))
			if step != "commit" {
				s.equal(deployed, s.snapshot("host"))
				s.equal([]string{"new main"}, s.versions(target))
			}
		}
		s.equal(want, s.snapshot("host")) // the last kill came too late to be taken back
		s.equal(0, len(s.versions(target)))
	}
}

func TestUnfinishedWorkStopsARollback(t *testing.T) {
	s := newSite(t)
	s.deploy("host/app")
	s.kill("rollback host/app", "place main.py")
	_, err := s.rollBack("host/app", true, nil)
	s.fails(err, "the rollback of")
	status, err := Inspect(t.Context(), s.path("state"), s.path("host/app"))
	s.must(err)
	s.equal(true, status.Unfinished)
}

func TestHistoryKeepsTenAndNeverPrunesWhatIsKept(t *testing.T) {
	s := newSite(t)
	s.deploy("host/other")
	s.deploy("host/app")
	s.write("host/app/main.py", "hotfix", 0o750)
	for i := range 12 {
		s.write("src/main.py", fmt.Sprint(i), 0o750)
		s.deploy("host/app")
	}
	s.deploy("host/app") // a repeat takes no place
	s.equal(strings.Fields("11 10 9 8 7 6 5 4 3 2"), s.versions("host/app"))
	for range 10 {
		_, err := s.rollBack("host/app", false, nil)
		s.must(err)
	}
	s.equal("1", s.read("host/app/main.py"))
	_, err := s.rollBack("host/app", false, nil)
	s.fails(err, "nothing to roll back")
	s.equal([]string{"hotfix"}, s.keptTexts("main.py"))
	s.equal([]string{"new main"}, s.versions("host/other"))
}

func TestChangeSinceTheDeploymentNeedsForce(t *testing.T) {
	for name, change := range map[string]func(site){
		"main.py":         func(s site) { s.write("host/app/main.py", "theirs", 0o750) },
		"lib/deep/new.py": func(s site) { s.write("host/app/lib/deep/new.py", "theirs", 0o664) },
		oddName():         func(s site) { s.write("host/app/"+oddName(), "theirs", 0o600) },
		"link.py":         func(s site) { s.must(os.Remove(s.path("host/app/link.py"))) },
	} {
		s := newSite(t)
		before := s.snapshot("host")
		s.deploy("host/app")
		change(s)
		changed := s.snapshot("host")
		_, err := s.rollBack("host/app", false, nil)
		s.fails(err, name+" since")
		s.equal(changed, s.snapshot("host"))

		done, err := s.rollBack("host/app", true, nil)
		s.must(err)
		s.equal(before, s.snapshot("host"))
		if name != "link.py" {
			s.equal("theirs", s.read(filepath.Join(strings.TrimPrefix(done.Kept, s.dir), name)))
		}
	}
}

func TestRollbackThatCannotBeTrustedChangesNothing(t *testing.T) {
	for want, spoil := range map[string]func(s site, entry string){
		"not the expected":    func(s site, entry string) { s.write(entry+"/backup-3", "rot", 0o600) },
		"damaged":             func(s site, entry string) { s.write(entry+"/record.json", "{", 0o600) },
		"others can write it": func(s site, _ string) { s.must(os.Chmod(s.path("state/history"), 0o777)) },
		"no longer a folder": func(s site, _ string) {
			s.must(os.Rename(s.path("host/app/lib"), s.path("host/lib")))
			s.link("host/app/lib", "../lib")
		},
	} {
		s := newSite(t)
		s.deploy("host/app")
		spoil(s, historyDir("state", s.path("host/app"))+"/1")
		before := s.snapshot("host")
		done, err := s.rollBack("host/app", true, nil)
		s.fails(err, want)
		s.equal(true, done == nil)
		s.equal(before, s.snapshot("host"))
	}
}

func TestRollbackOfATargetThatIsGone(t *testing.T) {
	s := newSite(t)
	s.deploy("host/app")
	s.must(os.RemoveAll(s.path("host/app")))
	_, err := s.rollBack("host/app", false, nil)
	s.fails(err, "has been removed")
	_, err = s.rollBack("host/app", true, nil)
	s.must(err)
	s.equal("old main", s.read("host/app/main.py"))
}

func TestRollbackOfADeploymentThatReplacedNothing(t *testing.T) {
	s := newSite(t)
	s.deploy("host/app")
	s.write("host/app/main.py", "adopted", 0o750)
	s.write("src/main.py", "adopted", 0o750)
	s.equal(0, len(s.deploy("host/app").Warnings))
	_, err := s.rollBack("host/app", false, nil)
	s.fails(err, "nothing to put back")
	s.equal("adopted", s.read("host/app/main.py"))
	s.equal([]string{"new main"}, s.versions("host/app"))
}

func TestRollbacksTakeTurns(t *testing.T) {
	s := newSite(t)
	before := s.snapshot("host")
	s.deploy("host/app")
	s.write("src/main.py", "newer", 0o750)
	s.deploy("host/app")
	second := make(chan error)
	_, err := s.rollBack("host/app", false, at("record", func() error {
		go func() {
			_, err := s.rollBack("host/app", false, nil)
			second <- err
		}()
		return nil
	}))
	s.must(errors.Join(err, <-second))
	s.equal(before, s.snapshot("host"))
}
