package legs

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/legate-ci/legate/legs/internal/proc"
	"github.com/legate-ci/legate/legs/internal/rootfs"
	"github.com/legate-ci/legate/legs/internal/scan"
	"github.com/legate-ci/legate/watch"
	"github.com/legate-ci/legate/watch/files"
)

// judge notes whether one piece of a leg names a protected path or carries a refused flag.
func (r *reading) judge(m scan.Mention) {
	if m.Role == scan.Command || r.facts.protectedPath != nil {
		return
	}
	if flag, ok := r.refusedFlag(m.Text); ok && r.facts.refusedFlag == nil {
		r.facts.refusedFlag = &Refusal{Reason: RefusedFlag, Flag: flag, Text: m.Text, Where: r.where}
	}
	if m.Role == scan.Word || len(m.Text) > maxPath {
		return
	}
	for _, dir := range m.Dirs {
		path := r.namer.locate(m.Text, dir)
		switch {
		case m.Role == scan.ArgFile:
			r.judgeArgFile(path)
		case m.Role == scan.Pattern:
			r.judgePattern(m.Text, dir)
		case !r.meansNothingIn(dir, m.Text):
			r.judgePath(path, m.Text)
		}
		if filepath.IsAbs(m.Text) {
			return
		}
	}
}

// maxPath is longer than any path that a kernel takes.
const maxPath = 4096

func (r *reading) judgePath(path, spelled string) {
	protected, ok := r.Protected.Covers(path)
	if !ok && r.view != nil { // an earlier leg may have made a link that only legs see
		path = files.ResolveIn(r.view, path)
		protected, ok = r.Protected.Covers(path)
	}
	if ok && !r.namer.isSubject(path) {
		r.facts.protectedPath = &Refusal{Reason: NamesProtected, Path: protected, Text: spelled, Where: r.where}
	}
}

// meansNothingIn keeps legs possible that start inside a protected folder,
// where every word would otherwise count as a file yet to be made.
func (r *reading) meansNothingIn(dir, word string) bool {
	if dir != r.Dir || strings.ContainsAny(word, "/.") {
		return false
	}
	if r.dirCovered == nil {
		_, covered := r.Protected.Covers(r.Dir)
		r.dirCovered = &covered
	}
	if !*r.dirCovered {
		return false
	}
	_, err := os.Lstat(dir + "/" + word)
	return err != nil
}

func (r *reading) judgePattern(pattern, dir string) {
	absolute := r.namer.locate(pattern, files.QuoteGlob(dir))
	matches, _ := filepath.Glob(strings.ReplaceAll(absolute, "[!", "[^")) // a malformed one is only text
	for _, match := range matches {
		hidden := strings.HasPrefix(filepath.Base(match), ".") && !strings.HasPrefix(filepath.Base(pattern), ".")
		if !hidden {
			r.judgePath(match, pattern)
		}
	}
}

// maxArgFile is more than a command line can hold.
const maxArgFile = 4 << 20

// judgeArgFile reads a file of arguments: one on each line, or several.
func (r *reading) judgeArgFile(path string) {
	view := cmp.Or[fs.FS](r.view, rootfs.Host{})
	path = files.ResolveIn(view, path)
	if info, err := fs.Stat(view, path[1:]); err != nil || !info.Mode().IsRegular() || slices.Contains(r.argFiles, path) {
		return
	}
	r.argFiles = append(r.argFiles, path)
	f, err := view.Open(path[1:])
	if err != nil {
		return // nor can the leg read it
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, maxArgFile))

	where, swap := r.where, r.scanner.Swap
	r.where, r.scanner.Swap = "its argument file "+path, nil
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		r.scanner.Value(strings.TrimSpace(line))
	}
	r.where, r.scanner.Swap = where, swap
}

// expandKnown fills in the variables that env has, and leaves all else.
func expandKnown(text string, env []string) string {
	return os.Expand(text, func(name string) string {
		if value, ok := proc.Getenv(env, name); ok {
			return value
		}
		return "$" + name
	})
}

// fixedPart is a protected path, or the folder before a glob's first wildcard.
func fixedPart(p watch.Path) string {
	if !p.Glob {
		return p.Path
	}
	base, _ := doublestar.SplitPattern(p.Path)
	return base
}
