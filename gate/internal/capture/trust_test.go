package capture

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
)

func TestTrust(t *testing.T) {
	for _, c := range []struct {
		path    string
		mode    uint32
		refused bool
	}{
		{"app/bin/main.py", 0o646, true},
		{"app/bin/main.py", 0o1666, true},
		{"app/bin/main.py", 0o664, false},
		{"app/bin/lib/a.py", 0o666, true},
		{"app/bin/lib", 0o777, true},
		{"app/bin", 0o777, true},
		{"app/bin", 0o1777, false},
		{".", 0o777, true},
		{"app/hop", 0o777, true},
		{"app/far", 0o777, true},
		{"app/far/b.py", 0o666, true},
		{"app/bin/site.conf", 0o666, false},
		{"app/bin/unrelated", 0o777, false},
	} {
		tr := newTree(t, "app/bin/lib/a.py", "app/bin/site.conf", "app/bin/unrelated/x",
			"app/bin/b.py -> ../hop/b.py", "app/hop/b.py -> ../far/b.py", "app/far/b.py")
		tr.chmod(c.path, c.mode)
		req := tr.request("**/*.py")
		req.Data = []string{"site.conf"}

		var untrusted *UntrustedError
		if _, err := Take(req); errors.As(err, &untrusted) != c.refused {
			t.Errorf("%s with mode %o: got %v, want refused=%v", c.path, c.mode, err, c.refused)
		} else if c.refused {
			tr.equal([]string{tr.path(c.path)}, untrusted.Paths)
		}
		req.SkipTrust = true
		tr.take(req)
	}
}

func TestTrustComesBeforeAnyReadAndNamesItsCure(t *testing.T) {
	const odd = "it's $odd.py"
	tr := newTree(t, "app/bin/"+odd)
	tr.chmod("app", 0o777)
	tr.chmod("app/bin/"+odd, 0o666)

	r := interfering(func(moment, string) { t.Error("an untrusted tree was read") })
	_, err := r.take(tr.request(odd, "absent.py"))
	var untrusted *UntrustedError
	if !errors.As(err, &untrusted) {
		t.Fatalf("got %v, want untrusted", err)
	}
	if text := err.Error(); !strings.Contains(text, untrusted.Chmod()) || !strings.Contains(text, "--no-trust-check") {
		t.Errorf("no way out in %q", text)
	}
	tr.must(exec.Command("sh", "-c", untrusted.Chmod()).Run())
	tr.take(tr.request(odd))
}
