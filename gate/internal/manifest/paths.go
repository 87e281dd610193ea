package manifest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/legate-ci/legate/watch/files"
)

// wildcards are the characters that make a glob of a path, if the user typed them.
const wildcards = "*?[{"

// path expands a template into a clean absolute path, or "" after a fault.
func (v *Vars) path(template string) string {
	s, fault := v.pathText(template, nil)
	v.report(template, fault)
	if fault != nil {
		return ""
	}
	if !filepath.IsAbs(s) {
		s = v.dir + "/" + s
	}
	return clean(s)
}

// pattern expands a template into an absolute doublestar pattern in which only
// typed wildcards are wild, or "" after a fault.
func (v *Vars) pattern(template string) string {
	if !v.isGlob(template) {
		return files.QuoteGlob(v.path(template))
	}
	s, fault := v.globText(template)
	v.report(template, fault)
	if fault != nil {
		return ""
	}
	if !filepath.IsAbs(s) {
		s = files.QuoteGlob(v.dir) + "/" + s
	}
	base, rest := splitGlob(s)
	if strings.Contains("/"+rest+"/", "/../") {
		v.report(template, faultf("name the folder without going up", "the glob %s has .. after a wildcard", quote(template)))
		return ""
	}
	return filepath.Join(files.QuoteGlob(clean(base)), rest)
}

func (v *Vars) isGlob(template string) bool {
	if !strings.ContainsAny(template, wildcards) {
		return false
	}
	typed, _ := v.substitute(template, true, func(string) string { return "" })
	return strings.ContainsAny(typed, wildcards)
}

func (v *Vars) globText(template string) (string, *fault) {
	s, fault := v.pathText(template, files.QuoteGlob)
	if fault == nil && !doublestar.ValidatePattern(s) {
		fault = faultf(`close the bracket, or write \[ or \{ for the character itself`, "%s is not a valid glob", quote(template))
	}
	return s, fault
}

// pathText expands a path, and refuses the slips that would have the gate
// guard some other path than the one that was meant.
func (v *Vars) pathText(template string, escape func(string) string) (string, *fault) {
	s, fault := v.substitute(template, true, escape)
	switch {
	case fault != nil:
		return "", fault
	case s == "":
		return "", faultf("give it a value", "the path %s expands to nothing", quote(template))
	case v.loading != nil && len(s) > maxPath:
		return "", faultf("", "the path %s is longer than the limit of %d bytes", quote(template), maxPath)
	case strings.HasPrefix(s, "~"):
		return "", faultf("only a typed ~ or ~/ is the home folder: write the folder out, or put ./ before a name that starts with ~",
			"the path %s starts with a ~ that is not expanded", quote(s))
	}
	if rest, ok := strings.CutPrefix(template, "$"); ok {
		if ref, _ := parseReference(rest); ref.name != "" && !ref.hasDefault {
			if value, _ := v.lookup(ref.name); value == "" {
				return "", faultf("give it a value, or write ${"+ref.name+":-} if it may be empty",
					"the path %s starts with $%s, which is empty", quote(template), ref.name)
			}
		}
	}
	return s, nil
}

// WithRealPaths adds, for each glob that leads through a link on the host, the same glob from
// where the link leads. A fence lists writes by their real paths. It returns nil for nil.
func (w *Writes) WithRealPaths() *Writes {
	if w == nil {
		return nil
	}
	globs := slices.Clone(w.Globs)
	for _, glob := range w.Globs {
		base, rest := splitGlob(glob + "/") // the slash puts a plain last name in base
		if resolved := files.Resolve(base); resolved != filepath.Clean(base) {
			globs = append(globs, filepath.Join(files.QuoteGlob(resolved), rest))
		}
	}
	return &Writes{Globs: globs, Line: w.Line}
}

// clean is filepath.Clean for an absolute path, but for "link/..", which leads
// where it does for the kernel: to the parent of the link's target.
func clean(path string) string {
	for {
		before, after, found := strings.Cut(path+"/", "/../")
		if !found {
			return filepath.Clean(path)
		}
		before = filepath.Clean("/" + before)
		if info, err := os.Lstat(before); err == nil && info.Mode()&os.ModeSymlink != 0 {
			if target, err := filepath.EvalSymlinks(before); err == nil {
				before = target
			}
		}
		path = filepath.Dir(before) + "/" + strings.TrimSuffix(after, "/")
	}
}

// splitGlob returns the folders before an absolute pattern's first wildcard,
// as a plain path, and the rest of the pattern.
func splitGlob(pattern string) (base, rest string) {
	var plain []byte
	baseLen, restStart := 0, 0
	for i := 0; i < len(pattern); i++ {
		if strings.HasPrefix(pattern[i:], files.GlobBackslash) {
			plain, i = append(plain, '\\'), i+len(files.GlobBackslash)-1
			continue
		}
		if strings.IndexByte(wildcards, pattern[i]) >= 0 {
			break
		}
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		}
		plain = append(plain, pattern[i])
		if pattern[i] == '/' {
			baseLen, restStart = len(plain), i+1
		}
	}
	return string(plain[:baseLen]), pattern[restStart:]
}

// underLiteralFolder returns the other reading of a pattern such as
// "data[1]/*.json" where a folder is really called "data[1]", or "".
func underLiteralFolder(pattern string) string {
	base, rest := splitGlob(pattern)
	reading := ""
	for {
		folder, below, found := strings.Cut(rest, "/")
		if base = filepath.Join(base, folder); !found || !exists(base) {
			return reading
		}
		rest = below
		reading = files.QuoteGlob(base) + "/" + rest
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
