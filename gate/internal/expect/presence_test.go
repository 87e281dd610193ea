package expect

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/watch/files"
)

// judged is outcome, for a pass that must have checked more than the exit code.
func judged(t *testing.T, want manifest.Expect, got Observed) string {
	t.Helper()
	result, err := Check(want, got, Options{})
	text := outcome(result, err)
	if text == "" && result.Passed < 2 {
		t.Error("nothing was checked")
	}
	return text
}

func TestChangedCountAndLink(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(dir+"/b/sub", 0o700), os.WriteFile(dir+"/b/1.tar", []byte("one"), 0o600), os.WriteFile(dir+"/b/2.tar", nil, 0o600),
		os.Symlink("b/1.tar", dir+"/current"), os.Symlink("nowhere", dir+"/dangling"), os.Symlink("nowhere", dir+"/b/sub/next"))
	seen := Observed{Files: os.DirFS("/"), Changed: func(root string) ([]string, error) {
		if root == dir+"/unseen" {
			return nil, errors.New("the fence cannot tell")
		}
		all := []string{dir + "/b/1.tar", dir + "/b/gone.old", dir + "/b/sub/x", dir + "/[x]/f"}
		return slices.DeleteFunc(all, func(file string) bool { return !files.Within(file, root) }), nil
	}}
	yes, no := new(true), new(false)
	for _, c := range []struct {
		path string
		m    matcher
		want string
	}{
		{"b/1.tar", matcher{Changed: yes}, ""},
		{"b/1.tar", matcher{Changed: no}, "the leg changed it"},
		{"b/2.tar", matcher{Changed: yes}, "did not create"},
		{"b/2.tar", matcher{Changed: no}, ""},
		{"b", matcher{Changed: yes}, ""},
		{"b/*.old", matcher{Changed: yes}, ""},
		{"b/*.old", matcher{Changed: no}, "gone.old"},
		{"b/s*", matcher{Changed: yes}, ""},
		{"b/*.log", matcher{Changed: yes}, "did not create"},
		{`\[x\]/*`, matcher{Changed: yes}, ""},
		{"b/gone.old", matcher{Changed: yes, Exists: no}, ""},
		{"b/1.tar", matcher{Changed: yes, Contains: []string{"two"}}, "the text is not there"},
		{"unseen", matcher{Changed: no}, "cannot check"},

		{"b/*.tar", matcher{Count: new(2)}, ""},
		{"b/*.tar", matcher{Count: new(1)}, "|1|2:\n" + dir + "/b/1.tar"},
		{"b/*", matcher{Count: new(3)}, ""},
		{"b/**", matcher{Count: new(4)}, ""},
		{"*/sub/next", matcher{Count: new(1), Link: new("nowhere")}, ""},
		{"b/*.log", matcher{Count: new(0)}, ""},
		{"b/*.log", matcher{Count: new(1)}, "|1|0"},
		{"b/*.tar", matcher{Count: new(2), Empty: no}, "2.tar empty"},
		{"dang*", matcher{Count: new(1)}, ""},
		{"current", matcher{Count: new(1)}, ""},
		{"b/1.tar/x", matcher{Count: new(0)}, ""},
		{"b", matcher{Count: new(1)}, "it is a folder"},

		{"current", matcher{Link: new("b/1.tar"), Equals: new("one")}, ""},
		{"current", matcher{Link: new("b/2.tar")}, "|b/2.tar|b/1.tar"},
		{"dangling", matcher{Link: new("nowhere")}, ""},
		{"dang*", matcher{Link: new("nowhere")}, ""},
		{"dangling", matcher{Link: new("nowhere"), Exists: yes}, "a link to nothing"},
		{"b", matcher{Link: new("b")}, "not a symbolic link"},
		{"absent", matcher{Link: new("b")}, "does not exist"},
		{"absent*", matcher{Link: new("b")}, "no file matches"},
	} {
		check := manifest.FileCheck{Path: dir + "/" + c.path, Glob: strings.Contains(c.path, "*"), Matcher: &c.m}
		t.Run(c.path, func(t *testing.T) {
			wantOutcome(t, judged(t, manifest.Expect{Files: []manifest.FileCheck{check}}, seen), c.want)
		})
	}
}

func TestRequestsAndInputs(t *testing.T) {
	echo := func(kind string) func(string) (output.Content, error) {
		return func(name string) (output.Content, error) { return strings.NewReader(kind + " " + name), nil }
	}
	seen := Observed{
		Requests:  func() (output.Content, error) { return strings.NewReader("GET https://a.test/\n"), nil },
		StubInput: echo("stub"), RouteInput: echo("route"),
	}
	input := func(name string, route bool, text string) manifest.Expect {
		return manifest.Expect{Inputs: []manifest.InputCheck{{Name: name, Route: route, Matcher: &matcher{Equals: &text}}}}
	}
	wantOutcome(t, judged(t, manifest.Expect{Requests: &matcher{Contains: []string{"GET"}}}, seen), "")
	wantOutcome(t, judged(t, manifest.Expect{Requests: &matcher{Empty: new(true)}}, seen), "requests empty")
	wantOutcome(t, judged(t, input("mail", false, "stub mail"), seen), "")
	wantOutcome(t, judged(t, input("GET x", true, "route GET x"), seen), "")
	wantOutcome(t, judged(t, input("mail", false, "other"), seen), "inputs mail equals")
}

func TestWhatWasNotRecordedIsNoPass(t *testing.T) {
	empty := &matcher{Empty: new(true)}
	for name, want := range map[string]manifest.Expect{
		"requests":     {Requests: empty},
		"inputs mail":  {Inputs: []manifest.InputCheck{{Name: "mail", Matcher: empty}}},
		"inputs GET x": {Inputs: []manifest.InputCheck{{Name: "GET x", Route: true, Matcher: empty}}},
		"files /a":     {Files: []manifest.FileCheck{{Path: "/a", Matcher: &matcher{Changed: new(false)}}}},
		"files /b":     {Files: []manifest.FileCheck{{Path: "/b", Matcher: &matcher{Count: new(0)}}}},
	} {
		wantOutcome(t, judged(t, want, Observed{}), "cannot check "+name)
	}
}
