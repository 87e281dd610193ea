package watch

import (
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/internal/fsys"
)

// On disk few fields move alone, so each is shown to count here.
func TestEachFieldIsCompared(t *testing.T) {
	was := entry{Stat: fsys.Stat{Mode: unix.S_IFREG}, hashed: true, hasXattrs: true}
	for _, c := range []struct {
		name string
		edit func(*entry)
	}{
		{"type", func(e *entry) { e.Mode = unix.S_IFDIR }},
		{"bytes", func(e *entry) { e.sum[0]++ }},
		{"target", func(e *entry) { e.target = "x" }},
		{"size", func(e *entry) { e.Size++ }},
		{"inode", func(e *entry) { e.Ino++ }},
		{"links", func(e *entry) { e.Links++ }},
		{"mode", func(e *entry) { e.Mode++ }},
		{"owner", func(e *entry) { e.UID++ }},
		{"owner", func(e *entry) { e.GID++ }},
		{"xattrs", func(e *entry) { e.xattrs = "61=" }},
		{"mtime", func(e *entry) { e.Mtime++ }},
		{"ctime", func(e *entry) { e.Ctime++ }},
	} {
		now := was
		c.edit(&now)
		if got := moved(&was, &now).names(); !slices.Equal(got, []string{c.name}) {
			t.Errorf("%s: moved gives %q", c.name, got)
		}
	}
}
