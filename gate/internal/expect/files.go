package expect

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/legate-ci/legate/gate/internal/compare"
	"github.com/legate-ci/legate/gate/internal/manifest"
	"github.com/legate-ci/legate/gate/internal/output"
	"github.com/legate-ci/legate/reports"
)

// maxListed bounds the failures of one glob, and the paths in one failure.
const maxListed = 20

func (c *checker) files(check manifest.FileCheck, got Observed) {
	label, m, fsys := "files "+check.Path, check.Matcher, got.Files
	if m.Changed != nil {
		c.changed(label, check, got.Changed)
		if m.Count == nil && m.Link == nil && !followsLinks(m) {
			return
		}
	}
	if fsys == nil {
		c.unchecked(label, check.Line, errors.New("the leg's files cannot be seen"))
		return
	}
	name := cmp.Or(strings.TrimPrefix(path.Clean(check.Path), "/"), ".")
	if m.Count != nil {
		c.count(fsys, name, label, check)
		if m.Link == nil && !followsLinks(m) {
			return
		}
	}
	if !check.Glob {
		c.file(fsys, name, check)
		return
	}
	names, err := glob(fsys, name, readsText(m))
	if err != nil {
		c.unchecked(label, check.Line, err)
		return
	}
	if len(names) == 0 {
		c.absent(label, check, "no file matches")
	}
	limit := len(c.Failures) + len(c.errs) + maxListed
	for i, name := range names {
		if len(c.Failures)+len(c.errs) >= limit {
			c.unchecked(label, check.Line, fmt.Errorf("stopped after %d problems, with %d matches to go", maxListed, len(names)-i))
			return
		}
		c.file(fsys, name, check)
	}
}

// followsLinks reports whether m has a check on the file that a path leads to.
func followsLinks(m *manifest.Matcher) bool {
	return readsText(m) || m.Exists != nil || m.Empty != nil || m.Mode != nil
}

// contentsOf makes a final /** mean what is in a folder, and not the folder.
func contentsOf(pattern string) string {
	if strings.HasSuffix(pattern, "/**") {
		return pattern + "/*"
	}
	return pattern
}

// glob lists what pattern matches. A folder that cannot be read is an error,
// since it may hold a match.
func glob(fsys fs.FS, pattern string, skipFolders bool) ([]string, error) {
	options := []doublestar.GlobOption{doublestar.WithFailOnIOErrors()}
	if strings.Contains(pattern, "**") {
		options = append(options, doublestar.WithNoFollow()) // links can loop
	}
	names, err := doublestar.Glob(globFS{fsys}, contentsOf(pattern), options...)
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		if !skipFolders {
			return false
		}
		info, err := fs.Stat(fsys, name)
		return err == nil && info.IsDir()
	}), err
}

// globFS tells doublestar that a path through a plain file does not exist.
type globFS struct{ fs.FS }

// Stat finds a link to nothing by its name, as a wildcard would.
func (g globFS) Stat(name string) (fs.FileInfo, error) {
	info, err := notExist(fs.Stat(g.FS, name))
	if errors.Is(err, fs.ErrNotExist) {
		return notExist(fs.Lstat(g.FS, name))
	}
	return info, err
}

func (g globFS) ReadDir(name string) ([]fs.DirEntry, error) { return notExist(fs.ReadDir(g.FS, name)) }

func notExist[T any](v T, err error) (T, error) {
	if errors.Is(err, syscall.ENOTDIR) {
		err = fs.ErrNotExist
	}
	return v, err
}

// absent judges a check whose file is not there.
func (c *checker) absent(label string, check manifest.FileCheck, message string) {
	m := check.Matcher
	if m.Exists != nil && !*m.Exists && !readsText(m) && m.Empty == nil && m.Mode == nil {
		c.Passed++
		return
	}
	c.fail(label, check.Line, reports.Failure{Message: message})
}

