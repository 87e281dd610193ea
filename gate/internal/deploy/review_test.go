package deploy

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
)

func TestDrift(t *testing.T) {
	for name, c := range map[string]struct {
		change        func(site)
		warning, kept string // kept is the name of a file that must then hold "theirs"
	}{
		"edited":       {func(s site) { s.write("host/app/main.py", "theirs", 0o750) }, "main.py is not what", "main.py"},
		"never copied": {func(s site) { s.write("host/app/same.py", "theirs", 0o644) }, "same.py is not what", "same.py"},
		"mode":         {func(s site) { s.must(os.Chmod(s.path("host/app/same.py"), 0o600)) }, "same.py is not what", ""},
		"removed":      {func(s site) { s.must(os.Remove(s.path("host/app/same.py"))) }, "same.py was removed", ""},
		"in the way of a new file": {func(s site) {
			s.write("src/local.conf", "ours", 0o644)
		}, "local.conf is not what", "local.conf"},
		"no longer deployed": {func(s site) {
			s.write("host/app/same.py", "theirs", 0o644)
			s.must(os.Remove(s.path("src/same.py")))
		}, "same.py is not what", ""},
		"after another script's deployment": {func(s site) {
			other := s.request("host/app")
			other.Files, other.Main = other.Files[1:2], "link.py"
			_, err := Install(s.Context(), other)
			s.must(err)
			s.write("host/app/main.py", "theirs", 0o750)
		}, "main.py is not what", "main.py"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.equal(0, len(s.deploy("host/app").Warnings))
			c.change(s)
			before, versions := s.snapshot("host"), s.versions("host/app")
			req := s.request("host/app")
			for _, req.Strict = range []bool{true, false} {
				s.equal(before, s.snapshot("host"))
				s.equal(versions, s.versions("host/app"))
				result, err := Install(t.Context(), req)
				s.must(err)
				if result.Withheld != req.Strict || len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], c.warning) {
					t.Fatalf("strict %v: got %+v", req.Strict, result)
				}
			}
			s.assertInstalled("host/app", req.Files)
			if c.kept != "" {
				s.equal([]string{"theirs"}, s.keptTexts(c.kept))
			}
		})
	}
}

func TestWhatIsNoDrift(t *testing.T) {
	for _, change := range []func(site){
		func(s site) { s.write("host/app/same.py", "same", 0o644); s.write("host/app/notes", "", 0o644) },
		func(s site) { s.must(os.RemoveAll(s.path("host/app"))) },
		func(s site) { // an include is dropped, cleared away by hand, and added again
			s.must(os.Rename(s.path("src/same.py"), s.path("same.py")))
			s.write("src/main.py", "without it", 0o750)
			s.deploy("host/app")
			s.must(os.Rename(s.path("host/app/same.py"), s.path("src/same.py")))
		},
	} {
		s := newSite(t)
		s.deploy("host/app")
		change(s)
		s.equal([]string(nil), s.deploy("host/app").Warnings)
	}
}

func TestUnwritableByAnotherUser(t *testing.T) {
	if os.Geteuid() != 0 || runtime.GOOS != "linux" {
		t.Skip("needs root, on Linux")
	}
	s := newSite(t)
	s.must(os.Chmod(s.path(".."), 0o755))
	s.must(os.Chmod(s.dir, 0o755))
	s.write("live/roots", "", 0o664)
	s.write("live/groups", "", 0o664)
	s.write("live/own/file", "", 0o600)
	s.must(os.Chown(s.path("live/groups"), 0, 54321))
	s.must(os.Chown(s.path("live/own"), 54321, 0))
	paths := []string{s.path("live/roots"), s.path("live/groups"), s.path("live/own/new/file"), s.path("live/new/file")}
	s.equal([]string{
		"once deployed, the user 54321 could not write " + paths[0] + ": permission denied",
		"once deployed, the user 54321 could not create " + paths[3] + " in " + s.path("live") + ": permission denied",
	}, Unwritable("54321", paths))
	s.equal([]string(nil), Unwritable("", paths))
	s.equal([]string(nil), Unwritable("root", paths))
	s.equal(true, strings.Contains(Unwritable("no such user", paths)[0], "not known"))
}

func TestScriptsThatShareAFolderDoNotDrift(t *testing.T) {
	s := newSite(t)
	for i := range 4 {
		s.write("src/main.py", fmt.Sprint(i), 0o750)
		s.write("src/link.py", fmt.Sprint(i), 0o644)
		req := s.request("host/shared")
		if req.Files = req.Files[2:3]; i%2 == 1 {
			req.Files, req.Main = s.files()[1:2], "link.py"
		}
		result, err := Install(t.Context(), req)
		s.must(err)
		s.equal([]string(nil), result.Warnings)
	}
}
