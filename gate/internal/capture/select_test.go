package capture

import (
	"errors"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/legate-ci/legate/gate/internal/usertest"
)

func TestPatterns(t *testing.T) {
	tr := newTree(t,
		"app/bin/_a.py", "app/bin/.env", "app/bin/a[1].py", "app/bin/lib/b.py", "app/bin/lib/deep/c.txt",
		"app/bin/lib/loop -> ..", "app/bin/lib/self -> .", "app/bin/vendor -> $TREE/app/shared", "app/shared/s.py",
		"app/bin/.git/HEAD", "app/bin/out/report.py", "app/bin/lib/__pycache__/b.pyc",
		"app/bin/.main.py.swp", "app/bin/.main.py.swn", "app/bin/main.py~", "app/bin/#main.py#", "app/bin/.#main.py -> host.1",
	)
	const everything = ".env _a.py a[1].py lib/b.py lib/deep/c.txt main.py vendor/s.py"
	for pattern, want := range map[string]string{
		"_*.py":                   "_a.py main.py",
		"./lib/../_a.py":          "_a.py main.py",
		tr.path("app/bin/_*.py"):  "_a.py main.py",
		"a[1].py":                 "a[1].py main.py",
		"lib":                     "lib/b.py lib/deep/c.txt main.py",
		"lib/**":                  "lib/b.py lib/deep/c.txt main.py",
		"lib/*":                   "lib/b.py main.py",
		"lib/d*/":                 "lib/deep/c.txt main.py",
		"**/*.py":                 "_a.py a[1].py lib/b.py main.py vendor/s.py",
		"{_a}.py":                 "_a.py main.py",
		"{,lib/}{_a,b}.py":        "_a.py lib/b.py main.py",
		"{_a.py,lib/{b.py,none}}": "_a.py lib/b.py main.py",
		"**":                      everything,
		".":                       everything,
		".git/HEAD":               ".git/HEAD main.py",
		"lib/__pycache__/b.pyc":   "main.py",
	} {
		req := tr.request(pattern)
		req.Exclude = []string{"bin/out", "absent"}
		if got := names(tr.take(req).Files); got != want {
			t.Errorf("%s selects %q, want %q", pattern, got, want)
		}
	}
}

func TestFilesAndData(t *testing.T) {
	tr := newTree(t, "app/bin/_a.py", "app/bin/site.conf")
	tr.chmod("app/bin/main.py", 0o4750)
	tr.write("app/bin/_a.py", "")
	req := tr.request("_*.py", "*.rb", "main.*", "none/**")
	req.Data = []string{"*"}
	c := tr.take(req)

	tr.equal("_a.py main.py", names(c.Files))
	tr.equal("site.conf", names(c.Data))
	tr.equal([]string{"*.rb", "none/**"}, c.Unmatched)
	tr.equal(tr.path("app/bin"), c.Root)
	tr.equal(os.FileMode(0o750), c.Subject().Mode)
	tr.equal("e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855", c.Files[0].SHA256)
	c.Subject().Bytes()[0] = '!'
	tr.equal("app/bin/main.py", string(c.Subject().Bytes()))
}

func TestWhereTheSubjectLies(t *testing.T) {
	tr := newTree(t, "far/tool.py", "app/bin/tool -> ../../far/tool.py", "current -> app")
	for _, c := range []struct{ subject, root, wantRoot, wantMain, wantPath string }{
		{"bin/main.py", ".", "app", "bin/main.py", "app/bin/main.py"},
		{"../far/tool.py", "", "far", "tool.py", "far/tool.py"},
		{"bin/tool", "", "app/bin", "tool", "far/tool.py"},
		{"bin/tool", "../far", "far", "tool.py", "far/tool.py"},
		{"../current/bin/main.py", "", "app/bin", "main.py", "app/bin/main.py"},
		{"../current/bin/tool", "bin", "app/bin", "tool", "far/tool.py"},
	} {
		got := tr.take(Request{Subject: c.subject, Root: c.root, ManifestDir: tr.path("app")})
		tr.equal([]string{tr.path(c.wantRoot), c.wantMain, tr.path(c.wantPath), c.wantPath},
			[]string{got.Root, got.Main, got.Subject().Path, string(got.Subject().Bytes())})
	}
}

