package stamps

import (
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/legate-ci/legate/watch/files"
)

// On disk few fields move alone, so each is shown to count here.
func TestEachFieldIsCompared(t *testing.T) {
	was := Entry{Stamp: files.Stamp{Mode: unix.S_IFREG}, Hashed: true, HasXattrs: true}
	for _, c := range []struct {
		name string
		edit func(*Entry)
	}{
		{"type", func(e *Entry) { e.Mode = unix.S_IFDIR }},
		{"bytes", func(e *Entry) { e.Sum[0]++ }},
		{"target", func(e *Entry) { e.Target = "x" }},
		{"size", func(e *Entry) { e.Size++ }},
		{"inode", func(e *Entry) { e.Ino++ }},
		{"links", func(e *Entry) { e.Links++ }},
		{"mode", func(e *Entry) { e.Mode++ }},
		{"owner", func(e *Entry) { e.UID++ }},
		{"owner", func(e *Entry) { e.GID++ }},
		{"xattrs", func(e *Entry) { e.Xattrs = "61=" }},
		{"mtime", func(e *Entry) { e.Mtime++ }},
		{"ctime", func(e *Entry) { e.Ctime++ }},
	} {
		now := was
		c.edit(&now)
		if got := Moved(&was, &now).Names(); !slices.Equal(got, []string{c.name}) {
			t.Errorf("%s: moved gives %q", c.name, got)
		}
	}
}
