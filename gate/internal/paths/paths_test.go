package paths_test

import (
	"testing"

	"github.com/legate-ci/legate/gate/internal/paths"
)

func TestBelow(t *testing.T) {
	for _, c := range []struct{ path, dir, want string }{
		{"/srv/app", "/srv/app", "."},
		{"/srv/app/bin/job", "/srv/app", "bin/job"},
		{"/srv/app2", "/srv/app", ""},
		{"/srv", "/srv/app", ""},
		{"/srv/app", "/", "srv/app"},
		{"/", "/", "."},
	} {
		rel, ok := paths.Below(c.path, c.dir)
		if ok != (c.want != "") || ok && rel != c.want || paths.Within(c.path, c.dir) != ok {
			t.Errorf("%s in %s: got %q, %t; want %q", c.path, c.dir, rel, ok, c.want)
		}
	}
}