func TestMistakesInTheRequest(t *testing.T) {
	tr := newTree(t, "app/binary/x")
	outside := tr.request()
	outside.Root = "binary"
	for want, req := range map[string]Request{
		"is not under its root": outside,
		"not a valid glob":      tr.request("[a"),
		"empty entry":           tr.request(""),
		"use a wildcard":        tr.request(strings.Repeat("{a,b}", 40)),
	} {
		if _, err := Take(req); err == nil || !strings.Contains(err.Error(), want) || errors.As(err, new(*Error)) {
			t.Errorf("got %v, want a plain error with %q", err, want)
		}
	}
}

func TestProtectedFilesAreSkipped(t *testing.T) {
	tr := newTree(t, "app/bin/_a.py", "app/bin/live.json", "app/bin/alias -> live.json", "app/bin/live.fifo|",
		"app/bin/state -> ../../live", "live/x", "app/bin/live.next -> absent")
	req := tr.request("**", "live.absent")
	req.Protected = func(path string) bool {
		name := strings.TrimPrefix(path, tr.dir)
		return strings.Contains(name, "/live") || strings.HasSuffix(name, "main.py")
	}
	c := tr.take(req)
	tr.equal("_a.py main.py", names(c.Files))
	tr.equal("alias live.absent live.fifo live.json live.next state",
		strings.ReplaceAll(strings.Join(c.Skipped, " "), c.Root+"/", ""))

	tr.equal("alias live.json main.py", names(tr.take(tr.request("alias", "live.json")).Files))
}

func TestEveryFailureIsListed(t *testing.T) {
	tr := newTree(t, "secret/key", "app/bin/lib/ok.py", "app/bin/lib/big", "app/bin/lib/pipe|", "app/bin/lib/dangling -> nothing",
		"app/bin/lib/knot -> knot", "app/bin/lib/key -> $TREE/secret/key", "app/bin/lib/away -> ../../../secret")
	tr.must(os.Truncate(tr.path("app/bin/lib/big"), MaxFileSize+1))
	t.Chdir(tr.path("app/bin/lib")) // a socket's path has to be short
	socket, err := net.Listen("unix", "socket")
	tr.must(err)
	defer socket.Close()

	req := tr.request("lib/**", "absent.py", "../up.py")
	req.Data = []string{"absent.conf"}
	_, err = Take(req)
	tr.equal([]string{
		"app/bin/absent.conf missing",
		"app/bin/absent.py missing",
		"app/bin/lib/away escapes",
		"app/bin/lib/big too_large",
		"app/bin/lib/dangling missing",
		"app/bin/lib/key escapes",
		"app/bin/lib/knot unreadable",
		"app/bin/lib/pipe not_regular",
		"app/bin/lib/socket not_regular",
		"app/up.py escapes",
	}, tr.failures(err))
}

func TestSubjectThatCannotBeCaptured(t *testing.T) {
	tr := newTree(t, "app/pipe|")
	for subject, want := range map[string]string{
		"bin/absent.py": "app/bin/absent.py missing",
		"absent/x.py":   "app/absent/x.py missing",
		"bin/main.py/x": "app/bin/main.py/x missing",
		"bin":           "app/bin not_regular",
		"pipe":          "app/pipe not_regular",
	} {
		_, err := Take(Request{Subject: subject, ManifestDir: tr.path("app")})
		tr.equal([]string{want}, tr.failures(err))
	}
}

func TestUnreadable(t *testing.T) {
	usertest.Ordinary(t)
	tr := newTree(t, "app/bin/shut/a.py", "app/bin/b.py")
	tr.chmod("app/bin/b.py", 0)
	tr.chmod("app/bin/shut", 0)
	defer tr.chmod("app/bin/shut", 0o755)
	_, err := Take(tr.request("**/*.py"))
	tr.equal([]string{"app/bin/b.py unreadable", "app/bin/shut unreadable"}, tr.failures(err))
}
