package effects

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/legs"
	"github.com/legate-ci/legate/reports"
)

const (
	// maxShown bounds the files of one leg whose contents are shown.
	maxShown = 200
	// memory bounds the bytes that a Viewer keeps, to show a later leg's changes against.
	memory = 64 << 20
)

// A Viewer shows what legs did in full: each file's diff, and each stub's arguments.
// That may be live data, so it is for a terminal and never for a report.
type Viewer struct {
	// Files is the file system as legs see it, from its root.
	Files fs.FS
	// Live, if set, turns paths in a sandbox into the live ones, in names and in contents.
	Live *output.Replacer
	// Masker, if set, hides secrets.
	Masker *output.Replacer

	kept map[string][]byte // files as the next leg finds them, where the host has them otherwise; nil for one too large
	used int
}

// Keep remembers a file as it now is, since the host will not show it so after the next leg.
func (v *Viewer) Keep(path string) {
	if v.kept == nil {
		v.kept = map[string][]byte{}
	}
	content, done := Open(v.Files, path)
	defer done()
	v.used -= len(v.kept[path])
	v.kept[path] = nil
	if size := output.Size(content); size <= compare.DocumentLimit && v.used+int(size) <= memory {
		if data, err := output.Bytes(content); err == nil {
			v.kept[path], v.used = append([]byte{}, data...), v.used+len(data)
		}
	}
}

// Show describes a leg's changes to files, named as it saw them, and its calls of stubs.
// It is empty if there were none.
func (v *Viewer) Show(changes []legs.Write, calls map[string][]byte) string {
	var text strings.Builder
	spell, shown := output.Join(v.Live, v.Masker), 0
	for _, c := range changes {
		if c.Change == legs.Touched || c.Blocked {
			continue
		}
		if shown++; shown <= maxShown {
			text.WriteString(c.Change + " " + spell.String(c.Path) + "\n" + v.diff(c, spell))
		}
		v.Keep(c.Path)
	}
	if shown > maxShown {
		fmt.Fprintf(&text, "[... %d more changes left out ...]\n", shown-maxShown)
	}
	for _, stub := range slices.Sorted(maps.Keys(calls)) {
		for line := range strings.Lines(spell.String(string(calls[stub]))) {
			text.WriteString(strings.TrimSpace("called "+stub+" "+line) + "\n")
		}
	}
	return text.String()
}

func (v *Viewer) diff(c legs.Write, spell *output.Replacer) string {
	after, closeAfter := Open(v.Files, c.Path)
	defer closeAfter()
	kept, known := v.kept[c.Path]
	var before output.Content = bytes.NewReader(kept)
	switch {
	case c.Dir || c.Change == string(reports.ChangeMetadata):
		return ""
	case c.Change == string(reports.ChangeCreated):
		before = strings.NewReader("")
	case known && kept == nil:
		return fmt.Sprintf("  %d bytes now; what it held before was too large to keep\n", output.Size(after))
	case !known:
		var closeBefore func()
		before, closeBefore = Open(os.DirFS("/"), c.Path)
		defer closeBefore()
	}
	if target, err := fs.ReadLink(v.Files, c.Path[1:]); err == nil {
		return "  a link to " + spell.String(target) + "\n"
	}
	if isBinary(before) || isBinary(after) {
		return fmt.Sprintf("  binary: %d bytes before, %d after\n", output.Size(before), output.Size(after))
	}
	diff, err := compare.ContentDiff(c.Path+" (as the leg found it)", c.Path+" (as the leg left it)", before, after, spell)
	if err != nil {
		return spell.String(err.Error()) + "\n"
	}
	return diff
}

// isBinary reports whether content starts like something other than text, as git judges it.
func isBinary(content output.Content) bool {
	start := make([]byte, 8000)
	n, _ := content.ReadAt(start, 0)
	return bytes.IndexByte(start[:n], 0) >= 0
}

// Open opens the regular file at an absolute path in root. Anything else reads as empty.
func Open(root fs.FS, path string) (content output.Content, done func()) {
	name := strings.TrimPrefix(path, "/")
	if info, err := fs.Lstat(root, name); err == nil && info.Mode().IsRegular() {
		if f, err := root.Open(name); err == nil {
			return io.NewSectionReader(f.(io.ReaderAt), 0, info.Size()), func() { _ = f.Close() }
		}
	}
	return strings.NewReader(""), func() {}
}
