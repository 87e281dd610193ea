// Package files holds the one copy of each file primitive that legate uses:
//
//   - containment: [Within], [Below] and [Rebase];
//   - link resolution: [Resolve], [ResolveIn] and [Follow];
//   - what the kernel says of a file, and whether that can be trusted yet: [Stamp];
//   - atomic writes: [Replace] and [WriteDurably];
//   - faithful copies: [CopyData] and [Copier];
//   - locks: [Lock];
//   - names as globs and as shell words: [QuoteGlob] and [QuoteShell];
//   - extended attributes: [Xattrs].
//
// It can be imported only so that legate's own packages can share it. It is not
// part of legate's stable API, and may change in any release.
package files

import (
	"path/filepath"
	"strings"
)

// Within reports whether path is dir or lies under it. See [Below].
func Within(path, dir string) bool {
	_, ok := Below(path, dir)
	return ok
}

// Below returns path relative to dir, if it is dir (".") or lies under it.
//
// It cleans both and compares their text. It touches no disk, so resolve the
// links in both first if they matter. An empty path names nothing: it holds
// nothing and lies under nothing.
func Below(path, dir string) (rel string, ok bool) {
	if path == "" || dir == "" {
		return "", false
	}
	path, dir = filepath.Clean(path), filepath.Clean(dir)
	rest, ok := strings.CutPrefix(path, dir)
	switch {
	case path == dir:
		return ".", true
	case dir == ".":
		rel = path
	case ok && dir == "/":
		return rest, true
	case ok && rest[0] == '/':
		rel = rest[1:]
	}
	if rel == "" || rel[0] == '/' || rel == ".." || strings.HasPrefix(rel, "../") {
		return "", false
	}
	return rel, true
}

// Rebase returns where path would be if the folder from were moved to to. If
// path does not lie within from, it returns path itself and false.
func Rebase(path, from, to string) (moved string, ok bool) {
	rel, ok := Below(path, from)
	if !ok {
		return path, false
	}
	return filepath.Join(to, rel), true
}