func (c *checker) file(fsys fs.FS, name string, check manifest.FileCheck) {
	label, m := "files "+path.Join("/", name), check.Matcher
	if m.Link != nil && (!c.link(fsys, name, label, check) || !followsLinks(m)) {
		return
	}
	info, err := notExist(fs.Stat(fsys, name))
	if errors.Is(err, fs.ErrNotExist) {
		if _, err = notExist(fs.Lstat(fsys, name)); errors.Is(err, fs.ErrNotExist) {
			c.absent(label, check, "it does not exist")
			return
		} else if err == nil {
			c.fail(label, check.Line, reports.Failure{Message: "it is a link to nothing"})
			return
		}
	}
	if err != nil {
		c.unchecked(label, check.Line, err)
		return
	}
	if m.Exists != nil {
		c.verdict(*m.Exists, label, m, "exists", reports.Failure{Message: "it exists, and should not"})
	}
	if m.Mode != nil {
		mode := compare.UnixMode(info.Mode())
		c.verdict(mode == *m.Mode, label, m, "mode",
			reports.Failure{Expected: fmt.Sprintf("%04o", *m.Mode), Actual: fmt.Sprintf("%04o", mode)})
	}
	switch {
	case !readsText(m) && m.Empty == nil:
	case info.Mode().IsRegular():
		before := len(c.Failures)
		c.fileText(fsys, name, label, check)
		for i := before; i < len(c.Failures) && c.opts.Private != nil && c.opts.Private("/"+name); i++ {
			f := &c.Failures[i]
			*f = reports.Failure{Check: f.Check, Line: f.Line, Message: "it does not hold; the file is protected, so no report shows what is in it"}
		}
	case info.IsDir() && !readsText(m):
		c.emptyFolder(fsys, name, label, m)
	case info.IsDir():
		c.fail(label, check.Line, reports.Failure{Message: "it is a folder; to check the files in it, end the path with /**"})
	default:
		c.fail(label, check.Line, reports.Failure{Message: "it is not a regular file"})
	}
}

func (c *checker) verdict(ok bool, label string, m *manifest.Matcher, key string, otherwise reports.Failure) {
	if ok {
		c.Passed++
	} else {
		c.fail(label+" "+key, m.LineOf(key), otherwise)
	}
}

func (c *checker) emptyFolder(fsys fs.FS, name, label string, m *manifest.Matcher) {
	entries, err := fs.ReadDir(fsys, name)
	if err != nil {
		c.unchecked(label+" empty", m.LineOf("empty"), err)
		return
	}
	failure := reports.Failure{Message: "the folder is empty"}
	if len(entries) > 0 {
		failure = reports.Failure{Message: "the folder is not empty", Actual: list(c, entries, fs.DirEntry.Name)}
	}
	c.verdict(*m.Empty == (len(entries) == 0), label, m, "empty", failure)
}

// list renders the first few items, masked, a line each.
func list[T any](c *checker, items []T, render func(T) string) string {
	var lines []string
	for _, item := range items[:min(len(items), maxListed)] {
		lines = append(lines, render(item))
	}
	if len(items) > maxListed {
		lines = append(lines, fmt.Sprintf("and %d more", len(items)-maxListed))
	}
	return c.opts.Masker.String(strings.Join(lines, "\n"))
}

func (c *checker) fileText(fsys fs.FS, name, label string, check manifest.FileCheck) {
	open := func() (output.Content, io.Closer, error) {
		file, err := fsys.Open(name)
		if err != nil {
			return nil, nil, err
		}
		content, err := contentOf(file)
		if err != nil {
			file.Close()
		}
		return content, file, err
	}
	content, file, err := open()
	if err != nil {
		c.unchecked(label, check.Line, err)
		return
	}
	defer file.Close()
	c.text(target{label, content, open}, check.Matcher)
}

// contentOf returns the content of an open regular file.
func contentOf(file fs.File) (output.Content, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	if at, ok := file.(io.ReaderAt); ok && info.Size() > 0 {
		return io.NewSectionReader(at, 0, info.Size()), nil
	}
	// Files under /proc say that they are empty, and are not.
	all, err := io.ReadAll(io.LimitReader(file, compare.DocumentLimit+1))
	if err == nil && len(all) > compare.DocumentLimit {
		err = errors.New("it is over 8 MiB and can only be read once")
	}
	return strings.NewReader(string(all)), err
}
